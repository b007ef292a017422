//! What a case is called for each of its rows and agents.

use std::sync::Arc;

use crate::{
    agents::AgentRuntime,
    config::{Case, Suite},
    syntax::{
        document::Diagnostic,
        vars::{Definitions, Scope, Text},
    },
};

pub(super) struct CaseInstance<'p> {
    pub name: String,
    pub row: Option<&'p Arc<Definitions>>,
    pub agent: Option<&'static AgentRuntime>,
}

type NamedRow<'p> = (String, Option<&'p Arc<Definitions>>);

pub(super) fn instances<'p>(
    suite: &Suite,
    case: &'p Case,
) -> Result<Vec<CaseInstance<'p>>, Diagnostic> {
    let mut instances = Vec::new();
    for (name, row) in rows(suite, case)? {
        match case.agents() {
            [] => instances.push(CaseInstance {
                name,
                row,
                agent: None,
            }),
            agents => instances.extend(agents.iter().map(|&agent| CaseInstance {
                name: format!("{name} @{}", agent.name),
                row,
                agent: Some(agent),
            })),
        }
    }
    Ok(instances)
}

/// One entry for a case without `each`.
fn rows<'p>(suite: &Suite, case: &'p Case) -> Result<Vec<NamedRow<'p>>, Diagnostic> {
    if case.rows.is_empty() {
        return Ok(vec![(on_one_line(&case.name.value), None)]);
    }
    let written = Text::parse(&case.name.value, &case.name.span)?;
    let name = |(index, row): (usize, &'p Arc<Definitions>)| {
        let name = match written.as_literal() {
            Some(name) => format!("{name} [{}]", index + 1),
            None => fill(&written, suite, row)?,
        };
        Ok((on_one_line(&name), Some(row)))
    };
    case.rows.iter().enumerate().map(name).collect()
}

/// Without the environment: an id is never masked, and is the same on every machine.
fn fill(name: &Text, suite: &Suite, row: &Arc<Definitions>) -> Result<String, Diagnostic> {
    let mut scope = Scope::new(Arc::default());
    scope.underlay(&suite.group.vars);
    scope.define(row);
    scope.text(name).map_err(|diagnostic| {
        Diagnostic::at(
            &name.span,
            format!("cannot fill in this name: {}", diagnostic.message),
        )
        .help("a name can use the row and the suite's [vars], and not the environment")
    })
}

/// An id must survive being printed and pasted, so what a terminal would act on is spelt out.
fn on_one_line(name: &str) -> String {
    let mut line = String::with_capacity(name.len());
    for c in name.chars() {
        match crate::util::text::is_unprintable(c) {
            true => line.extend(c.escape_default()),
            false => line.push(c),
        }
    }
    line
}

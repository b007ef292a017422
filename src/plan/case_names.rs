//! This module names the instances of a case, one for each row and agent.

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

/// Returns each row with its name. A case without `each` has one entry.
fn rows<'p>(suite: &Suite, case: &'p Case) -> Result<Vec<NamedRow<'p>>, Diagnostic> {
    if case.rows.is_empty() {
        return Ok(vec![(escape_unprintable(&case.name.value), None)]);
    }
    let written = Text::parse(&case.name.value, &case.name.span)?;
    let name = |(index, row): (usize, &'p Arc<Definitions>)| {
        let name = match written.as_literal() {
            Some(name) => format!("{name} [{}]", index + 1),
            None => expand_name(&written, suite, row)?,
        };
        Ok((escape_unprintable(&name), Some(row)))
    };
    case.rows.iter().enumerate().map(name).collect()
}

/// Expands the variables in a name. The environment is not available, because ids are never masked
/// and must be the same on every machine.
fn expand_name(name: &Text, suite: &Suite, row: &Arc<Definitions>) -> Result<String, Diagnostic> {
    let mut scope = Scope::new(Arc::default());
    scope.define_defaults(&suite.settings.vars);
    scope.define(row);
    scope.text(name).map_err(|diagnostic| {
        Diagnostic::at(
            &name.span,
            format!("failed to expand this name: {}", diagnostic.message),
        )
        .help("a name can use the row and the suite's [vars], but not the environment")
    })
}

/// Escapes unprintable characters, so that an id can be printed and pasted.
fn escape_unprintable(name: &str) -> String {
    let mut line = String::with_capacity(name.len());
    for c in name.chars() {
        if crate::util::text::is_unprintable(c) {
            line.extend(c.escape_default())
        } else {
            line.push(c)
        }
    }
    line
}

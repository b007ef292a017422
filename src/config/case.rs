//! This module reads `[[case]]` tables.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Action, AgentStep, Route, Step, action,
    case_options::{self, CaseOptions},
    case_server::CaseServer,
    keys::{self, Key},
    overlay, request_options, route, shared_keys,
    step::{self, StepReadContext},
    step_order, value_schemas,
};
use crate::{
    agents::AgentRuntime,
    syntax::{
        document::{Diagnostic, Diagnostics, Fields, Node, Span, Spanned},
        vars::Definitions,
    },
};

/// The keys that only a `[[case]]` table accepts.
#[rustfmt::skip]
const KEYS: &[Key] = &[
    Key::new("name", value_schemas::string, "The name of the case, which must be unique in its file."),
    Key::new("each", || value_schemas::array(value_schemas::object()), "Repeats the case once for each row, with the row's keys as variables."),
    Key::new("with", overlay::with_schema, "Overrides for this case's server, which is started for this case alone."),
    Key::new("route", route::case_schema, "Routes for this case, which come before those of the mock. Each must be used."),
    Key::new("step", value_schemas::steps, "Steps that run in order, and stop at the first that fails."),
];

/// Returns all keys of a `[[case]]` table, which may contain the keys of its only step.
fn all_keys() -> [&'static [Key]; 5] {
    [
        KEYS,
        case_options::KEYS,
        &action::KEYS,
        step::KEYS,
        request_options::KEYS,
    ]
}

/// Returns the schema of a `[[case]]` table.
pub(super) fn schema() -> Value {
    let mut schema = keys::named_schema(&all_keys());
    schema["oneOf"] = keys::exactly_one(action::names().chain(["step"]));
    schema
}

/// A test case as it is written in a suite file.
#[derive(Debug)]
pub struct Case {
    /// The name as written. With `each`, it may contain variables.
    pub name: Spanned<String>,
    pub span: Span,
    /// The options of the case, merged with those of its suite.
    pub options: Arc<CaseOptions>,
    /// The rows of `each`. The list is empty if the case has no `each`.
    pub rows: Vec<Arc<Definitions>>,
    pub with: Option<Box<CaseServer>>,
    pub routes: Arc<[Route]>,
    /// The steps of the case. The list is never empty.
    pub steps: Vec<Step>,
}

impl Case {
    pub(super) fn read(
        table: &Node,
        suite: &Arc<CaseOptions>,
        context: &StepReadContext,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let mut fields = keys::open(table, "[[case]]", &all_keys(), diagnostics)?;
        let name = fields.require("name", Node::name);
        let options = if case_options::KEYS.iter().any(|key| fields.has(key.name)) {
            Arc::new(suite.with_overrides(&mut fields))
        } else {
            Arc::clone(suite)
        };
        let rows = fields.nested("each", read_rows);
        let with = fields.nested("with", CaseServer::read).map(Box::new);
        let routes = fields
            .node("route")
            .map_or(&[][..], Node::one_or_many)
            .iter();
        let routes = Vec::from_iter(
            routes.filter_map(|table| Route::read_of_case(table, context.root, fields.diagnostics)),
        );
        let steps = if fields.has("step") {
            read_steps(&mut fields, context)
        } else {
            Step::read_fields(table, &mut fields, context).map(|step| vec![step])
        };
        let case = Self {
            name: name?,
            span: table.span.clone(),
            options,
            rows: if fields.has("each") {
                rows?
            } else {
                Vec::new()
            },
            with,
            routes: if routes.is_empty() {
                Arc::default()
            } else {
                routes.into()
            },
            steps: steps?,
        };
        step_order::check_case(&case.steps, &case.span, diagnostics);
        if let Some((step, _)) = case
            .agent_steps()
            .find(|(_, agent_step)| agent_step.runtimes != case.agents())
        {
            diagnostics.add(Diagnostic::at(
                &step.span,
                "the `agent` steps of one case must name the same agents",
            ));
        }
        Some(case)
    }

    /// Returns whether the case has servers and a `${tmp}` of its own.
    pub fn is_isolated(&self) -> bool {
        self.options.isolated.is_some()
            || self.with.is_some()
            || self
                .steps
                .iter()
                .any(|step| matches!(step.action, Action::Stop(_)))
    }

    /// Returns whether the servers start at the first step that needs them, and not before the case.
    pub fn starts_servers_late(&self) -> bool {
        let has_startup_routes = self.is_isolated() && !self.routes.is_empty();
        self.with.is_some() || self.has_handshake() || has_startup_routes
    }

    /// Returns whether the case uses its servers only for `handshake`. It needs no hook that calls one.
    pub fn is_only_handshake(&self) -> bool {
        self.has_handshake() && !self.steps.iter().any(|step| step.action.needs_session())
    }

    fn has_handshake(&self) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step.action, Action::Handshake))
    }

    pub fn agent_steps(&self) -> impl Iterator<Item = (&Step, &AgentStep)> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Agent(agent_step) => Some((step, &**agent_step)),
            _ => None,
        })
    }

    /// Returns the agents that the case runs with. Each produces its own result.
    pub fn agents(&self) -> &[&'static AgentRuntime] {
        self.agent_steps()
            .next()
            .map_or(&[], |(_, agent_step)| &agent_step.runtimes)
    }
}

fn read_rows(node: &Node, diagnostics: &mut Diagnostics) -> Option<Vec<Arc<Definitions>>> {
    let rows = diagnostics.keep(node.array())?;
    if rows.is_empty() {
        let message = "`each` is empty, so the case would never run";
        return diagnostics.reject(Diagnostic::at(&node.span, message));
    }
    // Every row is read, so that all errors are reported.
    let rows = Vec::from_iter(
        rows.iter()
            .map(|row| shared_keys::read_definitions(row, diagnostics)),
    );
    rows.into_iter().collect()
}

fn read_steps(fields: &mut Fields, context: &StepReadContext) -> Option<Vec<Step>> {
    for step_keys in [&action::KEYS, step::KEYS, request_options::KEYS] {
        keys::forbid(
            fields,
            step_keys,
            "belongs in one of this case's [[case.step]] tables",
        );
    }
    let tables = fields.get("step", |node| match node.array() {
        Ok([]) => Err(Diagnostic::at(&node.span, "a case needs at least one step")),
        Ok(tables) => Ok(tables),
        Err(_) => Err(shared_keys::not_an_array(node, "case.step")),
    })?;
    let mut steps = Vec::with_capacity(tables.len());
    for table in tables {
        let context = StepReadContext {
            earlier: &steps,
            ..*context
        };
        steps.push(Step::read(
            table,
            "[[case.step]]",
            &context,
            fields.diagnostics,
        ));
    }
    steps.into_iter().collect()
}

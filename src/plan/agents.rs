//! This module skips agent cases. Agents cost money and have side effects, so a case runs only if
//! its agent was requested and can be restricted.

use std::sync::Arc;

use super::{Cell, CellScope};
use crate::{
    agents::AgentRuntime,
    config::{Case, Project},
    events::{Skip, SkipCause},
    syntax::vars::Environment,
};

/// The value of `--agent` that selects every agent.
pub const ALL_AGENTS: &str = "all";

/// Marks a case as skipped if its agent was not requested, is not installed, or cannot be
/// restricted.
pub fn skip_agents(
    project: &Project,
    cells: &mut [Cell],
    requested: &[String],
    environment: &Arc<Environment>,
) {
    for cell in cells {
        for planned in &mut cell.cases {
            if let (Some(runtime), None) = (planned.agent, &planned.skip) {
                let cell_scope = CellScope::with_placeholders(
                    project,
                    cell.profile,
                    &cell.suite.settings.vars,
                    environment,
                );
                let reason = skip_reason(
                    runtime,
                    planned.case,
                    requested,
                    &cell_scope.scope.environment,
                );
                planned.skip = reason.map(|reason| Skip {
                    reason,
                    cause: SkipCause::Requested,
                });
            }
        }
    }
}

fn skip_reason(
    runtime: &AgentRuntime,
    case: &Case,
    requested: &[String],
    environment: &Environment,
) -> Option<String> {
    let name = runtime.name;
    if !requested
        .iter()
        .any(|requested| requested == name || requested == ALL_AGENTS)
    {
        return Some(format!("it runs only with `--agent {name}`"));
    }
    if !runtime.is_installed(environment) {
        return Some(format!(
            "{name} is not on PATH, and {}_BIN is not set",
            name.to_uppercase()
        ));
    }
    let mut confined = case
        .agent_steps()
        .filter(|(_, agent_step)| !agent_step.skip_permissions);
    let looseness = confined
        .find_map(|(_, agent_step)| runtime.unconfined_reason(&agent_step.allow_commands))?;
    Some(format!(
        "{name} {looseness}, so it runs only with `skip-permissions = true`"
    ))
}

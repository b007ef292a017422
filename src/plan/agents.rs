//! Agents cost money and act, so a case with one runs only if it is asked for, and can be confined.

use std::sync::Arc;

use super::{Cell, CellScope};
use crate::{
    agents::AgentRuntime,
    config::{Case, Project},
    events::{Skip, SkipCause},
    syntax::vars::Environment,
};

/// Among the names of `--agent`, it stands for every one.
pub const ALL_AGENTS: &str = "all";

pub fn skip_agents(
    project: &Project,
    cells: &mut [Cell],
    asked: &[String],
    environment: &Arc<Environment>,
) {
    for cell in cells {
        for planned in &mut cell.cases {
            if let (Some(runtime), None) = (planned.agent, &planned.skip) {
                let setting =
                    CellScope::sketch(project, cell.profile, &cell.suite.group.vars, environment);
                let reason = hindrance(runtime, planned.case, asked, &setting.scope.environment);
                planned.skip = reason.map(|reason| Skip {
                    reason,
                    cause: SkipCause::Asked,
                });
            }
        }
    }
}

fn hindrance(
    runtime: &AgentRuntime,
    case: &Case,
    asked: &[String],
    environment: &Environment,
) -> Option<String> {
    let name = runtime.name;
    if !asked
        .iter()
        .any(|asked| asked == name || asked == ALL_AGENTS)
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
    let looseness =
        confined.find_map(|(_, agent_step)| runtime.looseness(&agent_step.allow_commands))?;
    Some(format!(
        "{name} {looseness}, so it runs only with `skip-permissions = true`"
    ))
}

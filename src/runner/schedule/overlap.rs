//! Which neighbouring cases may be in flight together.

use crate::{
    config::{Action, Hook, Step},
    plan::{Cell, PlannedCase},
    runner::servers::running::RunningServers,
    syntax::vars::Scope,
};

/// How many cases from the start of `cases` run together: at least one.
pub fn batch_length(cell: &Cell, cases: &[&PlannedCase], stage: Option<&RunningServers>) -> usize {
    let may_overlap = |planned: &&&PlannedCase| match (planned.case.options.parallel, stage) {
        (Some(stated), _) => stated,
        (None, Some(stage)) => only_reads(cell, planned, stage),
        (None, None) => false,
    };
    cases.iter().take_while(may_overlap).count().max(1)
}

fn only_reads(cell: &Cell, planned: &PlannedCase, stage: &RunningServers) -> bool {
    if planned.case.options.isolated.is_some()
        || cell.suite.has_any([Hook::BeforeEach, Hook::AfterEach])
    {
        return false;
    }
    let with_row = planned.row.map(|row| {
        let mut scope = stage.scope.clone();
        scope.define(row);
        scope
    });
    let scope = with_row.as_ref().unwrap_or(&stage.scope);
    cell.steps(planned)
        .all(|step| !needs_quiet(step) && is_read(cell, step, scope, stage))
}

/// Other cases would slow it down, or mix their notifications and questions with its own.
fn needs_quiet(step: &Step) -> bool {
    step.expect.is_timed() || step.eventually.is_some() || step.listens() || step.answers.is_some()
}

fn is_read(cell: &Cell, step: &Step, scope: &Scope, stage: &RunningServers) -> bool {
    match &step.action {
        Action::Resource(_) | Action::Prompt { .. } | Action::List(_) => true,
        Action::Tool { name, .. } => {
            let is_annotated = || {
                let tools = stage
                    .connections
                    .to(cell.server_of(step)?)
                    .ok()?
                    .tools()
                    .ok()?;
                Some(tools.get(&scope.text(name).ok()?)?.is_read_only)
            };
            is_annotated().unwrap_or(false)
        }
        Action::Request { .. } | Action::Write { .. } | Action::Run(_) | Action::Agent(_) => false,
    }
}

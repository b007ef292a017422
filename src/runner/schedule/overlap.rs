//! This module decides which adjacent cases may run concurrently.

use std::sync::Arc;

use crate::{
    config::{Action, Hook, Mock, Step},
    plan::{Cell, PlannedCase},
    runner::{fixture::RunningServers, step},
};

/// Returns how many cases at the start of `cases` run together, which is at least one.
pub fn batch_length(
    cell: &Cell,
    cases: &[&PlannedCase],
    running: Option<&RunningServers>,
    mocks: &[(Arc<Mock>, u16)],
) -> usize {
    // A request to a mock does not say which case caused it.
    let is_recorded = mocks.iter().any(|(mock, _)| mock.record.is_some());
    let may_overlap = |planned: &&&PlannedCase| {
        let by_default = || {
            mocks.is_empty()
                && running.is_some_and(|running| overlaps_by_default(cell, planned, running))
        };
        let shares_traffic =
            !planned.case.is_isolated() && (is_recorded || cell.needs_whole_session(planned));
        !shares_traffic && planned.case.options.parallel.unwrap_or_else(by_default)
    };
    cases.iter().take_while(may_overlap).count().max(1)
}

/// Returns whether a case only reads, and cannot be disturbed by other cases.
fn overlaps_by_default(cell: &Cell, planned: &PlannedCase, running: &RunningServers) -> bool {
    if planned.case.is_isolated() || cell.suite.has_any([Hook::BeforeEach, Hook::AfterEach]) {
        return false;
    }
    let row_scope = planned.row.map(|row| {
        let mut scope = running.scope.clone();
        scope.define(row);
        scope
    });
    let scope = row_scope.as_ref().unwrap_or(&running.scope);
    cell.steps(planned).all(|step| {
        let server = cell
            .server_for(step)
            .and_then(|server| running.servers.get(server).ok());
        !must_run_alone(step) && !step::executor_for(step).may_write(scope, server)
    })
}

/// Returns whether other cases would affect the step's timing, or mix their notifications and
/// server requests with its own.
fn must_run_alone(step: &Step) -> bool {
    step.expect.is_timed()
        || matches!(step.action, Action::Sleep(_))
        || step.eventually.is_some()
        || step.needs_notifications()
        || step.answers.is_some()
}

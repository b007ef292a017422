//! This module runs adjacent cases concurrently, while keeping the result that each would have alone.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};

use super::{
    attempt::Attempt,
    cell::{CellRunner, is_isolated},
    overlap,
};
use crate::{
    plan::PlannedCase,
    protocol::rules::{Level, Rule, Violation},
    runner::error::{CaseError, ServerLoss},
    util::text,
};

/// A case whose call was in flight when the server was lost, and its error.
type InFlightCase<'a> = (&'a PlannedCase<'a>, CaseError);

/// The state of the servers at the start of a batch.
#[derive(Clone, Copy, Default)]
struct BatchStart {
    restarts: usize,
    has_state: bool,
}

/// Runs the cases of a cell in order, in batches of those that may overlap.
pub async fn run_cases<'a>(runner: &CellRunner<'a>, mut cases: &[&'a PlannedCase<'a>]) {
    while !cases.is_empty() {
        let batch;
        (batch, cases) = cases.split_at(next_batch_length(runner, cases).await);
        if let [planned] = batch {
            let attempt = runner.attempt_alone(planned).await;
            runner.retry_and_record(planned, attempt).await;
        } else {
            run_batch(runner, batch).await;
        }
    }
}

async fn next_batch_length(runner: &CellRunner<'_>, cases: &[&PlannedCase<'_>]) -> usize {
    // This also starts the servers, so that no case holds a slot during their startup.
    let running = runner.shared_servers(cases[0]).await;
    if runner.scheduler.job_limit() == 1 {
        return 1;
    }
    overlap::batch_length(
        runner.cell,
        cases,
        running.as_deref(),
        &runner.shared_mocks(),
    )
}

async fn run_batch<'a>(runner: &CellRunner<'a>, batch: &[&'a PlannedCase<'a>]) {
    let start = match runner.shared_servers(batch[0]).await {
        Some(running) => BatchStart {
            restarts: running.restarts,
            has_state: running.has_state(),
        },
        None => BatchStart::default(),
    };
    let mut attempts = stream::iter(batch.iter().enumerate())
        .map(async |(index, &planned)| (index, runner.attempt(planned).await))
        .buffer_unordered(runner.scheduler.job_limit());
    let is_final = |index: usize, attempt: &Attempt| {
        (attempt.loss().is_none() || is_isolated(batch[index]))
            && !runner.should_retry(batch[index], attempt, 1)
    };
    let (mut pending, mut next) = (BTreeMap::new(), 0);
    while let Some((index, attempt)) = attempts.next().await {
        // If the servers have state, a result also depends on whether an earlier case loses it.
        if !start.has_state && is_final(index, &attempt) {
            runner.record_result(batch[index], attempt, 1);
            continue;
        }
        pending.insert(index, attempt);
        while let Some(first) = pending
            .first_entry()
            .filter(|first| *first.key() == next && is_final(next, first.get()))
        {
            runner.record_result(batch[next], first.remove(), 1);
            next += 1;
        }
    }
    let pending = pending
        .into_iter()
        .map(|(index, attempt)| (batch[index], attempt));
    // Boxed, so that this rare path does not enlarge every batch's future.
    Box::pin(record_in_order(runner, pending.collect(), start)).await;
}

/// Records the pending cases in order. One whose result another case may have caused is first run
/// again alone, if that is safe.
async fn record_in_order<'a>(
    runner: &CellRunner<'a>,
    pending: Vec<(&'a PlannedCase<'a>, Attempt)>,
    start: BatchStart,
) {
    // The key is the restart count, which identifies the server process that was lost.
    let mut in_flight: BTreeMap<usize, Vec<InFlightCase>> = BTreeMap::new();
    for (planned, attempt) in pending.iter().filter(|(planned, _)| !is_isolated(planned)) {
        if let (Err(error), Some(ServerLoss::Crash | ServerLoss::Stall)) =
            (&attempt.outcome, attempt.loss())
        {
            let cases = in_flight.entry(attempt.restarts).or_default();
            cases.push((planned, error.clone()));
        }
    }
    let mut attributed_losses = Vec::new();
    for (planned, mut attempt) in pending {
        let had_state = start.has_state && attempt.restarts == start.restarts;
        let was_alone_in_flight = in_flight
            .get(&attempt.restarts)
            .is_some_and(|cases| cases.len() == 1);
        let is_inconclusive = match attempt.loss() {
            _ if is_isolated(planned) => false,
            // In a sequential run, this case would have used the restarted server.
            None | Some(ServerLoss::Timeout) => had_state && !attributed_losses.is_empty(),
            // A second run could not reproduce a failure that depends on the lost state.
            Some(ServerLoss::Crash | ServerLoss::Stall) => {
                !(was_alone_in_flight && (attempt.may_have_written || had_state))
            }
            Some(ServerLoss::Earlier) => true,
        };
        if is_inconclusive && !attempt.may_have_written {
            attempt = runner.attempt_alone(planned).await;
        } else if is_inconclusive && attempt.loss().is_some() {
            let note = "other cases were in flight, and one of them may be the cause; this case may write, so it was not sent again";
            attempt.outcome = attempt.outcome.map_err(|error| error.with("note", note));
            runner.retry_and_record(planned, attempt).await;
            continue;
        }
        attributed_losses.extend(attempt.loss().filter(|_| !is_isolated(planned)));
        runner.retry_and_record(planned, attempt).await;
    }
    for cases in in_flight.values() {
        report_unattributed_loss(runner, cases, &attributed_losses, start);
    }
}

/// Reports a crash or a hang as a finding if no single case caused it.
fn report_unattributed_loss(
    runner: &CellRunner,
    in_flight: &[InFlightCase],
    attributed_losses: &[ServerLoss],
    start: BatchStart,
) {
    let find_loss = |loss| {
        in_flight
            .iter()
            .find(|(_, error)| error.loss() == Some(loss))
    };
    let (rule, (planned, error)) =
        match (find_loss(ServerLoss::Crash), find_loss(ServerLoss::Stall)) {
            (Some(crash), _) if !attributed_losses.contains(&ServerLoss::Crash) => {
                (Rule::ServerCrash, crash)
            }
            (None, Some(stall)) if attributed_losses.is_empty() => (Rule::ServerHang, stall),
            _ => return,
        };
    let names = text::quoted_list(in_flight.iter().map(|(planned, _)| &*planned.name));
    let message = format!(
        "{}. The case that caused this is unknown; the cases in flight were {names}{}",
        error.headline(),
        error.stderr_lines()
    );
    let mut violation = Violation::new(rule, message);
    // If the runner chose to overlap the cases and no state was lost, `--jobs 1` would have passed.
    let is_parallel_explicit = in_flight
        .iter()
        .any(|(planned, _)| planned.case.options.parallel == Some(true));
    if rule == Rule::ServerHang && !is_parallel_explicit && !start.has_state {
        violation.level = Level::Warning;
    }
    if let Some(server) = planned
        .servers
        .iter()
        .find(|server| Some(&server.name) == error.server.as_ref())
    {
        let (emitter, cell) = (&runner.run.launcher.emitter, runner.cell);
        emitter.findings(cell.profile, server, Some(&cell.suite.id), [violation]);
    }
}

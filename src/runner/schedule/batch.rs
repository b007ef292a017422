//! Runs neighbouring cases together, and gives each the verdict that it would get alone.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};

use super::{
    attempt::Attempt,
    cell::{CellRunner, is_isolated},
};
use crate::{
    plan::PlannedCase,
    protocol::rules::{Level, Rule, Violation},
    runner::error::{CaseError, ServerLoss},
    util::text,
};

/// A case whose call was in flight when the server was lost, and what it saw.
type InterruptedCase<'a> = (&'a PlannedCase<'a>, CaseError);

/// What the servers held when a batch began.
#[derive(Clone, Copy, Default)]
struct BatchStart {
    restarts: usize,
    has_state: bool,
}

impl<'a> CellRunner<'a> {
    pub async fn together(&self, batch: &[&'a PlannedCase<'a>]) {
        let mut start = BatchStart::default();
        if let Ok(fixture) = &self.shared
            && !is_isolated(batch[0])
            && !self.runner.stop.is_cancelled()
        {
            let stage = fixture.enter().await;
            start = BatchStart {
                restarts: stage.restarts,
                has_state: stage.has_state(),
            };
        }
        let attempts = stream::iter(batch.iter().enumerate())
            .map(async |(place, &planned)| (place, self.attempt(planned).await));
        let mut attempts = attempts.buffer_unordered(self.runner.options.jobs);
        let is_final = |place: usize, attempt: &Attempt| {
            (attempt.loss().is_none() || is_isolated(batch[place]))
                && !self.deserves_retry(batch[place], attempt, 1)
        };
        let (mut unsettled, mut next) = (BTreeMap::new(), 0);
        while let Some((place, attempt)) = attempts.next().await {
            // If there is state to lose, a result depends on whether an earlier case loses it.
            if !start.has_state && is_final(place, &attempt) {
                self.record_result(batch[place], attempt, 1);
                continue;
            }
            unsettled.insert(place, attempt);
            while let Some(first) = unsettled
                .first_entry()
                .filter(|first| *first.key() == next && is_final(next, first.get()))
            {
                self.record_result(batch[next], first.remove(), 1);
                next += 1;
            }
        }
        let unsettled = unsettled
            .into_iter()
            .map(|(place, attempt)| (batch[place], attempt));
        // Boxed, to keep this rare path out of the size of every batch's future.
        Box::pin(self.record_in_order(unsettled.collect(), start)).await;
    }

    /// Runs again, one at a time, the cases whose result may be another case's doing.
    async fn record_in_order(
        &self,
        unsettled: Vec<(&'a PlannedCase<'a>, Attempt)>,
        start: BatchStart,
    ) {
        // By the server process that was lost.
        let mut witnesses: BTreeMap<usize, Vec<InterruptedCase>> = BTreeMap::new();
        for (planned, attempt) in unsettled
            .iter()
            .filter(|(planned, _)| !is_isolated(planned))
        {
            if let (Err(case_error), Some(ServerLoss::Crash | ServerLoss::Stall)) =
                (&attempt.outcome, attempt.loss())
            {
                witnesses
                    .entry(attempt.restarts)
                    .or_default()
                    .push((planned, case_error.clone()));
            }
        }
        let mut own_losses = Vec::new();
        for (planned, mut attempt) in unsettled {
            let had_state = start.has_state && attempt.restarts == start.restarts;
            let is_sole_witness = witnesses
                .get(&attempt.restarts)
                .is_some_and(|all| all.len() == 1);
            let is_in_doubt = match attempt.loss() {
                _ if is_isolated(planned) => false,
                // In order, it would have met the restarted server.
                None | Some(ServerLoss::Timeout) => had_state && !own_losses.is_empty(),
                // A second run could not repeat a fault that needs the lost state.
                Some(ServerLoss::Crash | ServerLoss::Stall) => {
                    !(is_sole_witness && (attempt.may_have_written || had_state))
                }
                Some(ServerLoss::Earlier) => true,
            };
            if is_in_doubt && !attempt.may_have_written {
                attempt = self.attempt_alone(planned).await;
            } else if is_in_doubt && attempt.loss().is_some() {
                let note = "other cases were in flight, and one of them may be the cause; this one may write, so it was not sent again";
                attempt.outcome = attempt
                    .outcome
                    .map_err(|case_error| case_error.with("note", note));
                self.conclude(planned, attempt).await;
                continue;
            }
            own_losses.extend(attempt.loss().filter(|_| !is_isolated(planned)));
            self.conclude(planned, attempt).await;
        }
        for witnesses in witnesses.values() {
            self.report_unexplained(witnesses, &own_losses, start);
        }
    }

    /// Reports a crash or a hang that none of the cases caused by itself.
    fn report_unexplained(
        &self,
        witnesses: &[InterruptedCase],
        own_losses: &[ServerLoss],
        start: BatchStart,
    ) {
        let with_loss = |loss| {
            witnesses
                .iter()
                .find(|(_, case_error)| case_error.loss() == Some(loss))
        };
        let (rule, (planned, case_error)) =
            match (with_loss(ServerLoss::Crash), with_loss(ServerLoss::Stall)) {
                (Some(crash), _) if !own_losses.contains(&ServerLoss::Crash) => {
                    (Rule::ServerCrash, crash)
                }
                (None, Some(stall)) if own_losses.is_empty() => (Rule::ServerHang, stall),
                _ => return,
            };
        let names = text::quoted_list(witnesses.iter().map(|(planned, _)| &*planned.name));
        let message = format!(
            "{}. In flight, and not to be blamed alone: {names}{}",
            case_error.headline(),
            case_error.stderr_lines()
        );
        let mut violation = Violation::new(rule, message);
        // Where overlap was the runner's own choice and cost nothing, one job would have passed.
        let was_asked_for = witnesses
            .iter()
            .any(|(planned, _)| planned.case.options.parallel == Some(true));
        if rule == Rule::ServerHang && !was_asked_for && !start.has_state {
            violation.level = Level::Warning;
        }
        if let Some(server) = planned
            .servers
            .iter()
            .find(|server| Some(&server.name) == case_error.server.as_ref())
        {
            let emitter = &self.runner.launcher.emitter;
            emitter.findings(
                self.cell.profile,
                server,
                Some(&self.cell.suite.id),
                [violation],
            );
        }
    }
}

//! Runs the cases of one cell in order, with their retries.

use std::cell::RefCell;

use super::{attempt::Attempt, overlap};
use crate::{
    config::Hook,
    events::{CaseResult, Outcome, SkipCause},
    plan::{Cell, PlannedCase},
    protocol::rules::Rule,
    runner::{
        TestRunner,
        error::{CaseError, CaseErrorKind, ServerLoss},
        servers::fixture::Fixture,
    },
};

pub struct CellRunner<'a> {
    pub runner: &'a TestRunner<'a>,
    pub cell: &'a Cell<'a>,
    /// For the cases that are not isolated.
    pub shared: Result<Fixture<'a>, CaseError>,
    /// Results that a failed `after-all` or `teardown` would still overturn.
    held: RefCell<Vec<CaseResult>>,
}

impl<'a> CellRunner<'a> {
    pub async fn run(
        runner: &'a TestRunner<'a>,
        cell: &'a Cell<'a>,
        mut cases: &[&'a PlannedCase<'a>],
    ) {
        let first = cases[0];
        let sharing = cases
            .iter()
            .copied()
            .filter(|planned| !is_isolated(planned));
        let run = Self {
            runner,
            cell,
            shared: Fixture::new(runner, cell, sharing),
            held: RefCell::default(),
        };
        while !cases.is_empty() {
            let batch;
            (batch, cases) = cases.split_at(run.batch_length(cases).await);
            match batch {
                [planned] => {
                    run.conclude(planned, run.attempt_alone(planned).await)
                        .await
                }
                _ => run.together(batch).await,
            }
        }
        run.close(first).await;
    }

    /// Also starts the servers, so that no case holds a job slot while they come up.
    async fn batch_length(&self, cases: &[&PlannedCase<'_>]) -> usize {
        let stage = match &self.shared {
            Ok(fixture) if !is_isolated(cases[0]) && !self.runner.stop.is_cancelled() => {
                Some(fixture.enter().await)
            }
            _ => None,
        };
        match self.runner.options.jobs {
            1 => 1,
            _ => overlap::batch_length(self.cell, cases, stage.as_deref()),
        }
    }

    pub async fn attempt(&self, planned: &'a PlannedCase<'a>) -> Attempt {
        let _slot = match self
            .runner
            .unless_stopped(self.runner.case_slots.acquire())
            .await
        {
            Ok(slot) => slot,
            Err(stopped) => return Attempt::unbegun(Err(stopped)),
        };
        match &self.shared {
            _ if is_isolated(planned) => Box::pin(self.attempt_isolated(planned)).await,
            Ok(fixture) => Attempt::make(fixture, planned).await,
            Err(case_error) => Attempt::unbegun(Err(case_error.clone())),
        }
    }

    async fn attempt_isolated(&self, planned: &'a PlannedCase<'a>) -> Attempt {
        let fixture = match Fixture::new(self.runner, self.cell, [planned].into_iter()) {
            Ok(fixture) => fixture,
            Err(case_error) => return Attempt::unbegun(Err(case_error)),
        };
        let mut attempt = Attempt::make(&fixture, planned).await;
        attempt.outcome = CaseError::join(attempt.outcome, fixture.close().await);
        attempt.lack = attempt.lack.filter(|_| attempt.outcome.is_ok());
        attempt
    }

    /// A server that was gone before the case could reach it is not the case's doing.
    pub async fn attempt_alone(&self, planned: &'a PlannedCase<'a>) -> Attempt {
        let attempt = self.attempt(planned).await;
        if attempt.loss() == Some(ServerLoss::Earlier) && !attempt.may_have_written {
            return self.attempt(planned).await;
        }
        attempt
    }

    /// Spends the case's retries, if it needs them, and settles it.
    pub async fn conclude(&self, planned: &'a PlannedCase<'a>, mut attempt: Attempt) {
        let (mut attempts, mut losses) = (1, Vec::new());
        while self.deserves_retry(planned, &attempt, attempts) {
            let mut next = self.attempt_alone(planned).await;
            if next.kind() == Some(CaseErrorKind::Stopped) {
                break;
            }
            losses.extend(self.retried_loss(&attempt, attempts));
            next.warnings.splice(..0, losses.iter().cloned());
            (attempt, attempts) = (next, attempts + 1);
        }
        self.record_result(planned, attempt, attempts);
    }

    /// A retry must not hide that the server crashed or hung.
    fn retried_loss(&self, attempt: &Attempt, number: usize) -> Option<String> {
        let case_error = attempt.outcome.as_ref().err()?;
        let rule = match case_error.loss()? {
            ServerLoss::Crash => Rule::ServerCrash,
            ServerLoss::Timeout | ServerLoss::Stall => Rule::ServerHang,
            ServerLoss::Earlier => return None,
        };
        (!self.cell.allows(rule)).then(|| {
            format!(
                "{rule}: in attempt {number}, {}{}",
                case_error.headline(),
                case_error.stderr_lines()
            )
        })
    }

    pub fn deserves_retry(
        &self,
        planned: &PlannedCase,
        attempt: &Attempt,
        attempts: usize,
    ) -> bool {
        let options = &planned.case.options;
        let retries = options.retries.unwrap_or(self.runner.options.retries);
        let is_own = |case_error: &CaseError| {
            case_error.explanation.shared_cause.is_none() || is_isolated(planned)
        };
        attempts <= retries
            && options.xfail.is_none()
            && attempt.outcome.as_ref().is_err_and(is_own)
    }

    pub fn record_result(&self, planned: &PlannedCase, attempt: Attempt, attempts: usize) {
        let Some(result) = self
            .runner
            .record_result(self.cell, planned, attempt, attempts)
        else {
            return;
        };
        let is_green = match &result.outcome {
            Outcome::Pass => true,
            Outcome::Skip(skip) => skip.cause == SkipCause::Asked,
            Outcome::Fail(_) | Outcome::Error(_) => false,
        };
        if is_green
            && !is_isolated(planned)
            && self.cell.suite.has_any([Hook::AfterAll, Hook::Teardown])
        {
            self.held.borrow_mut().push(result);
        } else {
            self.runner.report(result);
        }
    }

    /// `any` is a case that would run the hooks again.
    async fn close(self, any: &PlannedCase<'_>) {
        let ending = match self.shared {
            Ok(fixture) => fixture.close().await,
            Err(_) => Ok(()),
        };
        let failure = ending
            .err()
            .filter(|case_error| case_error.kind != CaseErrorKind::Stopped);
        let held = self.held.into_inner();
        if let Some(failure) = failure.as_ref().filter(|_| held.is_empty()) {
            self.runner
                .report_hook_failure(self.cell, any, failure.clone());
        }
        for mut result in held {
            if let Some(failure) = &failure {
                result.outcome = self.runner.failure(failure.clone(), &[result.id()]);
            }
            self.runner.report(result);
        }
    }
}

pub fn is_isolated(planned: &PlannedCase) -> bool {
    planned.case.options.isolated.is_some()
}

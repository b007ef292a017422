//! Turns what a case's attempts came to into its one result.

use std::sync::Arc;

use super::{attempt::Attempt, missing_tools::MissingToolCase};
use crate::{
    config::{Action, MissingTool},
    events::{CaseResult, Event, Outcome, Skip, SkipCause},
    plan::{Cell, PlannedCase},
    runner::{
        TestRunner,
        error::{CaseError, CaseErrorKind},
    },
    syntax::document::Diagnostic,
    util::shell,
};

/// The name of the result that stands for a failed `after-all` or `teardown`.
pub const AFTER_HOOKS: &str = "(after-hooks)";

impl TestRunner<'_> {
    /// `None` while the verdict waits on the case's other profiles.
    pub fn record_result(
        &self,
        cell: &Cell,
        planned: &PlannedCase,
        attempt: Attempt,
        attempts: usize,
    ) -> Option<CaseResult> {
        let blank = blank_result(cell, planned);
        let mut result = CaseResult {
            tool: attempt.tool.or(blank.tool.clone()),
            duration: attempt.duration,
            attempts,
            response_length: attempt.response_length,
            warnings: attempt.warnings,
            ..blank
        };
        if let Some(lack) = attempt.lack {
            return self.record_missing_tool(planned, result, lack);
        }
        result.outcome = match (attempt.outcome, &planned.case.options.xfail) {
            (Ok(()), None) => Outcome::Pass,
            (Ok(()), Some(bug)) => {
                let message = format!("the case passed, though it is expected to fail: {bug}");
                let diagnostic = Diagnostic::at(&planned.case.span, message)
                    .help("if the bug is fixed, remove `xfail`");
                self.failure(
                    CaseError::new(CaseErrorKind::Unmet, vec![diagnostic]),
                    &[result.id()],
                )
            }
            (Err(case_error), Some(bug))
                if matches!(
                    case_error.kind,
                    CaseErrorKind::Unmet | CaseErrorKind::BrokeRule
                ) =>
            {
                Outcome::Skip(Skip {
                    reason: format!("expected failure: {bug}"),
                    cause: SkipCause::Asked,
                })
            }
            (Err(case_error), Some(_)) if case_error.explanation.shared_cause.is_none() => {
                let note = "`xfail` covers a wrong answer, and not an error; for that, use `skip`";
                self.failure(case_error.with("note", note), &[result.id()])
            }
            (Err(case_error), _) => self.failure(case_error, &[result.id()]),
        };
        Some(result)
    }

    /// For a case that the plan already skips.
    pub fn record_skip(&self, cell: &Cell, planned: &PlannedCase, skip: &Skip) {
        let mut result = blank_result(cell, planned);
        result.outcome = if self.options.deny_skips && skip.cause == SkipCause::MissingEnv {
            let diagnostic = Diagnostic::at(&planned.case.span, &skip.reason);
            self.failure(
                denied(CaseError::new(CaseErrorKind::Unmet, vec![diagnostic])),
                &[result.id()],
            )
        } else {
            Outcome::Skip(skip.clone())
        };
        self.report(result);
    }

    fn record_missing_tool(
        &self,
        planned: &PlannedCase,
        mut result: CaseResult,
        lack: MissingToolCase,
    ) -> Option<CaseResult> {
        let (settled, undecided) = match lack.policy {
            None => (None, Some((result, lack))),
            Some(policy) => {
                result.outcome = match policy {
                    MissingTool::Fail => self.failure(lack.failure(), &[result.id()]),
                    MissingTool::Skip | MissingTool::Call => self.skip_for(&lack, &result, true),
                };
                (Some(result), None)
            }
        };
        let family = self.lacking.add(planned.family, undecided);
        // It takes all of them to fail the same way again.
        let ids = family
            .iter()
            .map(|(result, _)| result)
            .chain(&settled)
            .map(CaseResult::id);
        let ids = Vec::from_iter(ids);
        for (mut result, lack) in family {
            let note = "no profile that the case applies to can run it";
            result.outcome = self.failure(lack.failure().with("note", note), &ids);
            self.report(result);
        }
        settled
    }

    pub fn record_remaining_missing_tools(&self, cells: &[Cell]) {
        for (mut result, lack, is_verified) in self.lacking.take_rest(cells) {
            result.outcome = self.skip_for(&lack, &result, is_verified);
            self.report(result);
        }
    }

    fn skip_for(&self, lack: &MissingToolCase, result: &CaseResult, is_verified: bool) -> Outcome {
        if self.options.deny_skips {
            self.failure(denied(lack.failure()), &[result.id()])
        } else {
            Outcome::Skip(lack.skip(is_verified))
        }
    }

    /// `ids` are the cases to run to see it again.
    pub fn failure(&self, case_error: CaseError, ids: &[String]) -> Outcome {
        let mut explanation = *case_error.explanation;
        let selection = ids.iter().flat_map(|id| ["--exact", id]);
        let words = self
            .options
            .rerun
            .iter()
            .map(String::as_str)
            .chain(selection);
        explanation.rerun = Some(shell::join(words));
        let failed: fn(_) -> _ = match case_error.kind {
            CaseErrorKind::Unmet | CaseErrorKind::BrokeRule => Outcome::Fail,
            CaseErrorKind::Error | CaseErrorKind::Lost(_) => Outcome::Error,
            CaseErrorKind::Excused => {
                let reason = explanation.diagnostics.swap_remove(0).message;
                return Outcome::Skip(Skip {
                    reason,
                    cause: SkipCause::Asked,
                });
            }
            CaseErrorKind::Stopped => {
                let reason = if self.interrupt.is_cancelled() {
                    "interrupted"
                } else {
                    "stopped by --bail"
                };
                return Outcome::Skip(Skip {
                    reason: reason.to_owned(),
                    cause: SkipCause::NotRun,
                });
            }
        };
        if self.options.bail {
            self.stop.cancel();
        }
        failed(self.launcher.emitter.explain(explanation))
    }

    /// For an after-hook whose cases have all failed or been skipped already.
    pub fn report_hook_failure(&self, cell: &Cell, planned: &PlannedCase, failure: CaseError) {
        let result = CaseResult {
            name: match cell.server {
                Some(server) => format!("{AFTER_HOOKS} @{}", server.name),
                None => AFTER_HOOKS.to_owned(),
            },
            tool: None,
            outcome: self.failure(failure, &[cell.id(planned)]),
            ..blank_result(cell, planned)
        };
        self.report(result);
    }

    pub fn report(&self, result: CaseResult) {
        self.launcher
            .emitter
            .emit(Event::Finished(Box::new(result)));
    }
}

fn denied(case_error: CaseError) -> CaseError {
    case_error.with("note", "it would be skipped, but for --deny-skips")
}

fn blank_result(cell: &Cell, planned: &PlannedCase) -> CaseResult {
    let tool = cell.steps(planned).find_map(|step| match &step.action {
        Action::Tool { name, .. } => name.as_literal(),
        _ => None,
    });
    CaseResult {
        index: planned.index,
        profile: Arc::clone(&cell.profile.name),
        suite: Arc::clone(&cell.suite.id),
        name: planned.name.to_string(),
        server: cell
            .server_shown(planned)
            .map(|server| Arc::clone(&server.name)),
        tool: tool.map(str::to_owned),
        file: Arc::clone(planned.case.span.file()),
        line: planned.case.span.line(),
        outcome: Outcome::Pass,
        duration: std::time::Duration::ZERO,
        attempts: 0,
        response_length: 0,
        warnings: Vec::new(),
    }
}

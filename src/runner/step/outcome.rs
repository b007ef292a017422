//! This module decides whether a step has passed, from its record, and keeps its captures.

use std::sync::Arc;

use super::{
    StepRunner,
    context::CellContext,
    evaluator::{StepEvaluation, StepEvaluator},
    record::StepRecord,
};
use crate::{
    config::{Action, MissingTool, Step},
    expect::{ErrorDetection, ResponseKind},
    plan,
    runner::{
        emitter::TrafficHold,
        error::{CaseError, CaseErrorKind},
    },
};

/// The size in bytes above which a response is evaluated on another thread, so that it does not add
/// to the duration of other cases. Smaller ones avoid the cost of switching threads.
const LARGE_RESPONSE: usize = 256 << 10;

impl StepRunner<'_> {
    /// Returns the rule that decides whether a response is an error. For a hook's command only the
    /// exit status counts, whatever it prints.
    fn outcome_rule(&self, step: &Step) -> ErrorDetection {
        if self.hook.is_some() && !step.action.needs_server() {
            ErrorDetection::Protocol
        } else {
            self.options().verdict
        }
    }

    /// Evaluates the expectations and captures of a step. `size` is that of its response in bytes.
    pub(super) async fn evaluate(
        &mut self,
        step: &Step,
        label: &str,
        record: StepRecord,
        size: usize,
        traffic_hold: Option<TrafficHold>,
    ) -> Result<(), CaseError> {
        let StepRecord {
            request,
            response,
            stderr,
            violations,
            failure,
        } = record;
        let CellContext { run, cell, env, .. } = self.context;
        let evaluator = StepEvaluator {
            expect: step.expect.clone(),
            captures: step.captures.clone(),
            span: step.span.clone(),
            outcome_rule: self.outcome_rule(step),
            accepts_method_not_found: self.missing_tool() == Some(MissingTool::Call),
            expects_failure: self.options().xfail.is_some(),
            has_violations: !violations.is_empty(),
            emitter: Arc::clone(&run.launcher.emitter),
            snapshots: Arc::clone(&run.snapshots),
            _traffic_hold: traffic_hold,
        };
        let snapshot = || {
            (
                plan::snapshot_key(cell, self.case, label.to_owned()),
                env.snapshot_context(&self.scope),
            )
        };
        let StepEvaluation {
            captured,
            capture_errors,
            unmet,
            errors,
            warnings,
            response_length,
            response_text,
        } = if size > LARGE_RESPONSE {
            let ((key, context), scope) = (snapshot(), self.scope.clone());
            // Boxed, so that this rare path does not enlarge every case's future.
            Box::pin(evaluator.evaluate_in_background(response, scope, key, context)).await
        } else {
            evaluator.evaluate(response, &self.scope, &snapshot)
        };
        if self.hook.is_none() && !matches!(step.action.response_kind(), ResponseKind::Empty(_)) {
            self.response_length = response_length;
        }

        let kind = if !errors.is_empty() {
            CaseErrorKind::Error
        } else if !violations.is_empty() {
            CaseErrorKind::RuleViolated
        } else {
            CaseErrorKind::ExpectationFailed
        };
        let diagnostics = [errors, violations, unmet, capture_errors].concat();
        if let Some(mut failure) = failure {
            failure.explanation.diagnostics.extend(diagnostics);
            return Err(*failure);
        }
        // A failed step keeps its captures too, since an after-hook may need them to clean up.
        if diagnostics.is_empty() || step.eventually.is_none() {
            for (name, value) in captured {
                self.scope.set(&name, value);
            }
        }
        if diagnostics.is_empty() {
            for warning in warnings {
                self.warn(warning);
            }
            return Ok(());
        }
        let output_label = match step.action {
            Action::ReadFile(_) => "file",
            Action::Run(_) => "stdout",
            _ => "response",
        };
        let error = request.add_to(CaseError::new(kind, diagnostics));
        Err(error
            .with(output_label, response_text)
            .with("stderr", stderr))
    }
}

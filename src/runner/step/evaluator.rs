//! This module takes a step's captures from its response and evaluates its expectations.

use std::{panic, sync::Arc};

use serde_json::Value;

use crate::{
    expect::{
        self, Captures, ErrorDetection, EvaluationContext, Expect, Response, SnapshotContext,
        SnapshotKey, Snapshots,
    },
    runner::emitter::{Emitter, TrafficHold},
    syntax::{
        document::{Diagnostic, Span},
        vars::Scope,
    },
};

/// The inputs for evaluating a response. They are owned, so that another thread can use them.
pub struct StepEvaluator {
    pub expect: Expect,
    pub captures: Captures,
    pub span: Span,
    pub outcome_rule: ErrorDetection,
    pub accepts_method_not_found: bool,
    pub expects_failure: bool,
    /// Whether the step has already failed by violating a protocol rule.
    pub has_violations: bool,
    pub emitter: Arc<Emitter>,
    pub snapshots: Arc<Snapshots>,
    /// The guard that delays traffic events until the captured secrets are known.
    pub _traffic_hold: Option<TrafficHold>,
}

/// The result of evaluating a response.
pub struct StepEvaluation {
    pub captured: Vec<(String, Value)>,
    pub capture_errors: Vec<Diagnostic>,
    /// The expectations that the response does not meet.
    pub unmet: Vec<Diagnostic>,
    /// The expectations that could not be evaluated.
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The number of characters in the text of the response.
    pub response_length: usize,
    /// The response as the failure output shows it. It is empty if the step passed.
    pub response_text: String,
}

impl StepEvaluator {
    /// Evaluates `response` on the current thread. `snapshot` is called only for `expect.snapshot`.
    pub fn evaluate(
        self,
        response: Response,
        scope: &Scope,
        snapshot: &dyn Fn() -> (SnapshotKey, SnapshotContext),
    ) -> StepEvaluation {
        let response = self.outcome_rule.read(response);
        let secrets = &self.emitter.secrets;
        // Captures are taken first, so that no message or snapshot shows a captured secret.
        let (captured, capture_errors) = self.captures.take(&response, scope);
        for (name, value) in &captured {
            secrets.learn_value(name, value);
        }
        let context = EvaluationContext {
            scope,
            secrets,
            verdict: self.outcome_rule,
            accepts_method_not_found: self.accepts_method_not_found,
            expects_failure: self.expects_failure,
            step: &self.span,
            snapshots: &self.snapshots,
            snapshot_key: &|| {
                let (key, context) = snapshot();
                for (name, value) in &captured {
                    context.secrets.learn_value(name, value);
                }
                (key, context)
            },
        };
        let expectations = expect::evaluate(&self.expect, &response, &context);
        let has_failed = self.has_violations
            || !expectations.errors.is_empty()
            || !expectations.unmet.is_empty()
            || !capture_errors.is_empty();
        StepEvaluation {
            captured,
            capture_errors,
            unmet: expectations.unmet,
            errors: expectations.errors,
            warnings: expectations.warnings,
            response_length: response.text().map_or(0, |text| text.chars().count()),
            response_text: if has_failed {
                response.shown()
            } else {
                String::new()
            },
        }
    }

    /// Evaluates `response` on another thread, so that other cases can continue in the meantime.
    pub async fn evaluate_in_background(
        self,
        response: Response,
        scope: Scope,
        key: SnapshotKey,
        context: SnapshotContext,
    ) -> StepEvaluation {
        let task = tokio::task::spawn_blocking(move || {
            let secrets = Arc::new(context.secrets);
            let snapshot = || {
                let context = SnapshotContext {
                    secrets: secrets.child(),
                    tmp: context.tmp.clone(),
                    root: context.root.clone(),
                    ports: context.ports.clone(),
                };
                (key.clone(), context)
            };
            self.evaluate(response, &scope, &snapshot)
        });
        task.await
            .unwrap_or_else(|error| panic::resume_unwind(error.into_panic()))
    }
}

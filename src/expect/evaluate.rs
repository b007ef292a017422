//! Checks a response against a step's explicit and implicit expectations.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    Expect, Response, SnapshotContext, SnapshotKey, Snapshots, ToolOutcomeRule,
    expectation::{ERROR_PARTS, ErrorField, Expectation},
    explain::{self, LabelledValue},
    matcher::Matchers,
    messages::MessageFormatter,
    path::PathMatch,
    precision,
    predicate::all_hold,
    response::ResponseSource,
    response_kind::Field,
    spelling, weak,
};
use crate::{
    protocol::METHOD_NOT_FOUND,
    secrets::Secrets,
    syntax::{
        document::{Diagnostic, Span},
        vars::Scope,
    },
};

/// The state and settings that are needed to evaluate a step's expectations.
pub struct EvaluationContext<'a> {
    pub scope: &'a Scope,
    pub secrets: &'a Secrets,
    pub verdict: ToolOutcomeRule,
    /// Whether "method not found" satisfies `expect.error`, as under `missing-tool = "call"`.
    pub unknown_method_is_refusal: bool,
    /// Whether the case has `xfail`, which would hide an unmet expectation.
    pub expects_failure: bool,
    /// The span to report for a failure that belongs to no single expectation.
    pub step: &'a Span,
    pub snapshots: &'a Snapshots,
    pub snapshot_key: &'a dyn Fn() -> (SnapshotKey, SnapshotContext),
}

/// The result of checking a response against a step's expectations.
#[derive(Debug, Default)]
pub struct Evaluation {
    pub unmet: Vec<Diagnostic>,
    /// The expectations that could not be evaluated, such as one with an unset `${env.X}`.
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

pub fn evaluate(expect: &Expect, answer: &Response, context: &EvaluationContext) -> Evaluation {
    let wording = MessageFormatter(context.secrets);
    let objection = (!answer.is_error()).then(|| context.verdict.objection(answer, wording));
    let mut judge = Evaluator {
        answer,
        context,
        wording,
        objection: objection.flatten(),
        judgement: Evaluation::default(),
    };
    judge.unstated(expect);
    for expectation in expect.0.iter() {
        match &expectation.value {
            Expectation::Field(field, matchers) => {
                judge.matchers(matchers, field.name(), answer.field(*field).into(), || {
                    answer.lack(*field)
                });
            }
            Expectation::Error(parts) => judge.error(parts, &expectation.span),
            Expectation::Duration(limit) if answer.duration > *limit => {
                let message = format!(
                    "the response took {:.1?}, expected at most {limit:?}",
                    answer.duration
                );
                judge.fail(Diagnostic::at(&expectation.span, message));
            }
            Expectation::Duration(_) | Expectation::Snapshot(_) => {}
        }
    }
    let mut judgement = judge.judgement;
    // Snapshots come last, so that `--update` knows whether everything else passed.
    for expectation in expect.0.iter() {
        if let Expectation::Snapshot(snapshot) = &expectation.value
            && let Err(error) =
                snapshot.evaluate(answer, &expectation.span, context, &mut judgement)
        {
            judgement.errors.push(error);
        }
    }
    for diagnostic in judgement.unmet.iter_mut().chain(&mut judgement.errors) {
        context.secrets.mask_diagnostic(diagnostic);
    }
    judgement
}

struct Evaluator<'a> {
    answer: &'a Response,
    context: &'a EvaluationContext<'a>,
    wording: MessageFormatter<'a>,
    /// The reason why the verdict rejects a response that is otherwise successful.
    objection: Option<String>,
    judgement: Evaluation,
}

impl Evaluator<'_> {
    fn fail(&mut self, diagnostic: Diagnostic) {
        self.judgement.unmet.push(diagnostic);
    }

    fn is_error(&self) -> bool {
        self.answer.is_error() || self.objection.is_some()
    }

    /// Checks the implicit expectations: no error, and exit status 0, unless the step expects
    /// otherwise.
    fn unstated(&mut self, expect: &Expect) {
        if !self.is_error() {
            return self.judgement.warnings.extend(
                self.context
                    .verdict
                    .warning(self.answer)
                    .map(Diagnostic::new),
            );
        }
        if expect
            .each()
            .any(|one| matches!(one, Expectation::Error(_)))
        {
            return;
        }
        let message = match (
            &self.objection,
            &self.answer.origin,
            self.answer.protocol_error(),
        ) {
            (Some(objection), ..) => format!("the response fails its verdict: {objection}"),
            (
                _,
                ResponseSource::Command {
                    exit_code: Some(_), ..
                },
                _,
            ) if expect.looks_at(Field::Exit) => return,
            (_, ResponseSource::Command { ending, .. }, _) if expect.looks_at(Field::Exit) => {
                format!("the command ended with {ending}, expected an exit status")
            }
            (_, ResponseSource::Command { ending, .. }, _) => {
                format!("the command ended with {ending}, expected exit status 0")
            }
            (.., Some(error)) => {
                format!(
                    "the server returned error {}: {}",
                    error["code"],
                    self.wording.cut(&self.answer.message())
                )
            }
            _ => format!(
                "the tool returned an error: {}",
                self.wording.cut(&self.answer.message())
            ),
        };
        self.fail(Diagnostic::at(self.context.step, message));
    }

    fn matchers(
        &mut self,
        matchers: &Matchers,
        name: &str,
        found: PathMatch,
        lack: impl FnOnce() -> String,
    ) {
        let filled = matchers.fill(self.context.scope).and_then(|filled| {
            found.value().map_or(Ok(()), |value| {
                precision::check(&filled, value, self.answer)
            })?;
            Ok(filled)
        });
        match filled {
            Err(diagnostic) => self.judgement.errors.push(diagnostic),
            Ok(filled) if all_hold(&filled, &found) == Some(true) => {
                let warnings = found.value().map(|value| weak::warnings(&filled, value));
                self.judgement
                    .warnings
                    .extend(warnings.into_iter().flatten());
            }
            Ok(filled) => {
                let mut place = LabelledValue::new(name, found);
                place.note = (!place.found.exists()).then(lack);
                self.judgement
                    .unmet
                    .extend(explain::unmet(&filled, &place, self.wording));
            }
        }
    }

    fn error(&mut self, parts: &[(ErrorField, Matchers)], span: &Span) {
        if !self.is_error() {
            let answer = self.wording.cut(&self.answer.shown());
            return self.fail(Diagnostic::at(
                span,
                format!("expected an error, but the request succeeded: {answer}"),
            ));
        }
        let error = self.answer.protocol_error();
        if error.is_some_and(|error| error["code"].as_f64() == Some(METHOD_NOT_FOUND as f64))
            && !self.context.unknown_method_is_refusal
            && !parts.iter().any(|(part, _)| *part == ErrorField::Code)
        {
            let message = format!(
                "the error is \"method not found\" ({METHOD_NOT_FOUND}), expected an error that rejects this specific request"
            );
            let help = format!(
                "if this error is intended, write `expect.error.code = {METHOD_NOT_FOUND}`"
            );
            self.fail(Diagnostic::at(span, message).help(help));
        }
        let kind = if error.is_some() { "protocol" } else { "tool" };
        for (part, matchers) in parts {
            let key = spelling(ERROR_PARTS, *part);
            let value = match (part, error) {
                (ErrorField::Kind, _) => Some(Cow::Owned(Value::from(kind))),
                (_, Some(error)) => error.get(key).map(Cow::Borrowed),
                (ErrorField::Message, None) => self.answer.field(Field::Text),
                (ErrorField::Code | ErrorField::Data, None) => None,
            };
            let lack = || format!("this is a {kind} error without a `{key}`");
            self.matchers(matchers, &format!("error.{key}"), value.into(), lack);
        }
    }
}

//! This module sends a step's request and records the exchange, for every kind that uses a server.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    context::StepContext,
    record::{RequestSummary, StepRecord},
};
use crate::{
    client::{Answers, Call, CallError, CallReport, Direction, Overlap},
    config::Step,
    expect::Response,
    protocol::rules::{
        Level, Rule, Violation,
        requests::{ELICIT, SAMPLE},
    },
    runner::error::{CaseError, CaseErrorKind},
    syntax::{
        document::Diagnostic,
        vars::{Scope, Template},
    },
    util::numbers,
};

/// Builds a call with the step's timeout, answers and concurrency settings.
pub fn build_call(
    context: &StepContext,
    method: impl Into<String>,
    params: Value,
    may_write: bool,
) -> Result<Call, Diagnostic> {
    let step = context.step;
    let overlap = if context.options.parallel == Some(true) {
        Overlap::Required
    } else if step.expect.is_timed() {
        // Other cells may share the server.
        Overlap::Never
    } else {
        Overlap::Allowed
    };
    Ok(Call {
        method: method.into(),
        params,
        timeout: context.request_timeout(context.required_server().server),
        answers: expand_answers(step, context.scope)?,
        listen: step.needs_notifications(),
        overlap,
        is_repeatable: !may_write,
    })
}

/// Sends `call`, and treats a task handle in place of the result as an error.
pub async fn call_for_result(context: &StepContext<'_>, call: Call) -> CallReport {
    let session = &context.required_server().session;
    let mut exchange = session.call(call).await;
    exchange.reject_task_handle(session.revision());
    exchange
}

/// Returns whether the request was sent, and so may have reached the server.
pub fn was_sent(exchange: &CallReport) -> bool {
    !matches!(exchange.outcome, Err(CallError::NotSent(_)))
}

/// Records the effects of the step's own request on its server, and returns the step's record.
pub fn finish_request(
    context: &mut StepContext,
    request: RequestSummary,
    exchange: CallReport,
    may_write: bool,
) -> Result<StepRecord, CaseError> {
    let server = context.required_server();
    warn_about_unused_answers(context, &exchange);
    server.record_loss(&exchange.outcome);
    if may_write && was_sent(&exchange) {
        context.log.may_have_written = true;
        server.invalidate_tools();
        if !context.is_hook && exchange.outcome.is_ok() {
            server.mark_has_state();
        }
    }
    record_exchange(context, request, exchange)
}

/// Logs the traffic and warnings of an exchange, and converts its outcome into a record.
pub fn record_exchange(
    context: &mut StepContext,
    request: RequestSummary,
    mut exchange: CallReport,
) -> Result<StepRecord, CaseError> {
    let (server, step) = (context.required_server().server, context.step);
    exchange
        .violations
        .retain(|violation| !server.allows(violation.rule));
    let received = exchange
        .transcript
        .iter()
        .filter(|line| line.direction == Direction::Received);
    let messages = received.map(|line| Arc::clone(&line.text)).collect();
    context.log.transcript.extend(exchange.transcript);
    let mut violations = Vec::new();
    for Violation {
        rule,
        level,
        message,
        ..
    } in exchange.violations
    {
        let message = format!("{}: {message}", rule.id());
        match level {
            Level::Error => {
                violations.push(Diagnostic::at(&step.span, message).help(rule.advice()))
            }
            Level::Warning => context.log.warnings.push(message),
        }
    }
    let error = match exchange.outcome {
        Ok(reply) => {
            let response = Response::from_reply(
                step.action.response_kind(),
                reply,
                exchange.notifications,
                exchange.duration,
            )
            .with_messages(messages);
            return Ok(StepRecord {
                request,
                response,
                stderr: exchange.stderr,
                violations,
            });
        }
        Err(CallError::Malformed(_)) if !violations.is_empty() => {
            CaseError::new(CaseErrorKind::RuleViolated, violations)
        }
        Err(call_error) => {
            let mut error = CaseError::from_call_error(&call_error, server, &step.span);
            error.explanation.diagnostics.extend(violations);
            error
        }
    };
    Err(request.add_to(error).with("stderr", exchange.stderr))
}

fn warn_about_unused_answers(context: &mut StepContext, exchange: &CallReport) {
    let step = context.step;
    let Some(answers) = step.answers.as_ref().filter(|_| exchange.outcome.is_ok()) else {
        return;
    };
    let kinds = [
        ("elicitation", ELICIT, answers.elicitation.is_some()),
        ("sampling", SAMPLE, answers.sampling.is_some()),
    ];
    for (key, method, is_configured) in kinds {
        if is_configured && !exchange.asked.contains(&method) {
            let message =
                format!("the step has an `answer.{key}`, but the server never asked for it");
            let warning = Diagnostic::at(&step.span, message).with_rule(Rule::UnusedAnswer);
            context.log.warn(context.cell, warning);
        }
    }
}

/// Expands arguments or parameters, written as a table or as a string of JSON, into an object.
pub fn expand_object(template: Option<&Template>, scope: &Scope) -> Result<Value, Diagnostic> {
    let Some(template) = template else {
        return Ok(json!({}));
    };
    let value = scope.value(template)?;
    let Template::Text(variable) = template else {
        return Ok(value);
    };
    numbers::check_exact(value.as_str().unwrap_or_default())
        .map_err(|message| Diagnostic::at(&variable.span, message))?;
    let value = value
        .as_str()
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or(value);
    match value {
        Value::Object(_) => Ok(value),
        other => Err(Diagnostic::at(
            &variable.span,
            format!("expected a table or a JSON object, found {other}"),
        )),
    }
}

/// Expands the step's replies to elicitation and sampling requests.
fn expand_answers(step: &Step, scope: &Scope) -> Result<Answers, Diagnostic> {
    let Some(configured) = &step.answers else {
        return Ok(Answers::default());
    };
    Ok(Answers {
        elicitation: configured
            .elicitation
            .as_ref()
            .map(|reply| scope.value(reply))
            .transpose()?,
        sampling: configured
            .sampling
            .as_ref()
            .map(|text| scope.text(text))
            .transpose()?,
    })
}

//! This module records what a request did: its effects on the server, its traffic and its response.

use std::sync::Arc;

use super::{
    answers,
    context::StepContext,
    record::{RequestSummary, StepRecord},
    send::RequestInfo,
};
use crate::{
    client::{CallError, CallReport, Direction, HttpReply},
    config::{Action, Step},
    expect::Response,
    protocol::{
        Reply,
        rules::{Level, Violation},
    },
    runner::error::{CaseError, CaseErrorKind},
    syntax::document::Diagnostic,
};

/// Records the effects on its server of the request that `sender` made, and returns the record of
/// the current step.
pub fn finish_request(
    context: &mut StepContext,
    sender: &Step,
    request: RequestInfo,
    mut exchange: CallReport,
) -> Result<StepRecord, CaseError> {
    let server = context.required_server();
    let was_sent = exchange.was_sent();
    if !request.is_raw {
        exchange.reject_task_handle(server.session.revision());
    }
    if exchange.outcome.is_ok() {
        answers::warn_about_unused(context, sender, &exchange.asked);
    }
    if request.may_write && was_sent {
        context.log.may_have_written = true;
        server.invalidate_tools();
        if !context.is_hook && exchange.outcome.is_ok() {
            server.mark_has_state();
        }
    }
    let Some(tool) = request.tool else {
        return record_exchange(context, request.summary, exchange);
    };
    let is_listed = server.tools().is_ok_and(|tools| tools.contains_key(&tool));
    if !request.is_raw {
        server.check_output(&tool, &mut exchange);
    }
    // For a role without the scope, the refusal is all that there is to test.
    let was_refused = exchange
        .http
        .as_ref()
        .is_some_and(|http| http.is_refusal() && !http.lacks_scope());
    if is_listed && was_sent && !was_refused && !context.is_hook && !request.is_raw {
        server.record_tool_call(&tool);
    }
    let record = record_exchange(context, request.summary, exchange)?;
    Ok(StepRecord {
        response: record.response.with_tool(tool, !is_listed),
        ..record
    })
}

/// Logs the traffic and warnings of an exchange, and converts its outcome into a record.
pub fn record_exchange(
    context: &mut StepContext,
    request: RequestSummary,
    exchange: CallReport,
) -> Result<StepRecord, CaseError> {
    let (running, step) = (context.required_server(), context.step);
    running.record_loss(&exchange.outcome);
    let received = exchange
        .transcript
        .iter()
        .filter(|line| line.direction == Direction::Received);
    let messages = received.map(|line| Arc::clone(&line.text)).collect();
    context.log.transcript.extend(exchange.transcript);
    let violations = sort_violations(context, exchange.violations);
    let error = match exchange.outcome {
        Ok(reply) => {
            let mut response = match (reply, &exchange.http) {
                (Reply::Error(error), Some(http)) if http.is_refusal() => Response::from_refusal(
                    http.body.clone().unwrap_or_default(),
                    error,
                    exchange.duration,
                ),
                (reply, _) => Response::from_reply(
                    step.action.response_kind(),
                    reply,
                    exchange.notifications,
                    exchange.duration,
                ),
            };
            if step.reads_asked() {
                response = response.with_asked(exchange.asked);
            }
            let response = with_http(response.with_messages(messages), exchange.http.as_deref());
            return Ok(StepRecord {
                stderr: exchange.stderr,
                violations,
                ..StepRecord::new(request, response)
            });
        }
        Err(CallError::Malformed(_)) if !violations.is_empty() => {
            CaseError::new(CaseErrorKind::RuleViolated, violations)
        }
        Err(call_error) => {
            let mut error = CaseError::from_call_error(&call_error, running.server, &step.span);
            error.explanation.diagnostics.extend(violations);
            error
        }
    };
    Err(request.add_to(error).with("stderr", exchange.stderr))
}

/// Adds the status and the headers of `http` to `response`.
pub fn with_http(response: Response, http: Option<&HttpReply>) -> Response {
    match http {
        Some(http) => response.with_http(http.status, http.headers.clone()),
        None => response,
    }
}

/// Logs the warnings among `violations`, and returns the errors. Allowed ones are left out.
fn sort_violations(context: &mut StepContext, violations: Vec<Violation>) -> Vec<Diagnostic> {
    let server = context.required_server().server;
    let mut errors = Vec::new();
    for violation in violations.iter().filter(|it| !server.allows_violation(it)) {
        let message = format!("{}: {}", violation.rule.id(), violation.message);
        match violation.level {
            Level::Error => errors
                .push(Diagnostic::at(&context.step.span, message).help(violation.rule.advice())),
            Level::Warning => context.log.add_warning(message),
        }
    }
    errors
}

/// Fails if a message that gets no reply has crashed the server or made it hang. That is left to
/// the next step that uses the server, if the case has one and it is not a `stop`, which accepts an
/// exit.
pub async fn confirm_running(
    context: &mut StepContext<'_>,
    may_be_busy: bool,
) -> Result<(), CaseError> {
    let server = context.required_server();
    let uses_server = |step: &Step| step.action.restarts_server() && context.has_same_server(step);
    let next_use = context.later_steps().find(|step| uses_server(step));
    if server.is_stopped() || next_use.is_some_and(|step| !matches!(step.action, Action::Stop(_))) {
        return Ok(());
    }
    let mut probe = server
        .session
        .probe(context.request_timeout(server.server))
        .await;
    server.record_loss(&probe.outcome);
    probe.outcome = match probe.outcome {
        Err(CallError::NotSent(reason)) => Err(CallError::Crashed(reason)),
        Err(CallError::TimedOut(_) | CallError::Stalled(_)) if may_be_busy => return Ok(()),
        outcome @ Err(CallError::Crashed(_) | CallError::TimedOut(_) | CallError::Stalled(_)) => {
            outcome
        }
        _ => return Ok(()),
    };
    let note = "the runner sent a request after this step, to learn whether the server still runs";
    record_exchange(context, RequestSummary::none(), probe)
        .map(drop)
        .map_err(|error| error.with("note", note))
}

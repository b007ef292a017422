//! This module implements the `handshake` step.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{
    context::StepContext,
    exchange::with_http,
    executor::{StepExecutor, StepFuture},
    record::{RequestSummary, StepRecord},
    send,
};
use crate::{
    client::{ConnectError, ConnectErrorKind, Endpoint, ServerHistory, Session},
    config::Server,
    expect::{Expect, Response, ResponseKind},
    protocol::{self, Reply},
    runner::{error::CaseError, servers::RunningServer},
    syntax::{document::Diagnostic, vars::Scope},
};

/// A step that opens a connection of its own, and closes it again.
pub struct Handshake;

impl StepExecutor<'_> for Handshake {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let StepContext { cell, step, .. } = context;
            let server = context
                .case
                .zip(cell.server_for(step))
                .map(|(planned, server)| planned.own_version(server));
            let server =
                server.expect("the plan assigns a server to the step, which is not in a hook");
            let endpoint = endpoint(&context, server).await?;
            let report = |violations| {
                let emitter = &context.run.launcher.emitter;
                emitter.findings(cell.profile, server, Some(&cell.suite.id), violations);
            };
            let started = Instant::now();
            let connected = Session::connect(&endpoint).await;
            let duration = started.elapsed();
            let (response, stderr) = match connected {
                Ok(session) => {
                    context
                        .log
                        .transcript
                        .extend(session.latest_traffic(0, usize::MAX).into_iter().rev());
                    report(session.close().await);
                    let (result, stderr) =
                        (session.handshake_result().clone(), session.stderr_tail());
                    let response = Response::from_handshake(
                        summarize(&session),
                        result,
                        stderr.clone(),
                        duration,
                    );
                    (with_http(response, session.handshake_http()), stderr)
                }
                Err(error) => match expected_refusal(&error, &step.expect, duration) {
                    Some(response) => (response, error.stderr),
                    None => {
                        let message = format!("`{}` did not start: {}", server.name, error.kind);
                        let mut diagnostic = Diagnostic::at(&step.span, message);
                        if let Some(key) = refusal_key(&error) {
                            diagnostic = diagnostic
                                .help(format!("if the server should refuse, add `expect.{key}`"));
                        }
                        report(error.violations);
                        return Err(CaseError::from(diagnostic).with("stderr", error.stderr));
                    }
                },
            };
            Ok(StepRecord {
                stderr,
                ..StepRecord::new(RequestSummary::none(), response)
            })
        })
    }
}

async fn endpoint(context: &StepContext<'_>, server: &Server) -> Result<Endpoint, CaseError> {
    let mut endpoint = context.shared.endpoint(server, context.scope).await?;
    let timeout = context.step.timeout.or(context
        .case
        .and_then(|planned| planned.case.options.timeout));
    // The timeout of a suite is meant for requests, and may be shorter than any startup.
    let is_own =
        context.step.timeout.is_some() || timeout != context.cell.suite.settings.options.timeout;
    endpoint.startup_timeout = timeout
        .filter(|_| is_own)
        .unwrap_or(endpoint.startup_timeout);
    if let Some(http) = &mut endpoint.http {
        http.changes = send::expand_headers(context)?;
        http.expects_refusal = context.step.expect.accepts_refusal(context.scope);
        // With other headers the server may seem to be of another era.
        if !http.changes.is_empty() {
            endpoint.history = ServerHistory::default();
        }
        // A second process could not listen on the same port.
        endpoint
            .program
            .take_if(|_| context.server.is_some_and(|running| !running.is_stopped()));
    }
    Ok(endpoint)
}

/// Returns what the server says of itself, in the same form in both eras.
fn summarize(session: &Session) -> Value {
    let result = session.handshake_result();
    let mut summary = json!({ "protocol": session.revision().as_str() });
    for (key, value) in [
        ("server", protocol::server_info(result)),
        ("capabilities", &result["capabilities"]),
        ("instructions", &result["instructions"]),
    ] {
        if !value.is_null() {
            summary[key] = value.clone();
        }
    }
    summary
}

/// Returns the key of `expect` that checks a refusal of this kind.
fn refusal_key(error: &ConnectError) -> Option<&'static str> {
    match (&error.kind, &error.http) {
        (kind, _) if kind.exit().is_some() => Some("exit"),
        (ConnectErrorKind::ErrorReply { .. }, _) => Some("error"),
        (_, Some(http)) if http.is_refusal() => Some("status"),
        _ => None,
    }
}

/// Returns the server's refusal as a response, if the step expects one of that kind.
fn expected_refusal(error: &ConnectError, expect: &Expect, duration: Duration) -> Option<Response> {
    let http = error.http.as_deref();
    let response = match (&error.kind, error.kind.exit(), http) {
        (_, Some(exit), _) if expect.checks_exit() => {
            return Some(Response::from_exit(
                exit,
                false,
                error.stderr.clone(),
                duration,
            ));
        }
        (.., Some(http)) if http.is_refusal() && expect.checks_status() => Response::from_refusal(
            http.body.clone().unwrap_or_default(),
            http.error(),
            duration,
        ),
        (ConnectErrorKind::ErrorReply { error, .. }, ..) if expect.accepts_error() => {
            Response::from_reply(
                ResponseKind::Handshake,
                Reply::Error(error.clone()),
                Vec::new(),
                duration,
            )
        }
        _ => return None,
    };
    Some(with_http(response, http))
}

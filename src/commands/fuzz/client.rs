//! The fuzzer's client makes one call at a time, and restarts the server after any failure.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{sync::watch, time::timeout};

use crate::{
    client::{Call, CallError, CallReport, Direction, Endpoint},
    process::{PANIC_MARK, panic_top},
    protocol::{
        ListKind, Reply,
        rules::{Level, Rule, Violation},
    },
    runner::{CaseError, RunningServer, StandaloneServer},
};

/// The time to wait for the rest of a panic message, and for the reply of a server that catches the
/// panic.
const PANIC_WAIT: Duration = Duration::from_millis(50);
const STDERR_LINES: usize = 10;

/// A client that calls tools and classifies the outcomes.
pub struct FuzzClient<'v, 'a> {
    context: &'v StandaloneServer<'a>,
    endpoint: Endpoint,
    connection: Option<RunningServer<'a>>,
    /// The location of the latest panic. A handler that panics under rmcp never replies, and
    /// waiting for each timeout would make shrinking take minutes.
    panic: watch::Receiver<String>,
}

/// The outcome of one fuzzed call.
pub enum CallOutcome {
    Succeeded,
    /// The server returned a well-formed error, or something else that is not a result.
    Refused,
    Failed(FuzzFailure),
}

/// A crash, a hang or a violation that a call caused.
pub struct FuzzFailure {
    pub violation: Violation,
    /// Whether the reply was an error, or `None` if there was no reply.
    pub reply_is_error: Option<bool>,
    panic_location: Option<String>,
}

impl FuzzFailure {
    /// Returns whether both failures have the same rule and panic location.
    pub fn is_same_failure(&self, other: &Self) -> bool {
        (self.violation.rule, &self.panic_location) == (other.violation.rule, &other.panic_location)
    }
}

impl<'v, 'a> FuzzClient<'v, 'a> {
    pub async fn new(context: &'v StandaloneServer<'a>) -> Result<Self, CaseError> {
        let mut endpoint = context.endpoint().await?;
        let (panics, panic) = watch::channel(String::new());
        let observer = endpoint.observer.take();
        endpoint.observer = Some(Arc::new(move |line| {
            if let Some(observe) = &observer {
                observe(line);
            }
            if let (Direction::Stderr, Some((_, location))) =
                (line.direction, line.text.split_once(PANIC_MARK))
            {
                panics.send_replace(location.to_owned());
            }
        }));
        Ok(Self {
            context,
            endpoint,
            connection: None,
            panic,
        })
    }

    pub async fn tools(&mut self) -> Result<Vec<Value>, CaseError> {
        let connection = self.take_connection().await?;
        let listed = self
            .connection
            .insert(connection)
            .list(ListKind::Tools)
            .await;
        Ok(listed?.unwrap_or_default())
    }

    pub async fn call(&mut self, tool: &str, arguments: &Value) -> Result<CallOutcome, CaseError> {
        let connection = self.take_connection().await?;

        let mut exchange = {
            let mut call = std::pin::pin!(connection.session.call(Call::tool(
                tool,
                arguments,
                self.context.timeout
            )));
            let mut panic = self.panic.clone();
            tokio::select! {
                exchange = &mut call => Some(exchange),
                _ = panic.changed() => timeout(PANIC_WAIT, call).await.ok(),
            }
        };
        if let Some(exchange) = &mut exchange {
            exchange.reject_task_handle(connection.session.revision());
            connection.check_output(tool, exchange);
        }
        let outcome = self.classify(&connection, exchange);
        if !matches!(outcome, CallOutcome::Refused) {
            connection.record_tool_call(tool);
        }
        match outcome {
            CallOutcome::Failed(_) => connection.close_after_failure().await,
            _ => self.connection = Some(connection),
        }
        Ok(outcome)
    }

    pub async fn close(self) {
        if let Some(connection) = self.connection {
            connection.close().await;
        }
    }

    async fn take_connection(&mut self) -> Result<RunningServer<'a>, CaseError> {
        if let Some(connection) = self.connection.take() {
            return Ok(connection);
        }
        let connection = self.context.connect_to(&self.endpoint).await?;
        let listed = connection
            .list_tools()
            .await
            .and_then(|()| connection.tools());
        if let Err(case_error) = listed {
            connection.close().await;
            return Err(case_error);
        }
        // Violations from before the first call were not caused by any arguments.
        connection.report(connection.session.take_violations());
        self.panic.mark_unchanged();
        Ok(connection)
    }

    /// Classifies a call. `exchange` is `None` if a panic was not followed by a reply.
    fn classify(&self, connection: &RunningServer, exchange: Option<CallReport>) -> CallOutcome {
        let (outcome, mut violations) = exchange.map_or_else(Default::default, |exchange| {
            (Some(exchange.outcome), exchange.violations)
        });
        violations.extend(connection.session.take_violations());
        let reply_is_error = match &outcome {
            Some(Ok(Reply::Result(result))) => Some(result["isError"] == true),
            Some(Ok(Reply::Error(_))) => Some(true),
            _ => None,
        };
        let panic_location = self
            .panic
            .has_changed()
            .unwrap_or(false)
            .then(|| self.panic.borrow().clone());
        let stderr = || connection.session.stderr_tail();
        let with_stderr = |rule, error: &CallError| {
            let stderr = stderr();
            let lines = Vec::from_iter(stderr.lines());
            let tail = &lines[lines.len().saturating_sub(STDERR_LINES)..];
            Violation::new(rule, [&[&*error.to_string()], tail].concat().join("\n"))
        };
        let (errors, warnings): (Vec<_>, Vec<_>) = violations.into_iter().partition(|violation| {
            violation.level == Level::Error && !self.context.server.allows_violation(violation)
        });
        connection.report(warnings);
        let violation = match (&outcome, errors.into_iter().next()) {
            _ if panic_location.is_some() => {
                Violation::new(Rule::FuzzCrash, panic_message(&stderr()))
            }
            (
                Some(Err(
                    error @ (CallError::Crashed(_) | CallError::NotSent(_) | CallError::Http(_)),
                )),
                _,
            ) => with_stderr(Rule::FuzzCrash, error),
            (Some(Err(error @ (CallError::TimedOut(_) | CallError::Stalled(_)))), _) => {
                with_stderr(Rule::FuzzHang, error)
            }
            (_, Some(violation)) => violation,
            (Some(Err(error @ CallError::Malformed(_))), None) => {
                with_stderr(Rule::FuzzCrash, error)
            }
            _ if reply_is_error == Some(false) => return CallOutcome::Succeeded,
            _ => return CallOutcome::Refused,
        };
        CallOutcome::Failed(FuzzFailure {
            violation,
            reply_is_error,
            panic_location,
        })
    }
}

/// Returns the panic message without the thread, whose id differs between runs.
fn panic_message(stderr: &str) -> String {
    let top = panic_top(stderr).unwrap_or_default();
    let (_, rest) = top.split_once(PANIC_MARK).unwrap_or_default();
    format!("it{PANIC_MARK}{rest}")
}

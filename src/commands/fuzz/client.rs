//! A server that takes one call at a time, and is started afresh after any trouble.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{sync::watch, time::timeout};

use crate::{
    client::{Call, CallError, Direction, Endpoint, Exchange},
    process::{PANIC_MARK, panic_top},
    protocol::{
        ListKind, Reply,
        rules::{Level, Rule, Violation},
    },
    runner::{CaseError, RunningServer, ServerContext},
};

/// For the lines after a panic's first, and for the reply of a server that catches it.
const AFTER_PANIC: Duration = Duration::from_millis(50);
const STDERR_LINES: usize = 10;

pub struct FuzzClient<'v, 'a> {
    visit: &'v ServerContext<'a>,
    endpoint: Endpoint,
    connection: Option<RunningServer<'a>>,
    /// The place of the latest panic. A handler that panics under rmcp just never answers, and
    /// waiting out the timeout for each would make shrinking take minutes.
    panic: watch::Receiver<String>,
}

pub enum CallOutcome {
    Answered,
    /// With an orderly error, or with something else that is no result.
    Refused,
    Troubled(FuzzFailure),
}

pub struct FuzzFailure {
    pub violation: Violation,
    /// Whether a reply came all the same, and was an error.
    pub reply_is_error: Option<bool>,
    panic_place: Option<String>,
}

impl FuzzFailure {
    pub fn is_like(&self, other: &Self) -> bool {
        (self.violation.rule, &self.panic_place) == (other.violation.rule, &other.panic_place)
    }
}

impl<'v, 'a> FuzzClient<'v, 'a> {
    pub async fn new(visit: &'v ServerContext<'a>) -> Result<Self, CaseError> {
        let mut endpoint = visit.endpoint().await?;
        let (panics, panic) = watch::channel(String::new());
        let shown = endpoint.observer.take();
        endpoint.observer = Some(Arc::new(move |line| {
            shown.iter().for_each(|show| show(line));
            if let (Direction::Stderr, Some((_, place))) =
                (line.direction, line.text.split_once(PANIC_MARK))
            {
                panics.send_replace(place.to_owned());
            }
        }));
        Ok(Self {
            visit,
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
                self.visit.timeout
            )));
            let mut panic = self.panic.clone();
            tokio::select! {
                exchange = &mut call => Some(exchange),
                _ = panic.changed() => timeout(AFTER_PANIC, call).await.ok(),
            }
        };
        if let Some(exchange) = &mut exchange {
            exchange.reject_task_handle(connection.session.revision());
            connection.check_output(tool, exchange);
        }
        let verdict = self.classify(&connection, exchange);
        if !matches!(verdict, CallOutcome::Refused) {
            connection.note_tested(tool);
        }
        match verdict {
            CallOutcome::Troubled(_) => connection.abandon().await,
            _ => self.connection = Some(connection),
        }
        Ok(verdict)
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
        let connection = self.visit.connect_to(&self.endpoint).await?;
        let listed = connection
            .list_tools()
            .await
            .and_then(|()| connection.tools());
        if let Err(case_error) = listed {
            connection.close().await;
            return Err(case_error);
        }
        // No arguments are to blame for what it has done so far.
        connection.report(connection.session.take_findings());
        self.panic.mark_unchanged();
        Ok(connection)
    }

    /// `exchange` is absent if a panic was not followed by a reply.
    fn classify(&self, connection: &RunningServer, exchange: Option<Exchange>) -> CallOutcome {
        let (outcome, mut violations) = exchange.map_or_else(Default::default, |exchange| {
            (Some(exchange.outcome), exchange.violations)
        });
        violations.extend(connection.session.take_findings());
        let reply_is_error = match &outcome {
            Some(Ok(Reply::Result(result))) => Some(result["isError"] == true),
            Some(Ok(Reply::Error(_))) => Some(true),
            _ => None,
        };
        let panic_place = self
            .panic
            .has_changed()
            .unwrap_or(false)
            .then(|| self.panic.borrow().clone());
        let stderr = || connection.session.stderr_tail();
        let with_stderr = |rule, fault: &CallError| {
            let stderr = stderr();
            let lines = Vec::from_iter(stderr.lines());
            let tail = &lines[lines.len().saturating_sub(STDERR_LINES)..];
            Violation::new(rule, [&[&*fault.to_string()], tail].concat().join("\n"))
        };
        let (errors, warnings): (Vec<_>, Vec<_>) = violations.into_iter().partition(|each| {
            each.level == Level::Error && !self.visit.server.allow.contains(&each.rule)
        });
        connection.report(warnings);
        let violation = match (&outcome, errors.into_iter().next()) {
            _ if panic_place.is_some() => Violation::new(Rule::FuzzCrash, panic_message(&stderr())),
            (
                Some(Err(
                    fault @ (CallError::Crashed(_) | CallError::NotSent(_) | CallError::Http(_)),
                )),
                _,
            ) => with_stderr(Rule::FuzzCrash, fault),
            (Some(Err(fault @ (CallError::TimedOut(_) | CallError::Stalled(_)))), _) => {
                with_stderr(Rule::FuzzHang, fault)
            }
            (_, Some(broken)) => broken,
            (Some(Err(fault @ CallError::Malformed(_))), None) => {
                with_stderr(Rule::FuzzCrash, fault)
            }
            _ if reply_is_error == Some(false) => return CallOutcome::Answered,
            _ => return CallOutcome::Refused,
        };
        CallOutcome::Troubled(FuzzFailure {
            violation,
            reply_is_error,
            panic_place,
        })
    }
}

/// Without the thread, whose number differs from run to run.
fn panic_message(stderr: &str) -> String {
    let top = panic_top(stderr).unwrap_or_default();
    let (_, rest) = top.split_once(PANIC_MARK).unwrap_or_default();
    format!("it{PANIC_MARK}{rest}")
}

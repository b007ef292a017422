//! This module implements the `stop` step.

use humantime::format_duration;

use super::{
    context::StepContext,
    exchange,
    executor::{StepExecutor, StepFuture},
    record::{RequestSummary, StepRecord},
    subscribe,
};
use crate::{
    client::{Backlog, CallReport},
    expect::Response,
    process::{PANIC_MARK, ProcessExit, Signal},
    protocol::rules::{Rule, Violation},
    runner::{
        error::{CaseError, CaseErrorKind},
        servers::RunningServer,
    },
    syntax::{document::Diagnostic, vars::Scope},
};

/// A step that ends the server with a signal, or by closing its stdin if there is none.
pub struct Stop {
    pub signal: Option<Signal>,
}

impl StepExecutor<'_> for Stop {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        true
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let (server, span) = (context.required_server(), &context.step.span);
            let session = &server.session;
            subscribe::end_all(context.log, session).await;
            if session.has_ended() {
                let report = CallReport {
                    outcome: Err(session.ended().await),
                    stderr: session.stderr_tail(),
                    ..CallReport::default()
                };
                let ended = exchange::record_exchange(&mut context, RequestSummary::none(), report);
                return ended.map_err(|error| error.with("note", "that happened before this step"));
            }
            server.mark_stopped();
            let first_line = session.log_lines().end();
            let report = session.stop(self.signal, context.step.timeout).await;
            let report = report.expect("the plan refuses to stop a server that has only a `url`");
            let fail = |kind, message| {
                let error = CaseError::new(kind, vec![Diagnostic::at(span, message)]);
                Err(error.with("stderr", session.stderr_tail()))
            };
            let cause = self.signal.map_or("its stdin closed", Signal::name);
            let limit = format_duration(report.limit);
            let Some(exit) = report.exit else {
                let message =
                    format!("the server was still running {limit} after {cause}, and was killed");
                return fail(CaseErrorKind::ExpectationFailed, message);
            };
            if self.is_crash(exit)
                || join_lines(session.log_lines(), first_line).contains(PANIC_MARK)
            {
                return fail(
                    CaseErrorKind::Error,
                    format!("the server crashed after {cause}, and ended with {exit}"),
                );
            }
            if report.was_killed {
                let message =
                    format!("the server exited after {cause}, but left child processes running");
                server.report([Violation::new(Rule::NoExit, message)]);
            }
            let stderr = join_lines(session.log_lines(), 0);
            let response =
                Response::from_exit(exit, self.signal.is_none(), stderr, report.duration);
            Ok(StepRecord {
                stderr: session.stderr_tail(),
                ..StepRecord::new(RequestSummary::none(), response)
            })
        })
    }
}

impl Stop {
    /// Returns whether the server panicked, or was ended by a signal other than the step's own.
    fn is_crash(&self, exit: ProcessExit) -> bool {
        let is_own_signal = self
            .signal
            .is_some_and(|signal| exit.signal_name() == Some(signal.name()));
        exit.is_crash() && !is_own_signal
    }
}

fn join_lines(log: &Backlog, position: usize) -> String {
    let lines = log.iter_from(position);
    lines.fold(String::new(), |text, (_, line)| {
        text + line.as_str().unwrap_or_default() + "\n"
    })
}

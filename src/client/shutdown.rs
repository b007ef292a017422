//! Ending a link, and the rules about how a server ends: `server-crash` and `no-exit`.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::timeout;

use super::{
    Endpoint, ServerHistory, connection::Connection, error::CloseReason, state::FinishedRequest,
    transport::open::ServerProcess,
};
use crate::{
    process::ProcessExit,
    protocol::rules::{Rule, Violation},
};

/// The time to obey a request to stop, where no finding depends on it.
const STOP_WAIT: Duration = Duration::from_secs(2);
/// The same for a server that is known to be stuck.
const ABORT_WAIT: Duration = Duration::from_millis(250);
/// How long a server is watched for a crash after a request was cancelled.
const CANCELLATION_WAIT: Duration = Duration::from_millis(500);

/// How long a server may take to exit.
pub struct ShutdownTimeouts {
    timeout: Duration,
    memory: ServerHistory,
}

impl ShutdownTimeouts {
    pub fn of(endpoint: &Endpoint) -> Self {
        Self {
            timeout: endpoint.shutdown_timeout,
            memory: endpoint.era.clone(),
        }
    }

    /// Waits for the process and its children, and says which of them did not exit in time.
    /// Once that is known of a server, its later processes get a short wait and no verdict.
    async fn wait_for(&self, process: &ServerProcess) -> Option<String> {
        let does_not_exit = &self.memory.0.does_not_exit;
        if does_not_exit.load(Ordering::Relaxed) {
            process
                .group
                .empties_within(self.timeout.min(STOP_WAIT))
                .await;
            return None;
        }
        if process.group.empties_within(self.timeout).await {
            return None;
        }
        does_not_exit.store(true, Ordering::Relaxed);
        let timeout = humantime::format_duration(self.timeout);
        Some(match process.group.exit() {
            None => format!("the server was still running {timeout} after its stdin closed"),
            Some(_) => format!("the server exited, but left child processes running for {timeout}"),
        })
    }
}

impl Connection {
    /// Stops the server in good order, and gives the violations that belong to no call.
    pub async fn close(&self, shutdown: &ShutdownTimeouts) -> Vec<Violation> {
        let shared = self.shared();
        let was_lost = shared.ended.is_cancelled() || self.exit().is_some();
        // The protocol lets a server end the connection itself.
        let exited_cleanly = self.exit() == Some(ProcessExit::Code(0));
        self.close_transport(STOP_WAIT).await;
        if !was_lost && let Some(process) = &self.process {
            if !self.transport.disconnect_stops_server() {
                process.group.terminate();
                shutdown.wait_for(process).await;
            } else if self.has_work_left() {
                process.group.empties_within(STOP_WAIT).await;
            } else if let Some(message) = shutdown.wait_for(process).await {
                shared.report(Violation::new(Rule::NoExit, message));
            }
        }
        let exit = self.stop(STOP_WAIT).await;
        let crash = if was_lost {
            let reason = shared.state().ending.clone();
            reason
                .filter(|reason| !reason.is_session_expiry() && !exited_cleanly)
                .map(|reason| reason.to_string())
        } else {
            let violent = exit.filter(|exit| exit.is_crash());
            violent.map(|exit| format!("the server ended with {exit} after its last answer"))
        };
        self.findings_with(crash)
    }

    /// Stops a server after a request timed out. The cancellation may well crash it.
    pub async fn close_after_timeout(&self) -> Vec<Violation> {
        let Some(process) = &self.process else {
            return self.abort().await;
        };
        let early_exit = timeout(CANCELLATION_WAIT, process.group.exited())
            .await
            .ok();
        let exit = self.stop_quickly().await;
        let crash = early_exit.filter(|exit| *exit != ProcessExit::Code(0));
        let crash = crash.or(exit.filter(|exit| exit.is_crash()));
        self.findings_with(crash.map(|exit| {
            format!("the server ended with {exit} after a call timed out and was cancelled")
        }))
    }

    /// Stops a server whose failure has been reported already.
    pub async fn abort(&self) -> Vec<Violation> {
        self.stop_quickly().await;
        self.findings_with(None)
    }

    fn findings_with(&self, crash: Option<String>) -> Vec<Violation> {
        let shared = self.shared();
        if let Some(mut message) = crash {
            let stderr = shared.stderr.lock().text();
            if !stderr.trim().is_empty() {
                message = format!("{message}; its stderr ends with:\n{}", stderr.trim_end());
            }
            shared.report(Violation::new(Rule::ServerCrash, message));
        }
        shared.state().findings.take()
    }

    fn exit(&self) -> Option<ProcessExit> {
        self.process.as_ref()?.group.exit()
    }

    async fn close_transport(&self, patience: Duration) {
        let _ = timeout(patience, self.transport.end_session()).await;
        self.transport.disconnect();
    }

    async fn stop_quickly(&self) -> Option<ProcessExit> {
        self.close_transport(ABORT_WAIT).await;
        if let Some(process) = &self.process
            && self.transport.disconnect_stops_server()
        {
            let _ = timeout(ABORT_WAIT, process.group.exited()).await;
        }
        self.stop(ABORT_WAIT).await
    }

    /// Returns how the process ended, unless the runner's own signal ended it.
    async fn stop(&self, patience: Duration) -> Option<ProcessExit> {
        let own_exit = self
            .exit()
            .filter(|_| self.transport.disconnect_stops_server());
        if let Some(process) = &self.process {
            process.group.stop(patience).await;
            let _ = timeout(STOP_WAIT, process.drained.cancelled()).await;
        }
        self.shared().end(CloseReason::ClosedByClient);
        own_exit.or_else(|| self.exit().filter(|exit| !exit.is_termination()))
    }

    /// A server may well finish a call that nobody waits for any more before it exits.
    fn has_work_left(&self) -> bool {
        self.shared()
            .state()
            .past
            .values()
            .any(|past| *past != FinishedRequest::Answered)
    }
}

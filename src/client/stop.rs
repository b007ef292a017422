//! This module stops a server in a chosen way, and reports how it ended.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::Session;
use crate::process::{ProcessExit, Signal};

/// The time to wait for the rest of a stopped server's output.
const DRAIN_WAIT: Duration = Duration::from_secs(2);

/// The way in which a server ended after it was told to stop.
pub struct StopReport {
    /// The exit status, or `None` if the server had to be killed.
    pub exit: Option<ProcessExit>,
    /// Whether any process of the server had to be killed.
    pub was_killed: bool,
    pub duration: Duration,
    pub limit: Duration,
}

impl Session {
    /// Sends `signal`, or else closes stdin, and waits for the server to exit. After `limit`, which
    /// defaults to the shutdown timeout, it is killed. Returns `None` if the client did not start it.
    pub async fn stop(
        &self,
        signal: Option<Signal>,
        limit: Option<Duration>,
    ) -> Option<StopReport> {
        let (transport, process) = (
            &self.connection.transport,
            self.connection.process.as_ref()?,
        );
        let (limit, started) = (limit.unwrap_or(self.shutdown.timeout), Instant::now());
        transport.stop_listening();
        match signal {
            Some(signal) => process.group.signal(signal),
            None => transport.disconnect(),
        }
        let exit = timeout(limit, process.group.exited()).await.ok();
        let duration = started.elapsed();
        let remaining = limit.saturating_sub(duration).max(DRAIN_WAIT);
        let was_killed = exit.is_none() || !process.group.empties_within(remaining).await;
        if was_killed {
            process.group.kill().await;
        }
        let _ = timeout(DRAIN_WAIT, process.drained.cancelled()).await;
        Some(StopReport {
            exit,
            was_killed,
            duration,
            limit,
        })
    }
}

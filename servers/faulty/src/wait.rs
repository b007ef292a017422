//! This module lets a call wait, and notices when the client cancels it.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::call::{Call, CallError, Output};
use crate::extended::history;
use crate::inject;
use crate::lifecycle::MAX_HANG;

pub const POLL_INTERVAL: Duration = Duration::from_millis(10);

impl Call {
    /// Waits until `ready` returns a value, the request is cancelled or the client disconnects.
    pub fn wait_for<T>(
        &self,
        output: &mut dyn Output,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Result<T, CallError> {
        let start = Instant::now();
        loop {
            if let Some(value) = ready() {
                return Ok(value);
            }
            self.check_cancellation(output)?;
            if start.elapsed() > MAX_HANG {
                return Err(CallError::NoReply);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(SeqCst)
    }

    /// Fails, and records why, if the client no longer wants a reply.
    pub fn check_cancellation(&self, output: &mut dyn Output) -> Result<(), CallError> {
        let options = &self.server.options;
        // Before 2026-07-28, the specification does not count a disconnect as a cancellation.
        let is_disconnected = (self.is_new() || !options.is_extended) && output.is_closed();
        if is_disconnected {
            let details = || json!({ "id": self.id, "reason": "disconnected" });
            self.server.log("cancelled", details);
            self.cancelled.store(true, SeqCst);
        } else if !self.is_cancelled() {
            return Ok(());
        }
        if let Some(tool) = self.tool().filter(|_| options.is_extended) {
            let by = if is_disconnected {
                "disconnect"
            } else {
                "notification"
            };
            if is_disconnected {
                for fault in options.faults_at(&["notifications/cancelled"]) {
                    inject::trigger(self.server, fault, output);
                }
            }
            history::record_cancellation(tool, &self.params["arguments"], by);
        }
        Err(CallError::NoReply)
    }

    pub fn sleep(&self, output: &mut dyn Output, time: Duration) -> Result<(), CallError> {
        let end = Instant::now() + time.min(MAX_HANG);
        let left = || end.saturating_duration_since(Instant::now());
        // Sleep for exactly the remaining time at the end, so that polling does not skew
        // benchmarks.
        self.wait_for(output, || {
            (left() < 2 * POLL_INTERVAL).then(|| thread::sleep(left()))
        })
    }

    pub fn hang(&self, output: &mut dyn Output) -> Result<(), CallError> {
        self.wait_for(output, || None)
    }
}

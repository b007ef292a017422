//! This module asks a server for its log messages, in the revisions in which the level is a setting
//! of the session.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use serde_json::json;
use tokio::sync::Mutex;

use super::{Call, Session};

const SET_LEVEL: &str = "logging/setLevel";

/// Who last set the log level of a session.
#[derive(Default)]
pub(super) struct LogLevel {
    /// Whether the server has been asked for every message, and for no other level since.
    is_debug: Mutex<bool>,
    /// Whether a step of the running case has set a level, which the client must not replace.
    is_set_by_step: AtomicBool,
}

impl Session {
    /// Asks for every log message, unless the running case has set a level itself.
    pub async fn request_logs(&self, timeout: Duration) {
        if !self.revision().has_handshake()
            || !self.offers("logging")
            || self.log_level.is_set_by_step.load(Ordering::Relaxed)
        {
            return;
        }
        let mut is_debug = self.log_level.is_debug.lock().await;
        if !*is_debug {
            let call = Call::plain(SET_LEVEL, json!({ "level": "debug" }), timeout);
            self.exchange(&call, None).await;
            *is_debug = true;
        }
    }

    /// Lets a new case ask for every log message, whatever level an earlier one has set.
    pub fn release_log_level(&self) {
        self.log_level
            .is_set_by_step
            .store(false, Ordering::Relaxed);
    }

    /// Notes a request with `method` that a step sends, in case it sets the level.
    pub(super) async fn track_log_level(&self, method: &str) {
        if method == SET_LEVEL {
            self.log_level.is_set_by_step.store(true, Ordering::Relaxed);
            *self.log_level.is_debug.lock().await = false;
        }
    }
}

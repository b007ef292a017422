//! Where a server is, and what this client offers it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, atomic::AtomicBool};
use std::time::Duration;

use serde_json::Value;

use super::{TrafficObserver, negotiate::Era};
use crate::{
    process::Program,
    protocol::{ProtocolChoice, rules::Violation},
};

/// With a program alone, stdio. With both, the program is started and then reached by HTTP.
#[derive(Clone)]
pub struct Endpoint {
    pub program: Option<Program>,
    pub http: Option<HttpTarget>,
    pub protocol: ProtocolChoice,
    pub startup_timeout: Duration,
    pub shutdown_timeout: Duration,
    /// The client's capabilities, sent as they are.
    pub capabilities: Value,
    /// Absolute paths.
    pub roots: Vec<PathBuf>,
    pub era: ServerHistory,
    pub observer: Option<TrafficObserver>,
}

#[derive(Clone, Debug)]
pub struct HttpTarget {
    pub url: String,
    pub headers: Vec<(String, String)>,
}

/// What earlier processes of a server showed, so that later ones need not wait to show it again.
/// Clones share it.
#[derive(Clone, Debug, Default)]
pub struct ServerHistory(pub Arc<ServerTraits>);

#[derive(Debug, Default)]
pub struct ServerTraits {
    pub era: OnceLock<Era>,
    /// Held by the one connection that finds out why `server/discover` has no answer yet.
    pub probing: tokio::sync::Mutex<()>,
    /// A process was still running after the shutdown timeout.
    pub does_not_exit: AtomicBool,
}

impl ServerHistory {
    pub fn get(&self) -> Option<Era> {
        self.0.era.get().copied()
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ConnectError {
    pub message: String,
    pub stderr: String,
    pub violations: Vec<Violation>,
}

impl From<String> for ConnectError {
    fn from(message: String) -> Self {
        Self {
            message,
            stderr: String::new(),
            violations: Vec::new(),
        }
    }
}

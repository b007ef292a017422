//! Where a server is, and what this client offers it.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::{history::ServerHistory, traffic::TrafficObserver};
use crate::{process::Program, protocol::ProtocolChoice};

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

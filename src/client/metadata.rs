//! The client describes itself in the params of `initialize`, or in the `_meta` of each request.

use serde_json::{Map, Value, json};

use crate::protocol::Revision;

pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

pub fn initialize_params(version: &str, capabilities: &Value) -> Value {
    json!({ "protocolVersion": version, "capabilities": capabilities, "clientInfo": client_info() })
}

fn client_info() -> Value {
    json!({ "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") })
}

/// Returns the `_meta` that every request carries in revisions without a handshake.
pub fn request_meta(revision: Revision, capabilities: &Value) -> Map<String, Value> {
    let entries = [
        (VERSION_KEY, revision.as_str().into()),
        ("io.modelcontextprotocol/clientInfo", client_info()),
        (CAPABILITIES_KEY, capabilities.clone()),
    ];
    entries
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

//! This module sends requests with a protocol version that the caller chooses, such as an unknown
//! one.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::{
    CallError, ConnectError, Endpoint, Session,
    call::CallResult,
    connection::Connection,
    error::{Timeout, TimeoutHint},
    metadata,
};

/// Opens a connection for a single `initialize` with `version`, and returns its outcome.
pub async fn initialize_with(
    endpoint: &Endpoint,
    version: &str,
) -> Result<CallResult, ConnectError> {
    let connection = Connection::open(endpoint, Instant::now() + endpoint.startup_timeout).await?;
    let params = metadata::initialize_params(version, &connection.shared().features.capabilities);
    let outcome = request(&connection, "initialize", params, endpoint.startup_timeout).await;
    connection.abort().await;
    Ok(outcome)
}

impl Session {
    /// Sends a request that names `version` in its `_meta`, as in revisions without a handshake.
    pub async fn request_with(&self, version: &str, method: &str, limit: Duration) -> CallResult {
        let mut meta = metadata::request_meta(
            self.revision(),
            &self.connection.shared().features.capabilities,
        );
        meta[metadata::VERSION_KEY] = version.into();
        request(&self.connection, method, json!({ "_meta": meta }), limit).await
    }
}

async fn request(
    connection: &Connection,
    method: &str,
    params: Value,
    limit: Duration,
) -> CallResult {
    let mut pending = connection.request(method, params, &Arc::default());
    let outcome = timeout(limit, pending.outcome()).await;
    outcome.unwrap_or(Err(CallError::TimedOut(Timeout {
        method: None,
        limit,
        hint: TimeoutHint::None,
    })))
}

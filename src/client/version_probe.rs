//! Requests in a protocol version that the server cannot know.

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

/// Opens a connection just for one `initialize`, and gives what came of that.
pub async fn initialize_with(
    endpoint: &Endpoint,
    version: &str,
) -> Result<CallResult, ConnectError> {
    let link = Connection::open(endpoint, Instant::now() + endpoint.startup_timeout).await?;
    let params = metadata::initialize_params(version, &link.shared().offer.capabilities);
    let outcome = request(&link, "initialize", params, endpoint.startup_timeout).await;
    link.abort().await;
    Ok(outcome)
}

impl Session {
    /// For revisions without a handshake, where every request names its own.
    pub async fn request_with(&self, version: &str, method: &str, limit: Duration) -> CallResult {
        let mut meta =
            metadata::request_meta(self.revision(), &self.link.shared().offer.capabilities);
        meta[metadata::VERSION_KEY] = version.into();
        request(&self.link, method, json!({ "_meta": meta }), limit).await
    }
}

async fn request(link: &Connection, method: &str, params: Value, limit: Duration) -> CallResult {
    let mut pending = link.request(method, params, &Arc::default());
    let outcome = timeout(limit, pending.outcome()).await;
    outcome.unwrap_or(Err(CallError::TimedOut(Timeout {
        method: None,
        limit,
        hint: TimeoutHint::None,
    })))
}

//! Requests in a protocol version that the server cannot know.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::{
    CallError, ConnectError, Endpoint, Session, call::CallResult, connection::Connection, handshake,
};

/// Opens a connection just for one `initialize`, and gives what came of that.
pub async fn initialize_with(
    endpoint: &Endpoint,
    version: &str,
) -> Result<CallResult, ConnectError> {
    let link = Connection::open(endpoint, Instant::now() + endpoint.startup_timeout).await?;
    let params = handshake::initialize_params(version, &link.shared().offer.capabilities);
    let outcome = request(&link, "initialize", params, endpoint.startup_timeout).await;
    link.abort().await;
    Ok(outcome)
}

impl Session {
    /// For revisions without a handshake, where every request names its own.
    pub async fn request_with(&self, version: &str, method: &str, limit: Duration) -> CallResult {
        let mut meta =
            handshake::request_meta(self.revision(), &self.link.shared().offer.capabilities);
        meta[handshake::VERSION_KEY] = version.into();
        request(&self.link, method, json!({ "_meta": meta }), limit).await
    }
}

async fn request(link: &Connection, method: &str, params: Value, limit: Duration) -> CallResult {
    let mut pending = link.request(method, params, &Arc::default());
    let outcome = timeout(limit, pending.outcome()).await;
    let limit = humantime::format_duration(limit);
    outcome.unwrap_or_else(|_| {
        Err(CallError::TimedOut(format!(
            "no answer came within {limit}"
        )))
    })
}

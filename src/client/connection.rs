//! A connection that carries raw messages, before a handshake or after it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use rmcp::model::{CancelledNotificationMethod, ConstString};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use super::{
    CallError, ConnectError, Direction, Endpoint,
    call::CallResult,
    call_record::CallRecord,
    error::{CloseReason, ConnectErrorKind},
    features::ClientFeatures,
    state::{ConnectionState, PendingRequest},
    transport::{
        OutgoingRequest, Transport,
        open::{ServerProcess, open},
    },
};
use crate::protocol::Revision;

const CANCEL_WAIT: Duration = Duration::from_secs(1);

/// Dropping it kills the server's process group.
pub struct Connection {
    shared: Arc<ConnectionState>,
    pub transport: Box<dyn Transport>,
    pub process: Option<ServerProcess>,
    next_id: AtomicI64,
}

impl Connection {
    /// Starts the server, if it is ours to start, and waits until it can be reached.
    pub async fn open(endpoint: &Endpoint, deadline: Instant) -> Result<Self, ConnectError> {
        let offer = ClientFeatures::new(&endpoint.capabilities, &endpoint.roots);
        let shared = ConnectionState::new(offer, endpoint.observer.clone());
        let (transport, process) = open(endpoint, &shared).await.map_err(ConnectError::new)?;
        let link = Self {
            shared,
            transport,
            process,
            next_id: AtomicI64::new(1),
        };
        if link.process.is_some()
            && let Err(kind) = link
                .transport
                .wait_until_ready(deadline, endpoint.startup_timeout)
                .await
        {
            return Err(link.fail(kind).await);
        }
        Ok(link)
    }

    pub fn shared(&self) -> &ConnectionState {
        &self.shared
    }

    /// Sends a request just as it is given.
    pub fn request(
        &self,
        method: &str,
        params: Value,
        record: &Arc<CallRecord>,
    ) -> RequestHandle<'_> {
        self.request_by_id(method, |_| params, record)
    }

    /// Sends a request whose params depend on its id.
    pub fn request_by_id(
        &self,
        method: &str,
        params: impl FnOnce(i64) -> Value,
        record: &Arc<CallRecord>,
    ) -> RequestHandle<'_> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (settled, outcome) = oneshot::channel();
        let waiting = PendingRequest::new(method, Arc::clone(record), |outcome| {
            drop(settled.send(outcome))
        });
        let mut request = json!({ "jsonrpc": "2.0", "id": id, "method": method });
        request["params"] = params(id);
        let abandoned = waiting.given_up.clone();
        if let Some(text) = self.shared.expect(id, &request, waiting) {
            self.transport.send_request(OutgoingRequest {
                id,
                message: &request,
                text,
                abandoned,
            });
        }
        RequestHandle {
            link: self,
            id,
            outcome,
        }
    }

    /// Sends a notification, and returns once no later message can overtake it.
    pub async fn notify(&self, notification: &Value) -> Result<(), CallError> {
        let text = self
            .shared
            .log(Direction::Sent, notification.to_string())
            .text;
        self.transport.send_notification(text).await
    }

    /// Stops the server, and explains why no session came of it.
    pub async fn fail(&self, kind: ConnectErrorKind) -> ConnectError {
        let violations = self.abort().await;
        ConnectError {
            stderr: self.shared.stderr.lock().text(),
            violations,
            ..ConnectError::new(kind)
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.transport.disconnect();
    }
}

/// A request that waits for its reply. Dropping it gives up on the reply.
pub struct RequestHandle<'a> {
    link: &'a Connection,
    pub id: i64,
    outcome: oneshot::Receiver<CallResult>,
}

impl RequestHandle<'_> {
    /// Waits for the reply. Dropping the future loses nothing.
    pub async fn outcome(&mut self) -> CallResult {
        let closed = |_| Err(CallError::Crashed(CloseReason::ClosedByClient));
        (&mut self.outcome).await.unwrap_or_else(closed)
    }

    /// Gives up on the reply, and returns once the server has been told.
    pub async fn cancel(self, reason: &str) {
        let Self { link, id, .. } = self;
        link.shared.give_up(id);
        // Over HTTP and without a handshake, closing the response is the cancellation.
        let revision = link.shared.state().revision;
        if revision.is_none_or(Revision::has_handshake)
            || !link.transport.has_response_per_request()
        {
            let notification = json!({
                "jsonrpc": "2.0",
                "method": CancelledNotificationMethod::VALUE,
                "params": { "requestId": id, "reason": reason },
            });
            // The request has failed already, whatever becomes of this.
            let _ = timeout(CANCEL_WAIT, link.notify(&notification)).await;
        }
    }
}

impl Drop for RequestHandle<'_> {
    fn drop(&mut self) {
        self.link.shared.give_up(self.id);
    }
}

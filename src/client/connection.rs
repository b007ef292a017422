//! A connection that carries raw messages, before a handshake or after it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use rmcp::model::{CancelledNotificationMethod, ConstString};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    CallError, ConnectError, Direction, Endpoint,
    call::CallResult,
    call_record::CallRecord,
    features::ClientFeatures,
    state::{ConnectionState, PendingRequest},
    transport::{http::HttpTransport, stdin::StdinWriter, stdio},
};
use crate::{process::ProcessGroup, protocol::Revision};

const CANCEL_WAIT: Duration = Duration::from_secs(1);

/// Dropping it kills the server's process group.
pub struct Connection {
    pub wire: MessageSender,
    pub process: Option<ServerProcess>,
    next_id: AtomicI64,
}

pub struct ServerProcess {
    pub group: ProcessGroup,
    /// Fires when all its output has been read.
    pub drained: CancellationToken,
}

/// The sending half of a link. It keeps no process alive.
#[derive(Clone)]
pub struct MessageSender {
    pub shared: Arc<ConnectionState>,
    pub transport: Transport,
}

#[derive(Clone)]
pub enum Transport {
    Stdio(StdinWriter),
    Http(Arc<HttpTransport>),
}

impl Connection {
    /// Starts the server, if it is ours to start, and waits until it can be reached.
    pub async fn open(endpoint: &Endpoint, deadline: Instant) -> Result<Self, ConnectError> {
        let offer = ClientFeatures::new(&endpoint.capabilities, &endpoint.roots);
        let shared = ConnectionState::new(offer, endpoint.observer.clone());
        let is_ours = endpoint.program.is_some();
        let http = endpoint
            .http
            .as_ref()
            .map(|target| HttpTransport::new(target, &shared, is_ours));
        let http = http.transpose()?;
        let Some(program) = &endpoint.program else {
            let http = http.ok_or_else(|| "the server has no command and no URL".to_owned())?;
            return Ok(Self::new(shared, Transport::Http(http), None));
        };
        if let Some(http) = &http {
            http.ensure_vacant().await?;
        }
        let (group, pipes) = ProcessGroup::spawn(program).map_err(|error| error.to_string())?;
        let Some(http) = http else {
            let (stdin, reading) = stdio::attach(&shared, pipes, group.exited());
            let process = ServerProcess::new(group, reading);
            return Ok(Self::new(shared, Transport::Stdio(stdin), Some(process)));
        };
        let reading = stdio::read_logs(Arc::clone(&shared), pipes, group.exited());
        let process = ServerProcess::new(group, reading);
        let link = Self::new(shared, Transport::Http(Arc::clone(&http)), Some(process));
        match http.await_port(deadline, endpoint.startup_timeout).await {
            Ok(()) => Ok(link),
            Err(message) => Err(link.fail(message).await),
        }
    }

    fn new(
        shared: Arc<ConnectionState>,
        transport: Transport,
        process: Option<ServerProcess>,
    ) -> Self {
        Self {
            wire: MessageSender { shared, transport },
            process,
            next_id: AtomicI64::new(1),
        }
    }

    pub fn shared(&self) -> &ConnectionState {
        &self.wire.shared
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
        self.wire.request(id, &request, waiting);
        RequestHandle {
            wire: &self.wire,
            id,
            outcome,
        }
    }

    /// Stops the server, and explains why no session came of it.
    pub async fn fail(&self, message: String) -> ConnectError {
        let violations = self.abort().await;
        ConnectError {
            message,
            stderr: self.shared().stderr.lock().text(),
            violations,
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.wire.disconnect();
    }
}

impl ServerProcess {
    fn new(group: ProcessGroup, reading: impl Future<Output = ()> + Send + 'static) -> Self {
        let drained = CancellationToken::new();
        let guard = drained.clone().drop_guard();
        tokio::spawn(async move {
            reading.await;
            drop(guard);
        });
        Self { group, drained }
    }
}

impl MessageSender {
    pub fn request(&self, id: i64, request: &Value, waiting: PendingRequest) {
        let given_up = waiting.given_up.clone();
        let Some(text) = self.shared.expect(id, request, waiting) else {
            return;
        };
        match &self.transport {
            Transport::Stdio(stdin) => stdin.send(text, Some(id)),
            Transport::Http(http) => http.request(id, request, text, given_up),
        }
    }

    /// Returns once no later message can overtake it.
    pub async fn notify(&self, notification: &Value) -> Result<(), CallError> {
        let line = self
            .shared
            .observe(Direction::Sent, notification.to_string());
        match &self.transport {
            Transport::Stdio(stdin) => stdin.send(line.text, None),
            Transport::Http(http) => http.deliver(line.text).await?,
        }
        Ok(())
    }

    pub fn disconnect(&self) {
        match &self.transport {
            Transport::Stdio(stdin) => stdin.close(),
            Transport::Http(http) => http.disconnect(),
        }
    }
}

/// A request that waits for its reply. Dropping it gives up on the reply.
pub struct RequestHandle<'a> {
    wire: &'a MessageSender,
    pub id: i64,
    outcome: oneshot::Receiver<CallResult>,
}

impl RequestHandle<'_> {
    /// Waits for the reply. Dropping the future loses nothing.
    pub async fn outcome(&mut self) -> CallResult {
        let closed = |_| Err(CallError::Crashed("the connection was closed".to_owned()));
        (&mut self.outcome).await.unwrap_or_else(closed)
    }

    /// Gives up on the reply, and returns once the server has been told.
    pub async fn cancel(self, reason: &str) {
        let Self { wire, id, .. } = self;
        wire.shared.give_up(id);
        // Over HTTP and without a handshake, closing the response is the cancellation.
        let revision = wire.shared.state().revision;
        if revision.is_none_or(Revision::has_handshake)
            || matches!(wire.transport, Transport::Stdio(_))
        {
            let notification = json!({
                "jsonrpc": "2.0",
                "method": CancelledNotificationMethod::VALUE,
                "params": { "requestId": id, "reason": reason },
            });
            // The request has failed already, whatever becomes of this.
            let _ = timeout(CANCEL_WAIT, wire.notify(&notification)).await;
        }
    }
}

impl Drop for RequestHandle<'_> {
    fn drop(&mut self) {
        self.wire.shared.give_up(self.id);
    }
}

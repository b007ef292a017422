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
    ConnectError, Direction, Endpoint, Fault,
    call::Outcome,
    call_record::Record,
    features::Offer,
    state::{Board, Waiting},
    transport::{http::Http, stdin::Stdin, stdio},
};
use crate::{process::Group, protocol::Revision};

const CANCEL_WAIT: Duration = Duration::from_secs(1);

/// Dropping it kills the server's process group.
pub struct Link {
    pub wire: Wire,
    pub process: Option<Process>,
    next_id: AtomicI64,
}

pub struct Process {
    pub group: Group,
    /// Fires when all its output has been read.
    pub drained: CancellationToken,
}

/// The sending half of a link. It keeps no process alive.
#[derive(Clone)]
pub struct Wire {
    pub board: Arc<Board>,
    pub carrier: Carrier,
}

#[derive(Clone)]
pub enum Carrier {
    Stdio(Stdin),
    Http(Arc<Http>),
}

impl Link {
    /// Starts the server, if it is ours to start, and waits until it can be reached.
    pub async fn open(endpoint: &Endpoint, deadline: Instant) -> Result<Self, ConnectError> {
        let offer = Offer::new(&endpoint.capabilities, &endpoint.roots);
        let board = Board::new(offer, endpoint.observer.clone());
        let is_ours = endpoint.program.is_some();
        let http = endpoint
            .http
            .as_ref()
            .map(|target| Http::new(target, &board, is_ours));
        let http = http.transpose()?;
        let Some(program) = &endpoint.program else {
            let http = http.ok_or_else(|| "the server has no command and no URL".to_owned())?;
            return Ok(Self::new(board, Carrier::Http(http), None));
        };
        if let Some(http) = &http {
            http.ensure_vacant().await?;
        }
        let (group, pipes) = Group::spawn(program).map_err(|error| error.to_string())?;
        let Some(http) = http else {
            let (stdin, reading) = stdio::attach(&board, pipes, group.exited());
            let process = Process::new(group, reading);
            return Ok(Self::new(board, Carrier::Stdio(stdin), Some(process)));
        };
        let reading = stdio::read_logs(Arc::clone(&board), pipes, group.exited());
        let process = Process::new(group, reading);
        let link = Self::new(board, Carrier::Http(Arc::clone(&http)), Some(process));
        match http.await_port(deadline, endpoint.startup_timeout).await {
            Ok(()) => Ok(link),
            Err(message) => Err(link.fail(message).await),
        }
    }

    fn new(board: Arc<Board>, carrier: Carrier, process: Option<Process>) -> Self {
        Self {
            wire: Wire { board, carrier },
            process,
            next_id: AtomicI64::new(1),
        }
    }

    pub fn board(&self) -> &Board {
        &self.wire.board
    }

    /// Sends a request just as it is given.
    pub fn request(&self, method: &str, params: Value, record: &Arc<Record>) -> Pending<'_> {
        self.request_by_id(method, |_| params, record)
    }

    /// Sends a request whose params depend on its id.
    pub fn request_by_id(
        &self,
        method: &str,
        params: impl FnOnce(i64) -> Value,
        record: &Arc<Record>,
    ) -> Pending<'_> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (settled, outcome) = oneshot::channel();
        let waiting = Waiting::new(method, Arc::clone(record), |outcome| {
            drop(settled.send(outcome))
        });
        let mut request = json!({ "jsonrpc": "2.0", "id": id, "method": method });
        request["params"] = params(id);
        self.wire.request(id, &request, waiting);
        Pending {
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
            stderr: self.board().stderr.lock().text(),
            violations,
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.wire.hang_up();
    }
}

impl Process {
    fn new(group: Group, reading: impl Future<Output = ()> + Send + 'static) -> Self {
        let drained = CancellationToken::new();
        let guard = drained.clone().drop_guard();
        tokio::spawn(async move {
            reading.await;
            drop(guard);
        });
        Self { group, drained }
    }
}

impl Wire {
    pub fn request(&self, id: i64, request: &Value, waiting: Waiting) {
        let given_up = waiting.given_up.clone();
        let Some(text) = self.board.expect(id, request, waiting) else {
            return;
        };
        match &self.carrier {
            Carrier::Stdio(stdin) => stdin.send(text, Some(id)),
            Carrier::Http(http) => http.request(id, request, text, given_up),
        }
    }

    /// Returns once no later message can overtake it.
    pub async fn notify(&self, notification: &Value) -> Result<(), Fault> {
        let line = self
            .board
            .observe(Direction::Sent, notification.to_string());
        match &self.carrier {
            Carrier::Stdio(stdin) => stdin.send(line.text, None),
            Carrier::Http(http) => http.deliver(line.text).await?,
        }
        Ok(())
    }

    pub fn hang_up(&self) {
        match &self.carrier {
            Carrier::Stdio(stdin) => stdin.close(),
            Carrier::Http(http) => http.hang_up(),
        }
    }
}

/// A request that waits for its reply. Dropping it gives up on the reply.
pub struct Pending<'a> {
    wire: &'a Wire,
    pub id: i64,
    outcome: oneshot::Receiver<Outcome>,
}

impl Pending<'_> {
    /// Waits for the reply. Dropping the future loses nothing.
    pub async fn outcome(&mut self) -> Outcome {
        let closed = |_| Err(Fault::Crashed("the connection was closed".to_owned()));
        (&mut self.outcome).await.unwrap_or_else(closed)
    }

    /// Gives up on the reply, and returns once the server has been told.
    pub async fn cancel(self, reason: &str) {
        let Self { wire, id, .. } = self;
        wire.board.give_up(id);
        // Over HTTP and without a handshake, closing the response is the cancellation.
        let revision = wire.board.state().revision;
        if revision.is_none_or(Revision::has_handshake) || matches!(wire.carrier, Carrier::Stdio(_))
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

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.wire.board.give_up(self.id);
    }
}

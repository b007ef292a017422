//! A session is a connection that has completed its handshake and accepts calls.

use std::sync::{Arc, atomic::AtomicBool};

use serde_json::{Value, json};
use tokio::sync::{OnceCell, RwLock};

use super::{
    Call, CallError, CallReport, ConnectError, Endpoint, Overlap,
    active_call::{ActiveCall, SessionHandle},
    call::CallResult,
    connection::Connection,
    handshake::ServerDescription,
    history::DiscoverSupport,
    in_flight::InFlight,
    negotiate,
    shutdown::ShutdownTimeouts,
};
use crate::protocol::{ListKind, Revision, rules::Violation};

/// A session with one server, on which calls may overlap. Dropping it kills the server's process
/// group.
pub struct Session {
    pub(super) connection: Connection,
    in_flight: Arc<InFlight>,
    has_timed_out: AtomicBool,
    description: ServerDescription,
    era: Option<DiscoverSupport>,
    shutdown: ShutdownTimeouts,
    /// The lock that a call with answers holds exclusively, because a request from the server does
    /// not say which call it is for.
    input_lock: RwLock<()>,
    logging: OnceCell<()>,
}

impl Session {
    pub async fn connect(endpoint: &Endpoint) -> Result<Self, ConnectError> {
        let (connection, description) = negotiate::connect(endpoint).await?;
        let in_flight = connection
            .transport
            .external_address()
            .map_or_else(Arc::default, InFlight::for_address);
        Ok(Self {
            connection,
            in_flight,
            has_timed_out: AtomicBool::new(false),
            description,
            era: endpoint.history.get(),
            shutdown: ShutdownTimeouts::new(endpoint),
            input_lock: RwLock::default(),
            logging: OnceCell::new(),
        })
    }

    pub fn revision(&self) -> Revision {
        self.description.revision
    }

    /// Returns the result of `initialize` or `server/discover`, as it was sent.
    pub fn handshake_result(&self) -> &Value {
        &self.description.result
    }

    /// Returns whether the server declared `capability`.
    pub fn offers(&self, capability: &str) -> bool {
        !matches!(
            self.handshake_result()["capabilities"][capability],
            Value::Null | Value::Bool(false)
        )
    }

    pub fn died_on_discover(&self) -> bool {
        self.era == Some(DiscoverSupport::DiesOnDiscover)
    }

    /// Returns whether `initialize` was used because `server/discover` got no reply.
    pub fn ignored_discover(&self) -> bool {
        self.era == Some(DiscoverSupport::IgnoresDiscover)
    }

    /// Returns whether the tools may have changed since they were last listed.
    pub fn tools_changed(&self) -> bool {
        self.connection.shared().state().tools_changed
    }

    pub fn has_ended(&self) -> bool {
        self.connection.shared().ended.is_cancelled()
    }

    pub fn stderr_tail(&self) -> String {
        self.connection.shared().stderr.lock().text()
    }

    /// Removes and returns the violations that belong to no call.
    pub fn take_violations(&self) -> Vec<Violation> {
        self.connection.shared().state().violations.take()
    }

    /// Stops the server gracefully, and returns the violations that belong to no call.
    pub async fn close(&self) -> Vec<Violation> {
        self.connection.close(&self.shutdown).await
    }

    /// Closes the session after a call timed out. It does not report `no-exit`, but does report a
    /// subsequent crash.
    pub async fn close_after_timeout(&self) -> Vec<Violation> {
        self.connection.close_after_timeout().await
    }

    /// Closes the session after a crash that was attributed to a case. It reports neither
    /// `server-crash` nor `no-exit`.
    pub async fn abort(&self) -> Vec<Violation> {
        self.connection.abort().await
    }

    pub async fn call(&self, call: Call) -> CallReport {
        self.prepare(&call).await;
        let has_answers = call.answers.elicitation.is_some() || call.answers.sampling.is_some();
        let _input_guard = if has_answers && self.revision().has_handshake() {
            (Some(self.input_lock.write().await), None)
        } else {
            (None, Some(self.input_lock.read().await))
        };
        let send_requests = async |active_call: &ActiveCall| {
            active_call
                .send_with_input_rounds(&call.method, &call.params)
                .await
        };
        let exchange = self.exchange(&call, send_requests).await;
        if call.method == "tools/call" && self.changes_tools_silently() {
            self.connection.shared().state().tools_changed = true;
        }
        exchange
    }

    /// Makes a call's requests. A call that was late while it overlapped with others is repeated
    /// alone if that is safe, since only then does its timeout measure the call itself.
    pub async fn exchange(
        &self,
        call: &Call,
        requests: impl AsyncFn(&ActiveCall) -> CallResult,
    ) -> CallReport {
        let context = SessionHandle {
            connection: &self.connection,
            revision: self.revision(),
            in_flight: &self.in_flight,
            has_timed_out: &self.has_timed_out,
        };
        let (mut overlap, mut delay) = (call.overlap, None);
        loop {
            let active_call = ActiveCall::begin(context, call, overlap).await;
            let outcome = requests(&active_call).await;
            if overlap == call.overlap {
                delay = active_call.unexplained_delay(&call.method);
            }
            let mut exchange = active_call.finish(&call.method, outcome);
            match exchange.outcome {
                Err(CallError::Late(_)) if call.is_repeatable => overlap = Overlap::Never,
                Ok(_) if overlap != call.overlap => {
                    self.in_flight.mark_serial();
                    exchange.violations.extend(delay);
                    return exchange;
                }
                _ => return exchange,
            }
        }
    }

    /// Returns whether any call may change the tools unnoticed. Under 2026-07-28, only subscribers
    /// are notified.
    fn changes_tools_silently(&self) -> bool {
        let may_change = self.handshake_result()["capabilities"]["tools"]["listChanged"] == true;
        may_change && !self.revision().has_handshake()
    }

    /// Makes the requests that a call depends on. Their errors are ignored, since the call then
    /// fails with its own.
    pub async fn prepare(&self, call: &Call) {
        if call.listen && self.revision().has_handshake() && self.offers("logging") {
            let ask_for_logs = async || {
                let level = Call::plain(
                    "logging/setLevel",
                    json!({ "level": "debug" }),
                    call.timeout,
                );
                self.exchange(&level, async |active_call| {
                    active_call
                        .send_with_input_rounds(&level.method, &level.params)
                        .await
                })
                .await;
            };
            self.logging.get_or_init(ask_for_logs).await;
        }
        if call.method == "tools/call"
            && !self.revision().has_handshake()
            && self.connection.transport.needs_tool_list()
        {
            Box::pin(self.list(ListKind::Tools, call.timeout)).await;
        }
    }
}

//! A connection that is ready for calls.

use std::sync::{Arc, atomic::AtomicBool};

use serde_json::{Value, json};
use tokio::sync::{OnceCell, RwLock};

use super::{
    Call, CallError, ConnectError, Endpoint, Exchange, Overlap,
    active_call::{ActiveCall, CallContext},
    call::CallResult,
    connection::Connection,
    handshake::ServerDescription,
    history::Era,
    in_flight::InFlight,
    negotiate,
    shutdown::ShutdownTimeouts,
};
use crate::protocol::{ListKind, Revision, rules::Violation};

/// Calls may overlap. Dropping it kills the server's process group.
pub struct Session {
    pub(super) link: Connection,
    in_flight: Arc<InFlight>,
    has_timed_out: AtomicBool,
    greeting: ServerDescription,
    era: Option<Era>,
    shutdown: ShutdownTimeouts,
    /// A server's request does not say which call it is for, so a call with answers takes this whole.
    floor: RwLock<()>,
    logging: OnceCell<()>,
}

impl Session {
    pub async fn connect(endpoint: &Endpoint) -> Result<Self, ConnectError> {
        let (link, greeting) = negotiate::connect(endpoint).await?;
        let in_flight = link
            .transport
            .external_address()
            .map_or_else(Arc::default, InFlight::at_url);
        Ok(Self {
            link,
            in_flight,
            has_timed_out: AtomicBool::new(false),
            greeting,
            era: endpoint.era.get(),
            shutdown: ShutdownTimeouts::of(endpoint),
            floor: RwLock::default(),
            logging: OnceCell::new(),
        })
    }

    pub fn revision(&self) -> Revision {
        self.greeting.revision
    }

    /// The result of `initialize` or `server/discover`, as it was sent.
    pub fn greeting(&self) -> &Value {
        &self.greeting.result
    }

    pub fn offers(&self, capability: &str) -> bool {
        !matches!(
            self.greeting()["capabilities"][capability],
            Value::Null | Value::Bool(false)
        )
    }

    pub fn died_on_discover(&self) -> bool {
        self.era == Some(Era::DiesOnDiscover)
    }

    /// Whether the handshake was chosen because `server/discover` got no answer.
    pub fn ignored_discover(&self) -> bool {
        self.era == Some(Era::IgnoresDiscover)
    }

    /// Whether the tools may have changed since they were last listed.
    pub fn tools_changed(&self) -> bool {
        self.link.shared().state().tools_changed
    }

    pub fn has_ended(&self) -> bool {
        self.link.shared().ended.is_cancelled()
    }

    pub fn stderr_tail(&self) -> String {
        self.link.shared().stderr.lock().text()
    }

    /// The violations so far that belong to no call.
    pub fn take_findings(&self) -> Vec<Violation> {
        self.link.shared().state().findings.take()
    }

    /// Stops the server in good order, and gives the violations that belong to no call.
    pub async fn close(&self) -> Vec<Violation> {
        self.link.close(&self.shutdown).await
    }

    /// The same after a call timed out: no `no-exit`, but a crash that follows is reported.
    pub async fn close_after_timeout(&self) -> Vec<Violation> {
        self.link.close_after_timeout().await
    }

    /// The same after a crash that a case was blamed for: no `server-crash`, no `no-exit`.
    pub async fn abort(&self) -> Vec<Violation> {
        self.link.abort().await
    }

    pub async fn call(&self, call: Call) -> Exchange {
        self.prepare(&call).await;
        let has_answers = call.answers.elicitation.is_some() || call.answers.sampling.is_some();
        let _floor = if has_answers && self.revision().has_handshake() {
            (Some(self.floor.write().await), None)
        } else {
            (None, Some(self.floor.read().await))
        };
        let converse =
            async |underway: &ActiveCall| underway.converse(&call.method, &call.params).await;
        let exchange = self.exchange(&call, converse).await;
        if call.method == "tools/call" && self.changes_tools_silently() {
            self.link.shared().state().tools_changed = true;
        }
        exchange
    }

    /// Makes a call's requests. One that was late among other calls is repeated alone, if that is
    /// safe, since only then does its timeout measure the call itself.
    pub async fn exchange(
        &self,
        call: &Call,
        requests: impl AsyncFn(&ActiveCall) -> CallResult,
    ) -> Exchange {
        let context = CallContext {
            link: &self.link,
            revision: self.revision(),
            in_flight: &self.in_flight,
            has_timed_out: &self.has_timed_out,
        };
        let (mut overlap, mut delay) = (call.overlap, None);
        loop {
            let underway = ActiveCall::begin(context, call, overlap).await;
            let outcome = requests(&underway).await;
            if overlap == call.overlap {
                delay = underway.unexplained_delay(&call.method);
            }
            let mut exchange = underway.finish(&call.method, outcome);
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

    /// Under 2026-07-28 only subscribers hear of a change, so any call may have made one.
    fn changes_tools_silently(&self) -> bool {
        let may_change = self.greeting()["capabilities"]["tools"]["listChanged"] == true;
        may_change && !self.revision().has_handshake()
    }

    /// Makes the requests that a call depends on. If they fail, so will the call, and say why.
    pub async fn prepare(&self, call: &Call) {
        if call.listen && self.revision().has_handshake() && self.offers("logging") {
            let ask_for_logs = async || {
                let level = Call::plain(
                    "logging/setLevel",
                    json!({ "level": "debug" }),
                    call.timeout,
                );
                self.exchange(&level, async |underway| {
                    underway.converse(&level.method, &level.params).await
                })
                .await;
            };
            self.logging.get_or_init(ask_for_logs).await;
        }
        if call.method == "tools/call"
            && !self.revision().has_handshake()
            && self.link.transport.needs_tool_list()
        {
            Box::pin(self.list(ListKind::Tools, call.timeout)).await;
        }
    }
}

//! The state of one connection: the requests that wait, what was found, and how it ended.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{
    CallError, Direction, TrafficLine, TrafficObserver,
    call::CallResult,
    call_record::CallRecord,
    error::{CloseReason, TimeoutHint},
    features::ClientFeatures,
    traffic::{LoggedLine, TrafficLog},
};
use crate::{
    process::LogTail,
    protocol::{
        Reply, Revision, is_task_handle,
        rules::{Violation, ViolationSet, progress::Progress},
    },
};

pub struct ConnectionState {
    pub offer: ClientFeatures,
    pub stderr: Mutex<LogTail>,
    pub traffic: TrafficLog,
    /// Fires when the connection ends, for whatever reason.
    pub ended: CancellationToken,
    observer: Option<TrafficObserver>,
    state: Mutex<SharedState>,
}

#[derive(Default)]
pub struct SharedState {
    pub waiting: BTreeMap<i64, PendingRequest>,
    pub past: HashMap<i64, FinishedRequest>,
    /// The latest request for each progress token that a step chose itself, by the token's JSON.
    /// Every other token is its request's id.
    pub own_tokens: HashMap<String, i64>,
    /// `None` until the two sides have agreed.
    pub revision: Option<Revision>,
    /// Violations of the whole server.
    pub findings: ViolationSet,
    pub tools_changed: bool,
    /// The size of a line on stdout whose end has not come yet.
    pub unfinished_line: usize,
    /// The bytes that the server has logged since its last message.
    pub logged_since_message: usize,
    pub ending: Option<CloseReason>,
}

pub struct PendingRequest {
    pub method: String,
    pub record: Arc<CallRecord>,
    pub progress: Progress,
    pub departure: SendState,
    pub given_up: CancellationToken,
    pub sent: Instant,
    /// When the reply was read, which is before it was parsed.
    pub answered: Option<Instant>,
    on_outcome: Box<dyn FnOnce(CallResult) + Send>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendState {
    Queued,
    Begun,
    Complete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FinishedRequest {
    Answered,
    /// The answer was a task handle, and progress goes on until the task ends.
    BecameTask,
    /// Progress and a late reply are still no fault of the server's.
    GivenUp,
}

impl PendingRequest {
    pub fn new(
        method: &str,
        record: Arc<CallRecord>,
        on_outcome: impl FnOnce(CallResult) + Send + 'static,
    ) -> Self {
        Self {
            method: method.to_owned(),
            record,
            progress: Progress::default(),
            departure: SendState::Queued,
            given_up: CancellationToken::new(),
            sent: Instant::now(),
            answered: None,
            on_outcome: Box::new(on_outcome),
        }
    }

    fn stop_clock(&self) {
        self.record.seen.lock().waited += self.answered.unwrap_or_else(Instant::now) - self.sent;
    }
}

impl ConnectionState {
    pub fn new(offer: ClientFeatures, observer: Option<TrafficObserver>) -> Arc<Self> {
        Arc::new(Self {
            offer,
            stderr: Mutex::default(),
            traffic: TrafficLog::default(),
            ended: CancellationToken::new(),
            observer,
            state: Mutex::default(),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, SharedState> {
        self.state.lock()
    }

    pub fn is_observed(&self) -> bool {
        self.observer.is_some()
    }

    /// Passes a line to the observer, if there is one.
    pub fn observe(&self, line: &TrafficLine) {
        if let Some(observer) = &self.observer {
            observer(line);
        }
    }

    /// Passes a message to the observer, and appends it to the traffic log.
    pub fn log(&self, direction: Direction, text: impl Into<Arc<str>>) -> LoggedLine {
        let line = TrafficLine {
            direction,
            text: text.into(),
        };
        self.observe(&line);
        self.traffic.append(line)
    }

    /// Enters a request that is about to leave, and gives its text. `None` if it cannot leave.
    pub fn expect(
        &self,
        id: i64,
        request: &Value,
        mut waiting: PendingRequest,
    ) -> Option<Arc<str>> {
        let record = Arc::clone(&waiting.record);
        let text = request.to_string();
        waiting.sent = Instant::now();
        let mut state = self.state();
        if let Some(ending) = &state.ending {
            (waiting.on_outcome)(Err(CallError::NotSent(ending.clone())));
            return None;
        }
        let token = &request["params"]["_meta"]["progressToken"];
        if !token.is_null() && *token != id {
            state.own_tokens.insert(token.to_string(), id);
        } else if !state.own_tokens.is_empty() {
            state.own_tokens.remove(&token.to_string());
        }
        state.waiting.insert(id, waiting);
        drop(state);
        let line = self.log(Direction::Sent, text);
        record.note(&line);
        Some(line.text)
    }

    /// Whether the request still waits. One that does not must not leave: it may count as not sent.
    pub fn set_departure(&self, id: i64, departure: SendState) -> bool {
        let mut state = self.state();
        let waiting = state.waiting.get_mut(&id);
        waiting
            .map(|waiting| waiting.departure = departure)
            .is_some()
    }

    pub fn is_waiting(&self, id: i64) -> bool {
        self.state().waiting.contains_key(&id)
    }

    pub fn give_up(&self, id: i64) {
        let mut state = self.state();
        if let Some(waiting) = state.waiting.remove(&id) {
            waiting.stop_clock();
            waiting.given_up.cancel();
            state.past.insert(id, FinishedRequest::GivenUp);
        }
    }

    pub fn report(&self, violation: Violation) {
        self.state().findings.add(violation);
    }

    /// Ends the connection, and with it every request. The first reason given is the one kept.
    pub fn end(&self, reason: CloseReason) {
        let mut state = self.state();
        let reason = state.ending.get_or_insert(reason).clone();
        self.ended.cancel();
        while let Some((&id, waiting)) = state.waiting.first_key_value() {
            let fault = match waiting.departure {
                SendState::Queued => CallError::NotSent(reason.clone()),
                SendState::Begun | SendState::Complete => CallError::Crashed(reason.clone()),
            };
            state.record_result(id, Err(fault));
        }
    }

    /// Refuses further requests. Those in flight will get answers of their own.
    pub fn expire(&self, reason: CloseReason) {
        self.state().ending.get_or_insert(reason);
        self.ended.cancel();
    }

    /// What else is known about a request that got no answer in time.
    pub fn silence_hint(&self, id: Option<i64>) -> TimeoutHint {
        let state = self.state();
        match id.and_then(|id| state.waiting.get(&id)) {
            Some(waiting) if waiting.record.is_flooded() => TimeoutHint::Flood,
            Some(waiting) if waiting.departure != SendState::Complete => TimeoutHint::StdinNotRead,
            _ if state.unfinished_line > 0 => TimeoutHint::MissingNewline,
            _ => TimeoutHint::None,
        }
    }
}

impl SharedState {
    pub fn record_result(&mut self, id: i64, outcome: CallResult) {
        if let Some(waiting) = self.waiting.remove(&id) {
            let revision = self.revision.unwrap_or(Revision::LATEST);
            let past = match &outcome {
                Ok(Reply::Result(result)) if is_task_handle(result, revision) => {
                    FinishedRequest::BecameTask
                }
                Ok(_) => FinishedRequest::Answered,
                Err(_) => FinishedRequest::GivenUp,
            };
            self.past.insert(id, past);
            waiting.stop_clock();
            (waiting.on_outcome)(outcome);
        }
    }

    /// The requests that a message with no id may be about.
    pub fn concerned(&self, source: MessageSource) -> impl Iterator<Item = &PendingRequest> {
        let ids = match source {
            MessageSource::Response(id) => id..=id,
            MessageSource::Stdout | MessageSource::Stream => i64::MIN..=i64::MAX,
        };
        self.waiting.range(ids).map(|(_, waiting)| waiting)
    }
}

/// Where a message came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageSource {
    Stdout,
    /// The HTTP response to this request.
    Response(i64),
    /// HTTP, but tied to no request, and in no order with their replies.
    Stream,
}

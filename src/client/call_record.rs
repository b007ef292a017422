//! A call record collects what one call observes across its requests, in bounded memory.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Answers, Call, CallError,
    call::CallResult,
    http_options::{HttpOptions, HttpReply},
    traffic::LoggedLine,
    transcript::Transcript,
};
use crate::protocol::{
    MESSAGE_LIMIT, Reply,
    rules::{Violation, ViolationSet},
};

const NOTIFICATION_LIMIT: usize = 100_000;
const INPUT_REQUEST_LIMIT: usize = 1000;

/// The settings and observations of a call, shared with the tasks that read messages.
#[derive(Default)]
pub struct CallRecord {
    pub answers: Answers,
    pub listen: bool,
    pub follows_task: bool,
    pub http: HttpOptions,
    /// A token to cancel once a request has reached the server, if anyone waits for that.
    pub delivered: Option<CancellationToken>,
    pub observed: Mutex<CallObservations>,
}

/// Everything that a call has observed so far.
#[derive(Default)]
pub struct CallObservations {
    pub notifications: Vec<Value>,
    pub violations: ViolationSet,
    /// The total time from each request to its reply.
    pub waited: Duration,
    /// The part of `waited` that was not spent waiting for the replies to other calls.
    pub unqueued: Duration,
    /// The server's requests for input, each as `{method, params}`.
    pub asked: Vec<Value>,
    pub http: Option<Box<HttpReply>>,
    /// An error that fails the call regardless of the reply.
    pub fatal_error: Option<CallError>,
    /// An error that one of several overlapping calls caused. It fails this call only if the reply
    /// is also an error.
    pub possible_error: Option<CallError>,
    pub transcript: Transcript,
}

impl CallRecord {
    pub fn new(call: &Call, delivered: Option<CancellationToken>) -> Arc<Self> {
        Arc::new(Self {
            answers: call.answers.clone(),
            listen: call.listen,
            follows_task: call.follows_task,
            http: call.http.clone(),
            delivered,
            observed: Mutex::default(),
        })
    }

    pub fn mark_delivered(&self) {
        if let Some(delivered) = &self.delivered {
            delivered.cancel();
        }
    }

    pub fn add_to_transcript(&self, line: &LoggedLine) {
        self.observed.lock().transcript.push(line);
    }

    pub fn notify(&self, method: &str, params: &Value) {
        if !self.listen {
            return;
        }
        let mut observed = self.observed.lock();
        if observed.notifications.len() < NOTIFICATION_LIMIT
            && observed.transcript.bytes() < MESSAGE_LIMIT
        {
            observed
                .notifications
                .push(json!({ "method": method, "params": params }));
        } else if observed.fatal_error.is_none() {
            // An expectation could pass on the notifications that were kept, and fail on all of
            // them.
            observed.fatal_error = Some(CallError::Malformed(format!(
                "the notifications exceeded the limit of {NOTIFICATION_LIMIT}, or of {} MiB",
                MESSAGE_LIMIT >> 20
            )));
        }
    }

    /// Records a request for input, and returns how many with the same method preceded it.
    pub fn record_input_request(&self, method: &str, params: &Value) -> usize {
        let observed = &mut *self.observed.lock();
        let index = observed.times_asked(method);
        if observed.asked.len() < INPUT_REQUEST_LIMIT && observed.transcript.bytes() < MESSAGE_LIMIT
        {
            // `_meta` is left out, because its contents depend on the era.
            let mut params = params.as_object().cloned().unwrap_or_default();
            params.shift_remove("_meta");
            (observed.asked).push(json!({ "method": method, "params": params }));
        } else {
            observed.fatal_error.get_or_insert(CallError::Malformed(format!(
                "the requests for input exceeded the limit of {INPUT_REQUEST_LIMIT}, or of {} MiB",
                MESSAGE_LIMIT >> 20
            )));
        }
        index
    }

    /// Returns whether the call has an answer left for a request with `method`.
    pub fn has_answer(&self, method: &str) -> bool {
        let index = self.observed.lock().times_asked(method);
        self.answers.result_for(method, &Value::Null, index).is_ok()
    }

    /// Records a request for elicitation or sampling, and returns its result.
    pub fn answer(&self, method: &str, params: &Value) -> Result<Value, CallError> {
        let index = self.record_input_request(method, params);
        self.answers.result_for(method, params, index)
    }

    pub fn is_flooded(&self) -> bool {
        self.observed.lock().transcript.is_flooded()
    }

    pub fn report(&self, violation: Violation) {
        self.observed.lock().violations.add(violation);
    }
}

impl CallObservations {
    fn times_asked(&self, method: &str) -> usize {
        let earlier = self.asked.iter().filter(|it| it["method"] == method);
        earlier.count()
    }

    /// Returns `outcome`, unless an error that occurred during the call overrides it.
    pub fn override_outcome(&mut self, outcome: CallResult) -> CallResult {
        let reply = outcome?;
        let is_error = match &reply {
            Reply::Result(result) => result["isError"] == true,
            Reply::Error(_) => true,
        };
        let possible_error = self.possible_error.take().filter(|_| is_error);
        self.fatal_error
            .take()
            .or(possible_error)
            .map_or(Ok(reply), Err)
    }
}

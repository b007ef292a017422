//! A call record collects what one call observes across its requests, in bounded memory.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Answers, CallError, call::CallResult, traffic::LoggedLine, transcript::Transcript};
use crate::protocol::{
    MESSAGE_LIMIT, Reply,
    rules::{
        Violation, ViolationSet,
        requests::{ELICIT, SAMPLE},
    },
};

const NOTIFICATION_LIMIT: usize = 100_000;

/// The settings and observations of a call, shared with the tasks that read messages.
#[derive(Default)]
pub struct CallRecord {
    pub answers: Answers,
    pub listen: bool,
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
    /// The methods with which the server requested input.
    pub asked: Vec<&'static str>,
    /// An error that fails the call regardless of the reply.
    pub fatal_error: Option<CallError>,
    /// An error that one of several overlapping calls caused. It fails this call only if the reply
    /// is also an error.
    pub possible_error: Option<CallError>,
    pub transcript: Transcript,
}

impl CallRecord {
    pub fn new(answers: Answers, listen: bool) -> Arc<Self> {
        Arc::new(Self {
            answers,
            listen,
            observed: Mutex::default(),
        })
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

    pub fn record_input_request(&self, method: &str) {
        let asked = &mut self.observed.lock().asked;
        let known = [ELICIT, SAMPLE].into_iter().find(|known| *known == method);
        asked.extend(known.filter(|known| !asked.contains(known)));
    }

    pub fn is_flooded(&self) -> bool {
        self.observed.lock().transcript.is_flooded()
    }

    pub fn report(&self, violation: Violation) {
        self.observed.lock().violations.add(violation);
    }
}

impl CallObservations {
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

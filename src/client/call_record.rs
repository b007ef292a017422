//! What one call has seen so far, in bounded memory. A call may span several requests.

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

#[derive(Default)]
pub struct CallRecord {
    pub answers: Answers,
    pub listen: bool,
    pub seen: Mutex<CallTraffic>,
}

#[derive(Default)]
pub struct CallTraffic {
    pub notifications: Vec<Value>,
    pub violations: ViolationSet,
    /// The time from each request to its reply, summed.
    pub waited: Duration,
    /// The part of that which was not spent waiting for other calls' answers.
    pub unqueued: Duration,
    /// The methods with which the server asked back.
    pub asked: Vec<&'static str>,
    /// Why the call fails, whatever the reply.
    pub spoiled: Option<CallError>,
    /// Why it fails if the reply is an error: one of several calls in flight is the cause.
    pub suspected: Option<CallError>,
    pub transcript: Transcript,
}

impl CallRecord {
    pub fn new(answers: Answers, listen: bool) -> Arc<Self> {
        Arc::new(Self {
            answers,
            listen,
            seen: Mutex::default(),
        })
    }

    pub fn note(&self, line: &LoggedLine) {
        self.seen.lock().transcript.push(line);
    }

    pub fn notify(&self, method: &str, params: &Value) {
        if !self.listen {
            return;
        }
        let mut seen = self.seen.lock();
        if seen.notifications.len() < NOTIFICATION_LIMIT && seen.transcript.bytes() < MESSAGE_LIMIT
        {
            seen.notifications
                .push(json!({ "method": method, "params": params }));
        } else if seen.spoiled.is_none() {
            // An expectation could hold for the part that was kept, and not for the whole.
            seen.spoiled = Some(CallError::Malformed(format!(
                "the notifications passed the limit of {NOTIFICATION_LIMIT}, or of {} MiB",
                MESSAGE_LIMIT >> 20
            )));
        }
    }

    pub fn note_question(&self, method: &str) {
        let asked = &mut self.seen.lock().asked;
        let known = [ELICIT, SAMPLE].into_iter().find(|known| *known == method);
        asked.extend(known.filter(|known| !asked.contains(known)));
    }

    pub fn is_flooded(&self) -> bool {
        self.seen.lock().transcript.is_flooded()
    }

    pub fn report(&self, violation: Violation) {
        self.seen.lock().violations.add(violation);
    }
}

impl CallTraffic {
    /// The outcome, unless something that happened on the way overrules it.
    pub fn overrule(&mut self, outcome: CallResult) -> CallResult {
        let reply = outcome?;
        let is_error = match &reply {
            Reply::Result(result) => result["isError"] == true,
            Reply::Error(_) => true,
        };
        let suspected = self.suspected.take().filter(|_| is_error);
        self.spoiled.take().or(suspected).map_or(Ok(reply), Err)
    }
}

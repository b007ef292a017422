//! What one call has seen so far, in bounded memory. A call may span several requests.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Answers, CallError, Direction, TrafficLine, call::CallResult};
use crate::protocol::{
    MESSAGE_LIMIT, Reply,
    rules::{
        Violation, ViolationSet,
        requests::{ELICIT, SAMPLE},
    },
};

const TRANSCRIPT_LINES: usize = 1000;
const TRANSCRIPT_BYTES: usize = 4 << 20;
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
    /// The size of all lines, kept or not.
    pub bytes: usize,
    /// Why the call fails, whatever the reply.
    pub spoiled: Option<CallError>,
    /// Why it fails if the reply is an error: one of several calls in flight is the cause.
    pub suspected: Option<CallError>,
    transcript: Vec<TrafficLine>,
    /// How many lines did not fit, and the latest of them, which is usually the reply.
    overflow: Option<(usize, TrafficLine)>,
}

impl CallRecord {
    pub fn new(answers: Answers, listen: bool) -> Arc<Self> {
        Arc::new(Self {
            answers,
            listen,
            seen: Mutex::default(),
        })
    }

    pub fn note(&self, line: &TrafficLine) {
        let mut seen = self.seen.lock();
        if seen.transcript.len() < TRANSCRIPT_LINES && seen.bytes < TRANSCRIPT_BYTES {
            seen.transcript.push(line.clone());
        } else {
            let before = seen.overflow.as_ref().map_or(0, |(count, _)| *count);
            seen.overflow = Some((before + 1, line.clone()));
        }
        seen.bytes += line.text.len();
    }

    pub fn notify(&self, method: &str, params: &Value) {
        if !self.listen {
            return;
        }
        let mut seen = self.seen.lock();
        if seen.notifications.len() < NOTIFICATION_LIMIT && seen.bytes < MESSAGE_LIMIT {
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
        matches!(self.seen.lock().overflow, Some((count, _)) if count > TRANSCRIPT_LINES)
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

    pub fn into_transcript(mut self) -> Vec<TrafficLine> {
        if let Some((count, last)) = self.overflow {
            if count > 1 {
                let text = format!("[… {} lines left out]", count - 1).into();
                self.transcript.push(TrafficLine {
                    direction: Direction::Received,
                    text,
                });
            }
            self.transcript.push(last);
        }
        self.transcript
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_transcript_keeps_its_start_and_its_last_line() {
        let record = CallRecord::default();
        for number in 1..=5000 {
            let text = number.to_string().into();
            record.note(&TrafficLine {
                direction: Direction::Received,
                text,
            });
        }
        let lines = record.seen.into_inner().into_transcript();
        let end: Vec<_> = lines[TRANSCRIPT_LINES - 1..]
            .iter()
            .map(|line| &*line.text)
            .collect();
        assert_eq!(end, ["1000", "[… 3999 lines left out]", "5000"]);
    }
}

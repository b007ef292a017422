//! The course of one call: its requests, the rounds of `input_required`, and its summing up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Call, CallError, Exchange, Overlap,
    call::CallResult,
    call_record::CallRecord,
    connection::Connection,
    error::{CloseReason, LateReply, Timeout, TimeoutHint},
    features::unanswered,
    in_flight::{InFlight, InFlightGuard},
    metadata::{CAPABILITIES_KEY, request_meta},
};
use crate::protocol::{
    Reply, Revision,
    rules::{Rule, Violation, requests, results},
};

const ROUND_LIMIT: usize = 100;
/// The pause before a request is repeated for a server that asked nothing and only wants time.
const ROUND_PAUSE: Duration = Duration::from_millis(100);

/// How often an overdue request checks whether it may still be queued behind other calls.
const QUEUE_POLL: Duration = Duration::from_millis(20);

/// The parts of a session that a call uses.
#[derive(Clone, Copy)]
pub struct CallContext<'a> {
    pub link: &'a Connection,
    pub revision: Revision,
    pub in_flight: &'a InFlight,
    /// Whether any call of the session has timed out.
    pub has_timed_out: &'a AtomicBool,
}

/// A call between its first request and its last reply.
pub struct ActiveCall<'a> {
    context: CallContext<'a>,
    pub record: Arc<CallRecord>,
    timeout: Duration,
    slot: InFlightGuard<'a>,
    stderr_position: u64,
}

impl<'a> ActiveCall<'a> {
    pub async fn begin(context: CallContext<'a>, call: &Call, overlap: Overlap) -> Self {
        let slot = context.in_flight.enter(overlap, call.timeout).await;
        Self {
            context,
            record: CallRecord::new(call.answers.clone(), call.listen),
            timeout: call.timeout,
            slot,
            stderr_position: context.link.shared().stderr.lock().position(),
        }
    }

    /// Sends one request, and judges its result.
    pub async fn ask(&self, method: &str, params: Value) -> CallResult {
        let link = self.context.link;
        let reply = self.request(method, params).await?;
        if let Reply::Result(result) = &reply {
            let revision = self.context.revision;
            if let Some(violation) = results::check(method, result, revision) {
                self.record.report(violation);
            }
            let general = [results::cache_hints, results::later_content];
            for violation in general
                .iter()
                .filter_map(|rule| rule(method, result, revision))
            {
                link.shared().report(violation);
            }
        }
        Ok(reply)
    }

    async fn request(&self, method: &str, params: Value) -> CallResult {
        let is_object = |part: &Value| part.is_object() || part.is_null();
        if !is_object(&params) || !is_object(&params["_meta"]) {
            return Err(CallError::Malformed(format!(
                "the params of `{method}`, and their `_meta`, must be objects"
            )));
        }
        // The server may still be busy with that call, and this one would be blamed for it.
        if self.context.has_timed_out.load(Ordering::Relaxed) {
            return Err(CallError::NotSent(CloseReason::EarlierTimeout));
        }
        let link = self.context.link;
        let remaining = self.timeout.saturating_sub(self.record.seen.lock().waited);
        let mut pending = link.request_by_id(method, |id| self.with_meta(params, id), &self.record);
        let sent = Instant::now();
        let mut deadline = sent + remaining;
        loop {
            match timeout_at(deadline, pending.outcome()).await {
                Ok(outcome) => {
                    self.record.seen.lock().unqueued += self.slot.note_answer(sent);
                    return outcome;
                }
                Err(_) if self.slot.may_be_queued(sent) => deadline = Instant::now() + QUEUE_POLL,
                Err(_) => break,
            }
        }
        self.context.has_timed_out.store(true, Ordering::Relaxed);
        let timeout = self.timeout_error(method, link.shared().silence_hint(Some(pending.id)));
        pending.cancel("timed out").await;
        Err(if self.slot.has_overlapped() {
            CallError::Stalled(timeout)
        } else {
            CallError::TimedOut(timeout)
        })
    }

    fn timeout_error(&self, method: &str, hint: TimeoutHint) -> Timeout {
        Timeout {
            method: Some(method.to_owned()),
            limit: self.timeout,
            hint,
        }
    }

    /// Adds what the revision requires, and a progress token. The step's own `_meta` is kept.
    fn with_meta(&self, mut params: Value, id: i64) -> Value {
        let revision = self.context.revision;
        let mut meta = Map::new();
        if !revision.has_handshake() {
            meta = request_meta(revision, &self.context.link.shared().offer.capabilities);
            if self.record.listen {
                meta.insert(
                    "io.modelcontextprotocol/logLevel".to_owned(),
                    "debug".into(),
                );
            }
        }
        meta.insert("progressToken".to_owned(), id.into());
        if let Value::Object(own) = params["_meta"].take() {
            meta.extend(own);
        }
        params["_meta"] = meta.into();
        params
    }

    /// Repeats the request, with answers, for as long as the result is `input_required`.
    pub async fn converse(&self, method: &str, params: &Value) -> CallResult {
        if self.context.revision.has_handshake() {
            return self.ask(method, params.clone()).await;
        }
        let mut round = params.clone();
        for _ in 0..ROUND_LIMIT {
            let asked = match self.ask(method, round).await? {
                Reply::Result(result) if result["resultType"] == "input_required" => result,
                reply => return Ok(reply),
            };
            if let Some(violation) = results::check(method, &asked, self.context.revision) {
                return Err(CallError::Malformed(violation.message));
            }
            round = params.clone();
            match asked["inputRequests"]
                .as_object()
                .filter(|all| !all.is_empty())
            {
                Some(questions) => {
                    round["inputResponses"] = self.answer_all(questions, &params["_meta"])?
                }
                None => {
                    sleep(ROUND_PAUSE).await;
                    self.record.seen.lock().waited += ROUND_PAUSE;
                }
            }
            if asked["requestState"].is_string() {
                round["requestState"] = asked["requestState"].clone();
            }
        }
        Err(CallError::Unanswered(format!(
            "the server still asked for input after the limit of {ROUND_LIMIT} rounds"
        )))
    }

    fn answer_all(
        &self,
        questions: &Map<String, Value>,
        own_meta: &Value,
    ) -> Result<Value, CallError> {
        let (offer, revision) = (&self.context.link.shared().offer, self.context.revision);
        let capabilities = own_meta
            .get(CAPABILITIES_KEY)
            .unwrap_or(&offer.capabilities);
        let answers = questions.iter().map(|(key, question)| {
            let (method, params) = (
                question["method"].as_str().unwrap_or_default(),
                &question["params"],
            );
            if let Some(violation) = requests::check_input(method, params, capabilities, revision) {
                self.record.report(violation);
            }
            self.record.note_question(method);
            let answer = offer.answer(method, &self.record.answers);
            Ok((
                key.clone(),
                answer.ok_or_else(|| unanswered(method, params))?,
            ))
        });
        answers.collect()
    }

    /// A warning if the call was late, and waiting in a queue does not explain that.
    pub fn unexplained_delay(&self, method: &str) -> Option<Violation> {
        let (unqueued, timeout) = (self.record.seen.lock().unqueued, self.timeout);
        (unqueued > timeout).then(|| {
            let message = format!("`{method}` first took {unqueued:.1?} among other calls, and met its timeout of {timeout:?} only when it was sent again alone");
            Violation::new(Rule::LateAnswer, message).about(method)
        })
    }

    pub fn finish(self, method: &str, mut outcome: CallResult) -> Exchange {
        let mut seen = std::mem::take(&mut *self.record.seen.lock());
        let duration = seen.waited;
        if outcome.is_ok() && duration > self.timeout {
            let timeout = self.timeout_error(method, TimeoutHint::None);
            outcome = Err(if self.slot.has_overlapped() {
                CallError::Late(LateReply {
                    timeout,
                    elapsed: duration,
                })
            } else {
                CallError::TimedOut(timeout)
            });
        }
        let is_lost = matches!(
            outcome,
            Err(CallError::Crashed(_)
                | CallError::TimedOut(_)
                | CallError::Stalled(_)
                | CallError::NotSent(_))
        );
        let from = if is_lost { 0 } else { self.stderr_position };
        Exchange {
            outcome: seen.overrule(outcome),
            notifications: std::mem::take(&mut seen.notifications),
            violations: seen.violations.take(),
            asked: std::mem::take(&mut seen.asked),
            transcript: seen.transcript.read(&self.context.link.shared().traffic),
            stderr: self.context.link.shared().stderr.lock().since(from),
            duration,
        }
    }
}

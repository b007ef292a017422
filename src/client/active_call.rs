//! The course of one call: its requests, the rounds of `input_required`, and its summing up.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Call, CallError, Exchange, Overlap, Session,
    call::CallResult,
    call_record::CallRecord,
    features::unanswered,
    handshake::{CAPABILITIES_KEY, request_meta},
    in_flight::InFlightGuard,
};
use crate::protocol::{
    Reply,
    rules::{Rule, Violation, requests, results},
};

const ROUND_LIMIT: usize = 100;
/// The pause before a request is repeated for a server that asked nothing and only wants time.
const ROUND_PAUSE: Duration = Duration::from_millis(100);

/// How often an overdue request checks whether it may still be queued behind other calls.
const QUEUE_POLL: Duration = Duration::from_millis(20);

/// A call between its first request and its last reply.
pub struct ActiveCall<'a> {
    session: &'a Session,
    pub record: Arc<CallRecord>,
    timeout: Duration,
    slot: InFlightGuard<'a>,
    stderr_position: u64,
}

impl<'a> ActiveCall<'a> {
    pub async fn begin(session: &'a Session, call: &Call, overlap: Overlap) -> Self {
        let slot = session.in_flight.enter(overlap, call.timeout).await;
        Self {
            session,
            record: CallRecord::new(call.answers.clone(), call.listen),
            timeout: call.timeout,
            slot,
            stderr_position: session.link.shared().stderr.lock().position(),
        }
    }

    /// Sends one request, and judges its result.
    pub async fn ask(&self, method: &str, params: Value) -> CallResult {
        let link = &self.session.link;
        let reply = self.request(method, params).await?;
        if let Reply::Result(result) = &reply {
            let revision = self.session.revision();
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
        if self.session.has_timed_out.load(Ordering::Relaxed) {
            return Err(CallError::NotSent("an earlier call timed out".to_owned()));
        }
        let link = &self.session.link;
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
        self.session.has_timed_out.store(true, Ordering::Relaxed);
        let message = self.timeout_message(method) + link.shared().silence_hint(Some(pending.id));
        pending.cancel("timed out").await;
        Err(if self.slot.has_overlapped() {
            CallError::Stalled(message + "; other calls were in flight")
        } else {
            CallError::TimedOut(message)
        })
    }

    fn timeout_message(&self, method: &str) -> String {
        let timeout = humantime::format_duration(self.timeout);
        format!("timed out: no answer to `{method}` within {timeout}")
    }

    /// Adds what the revision requires, and a progress token. The step's own `_meta` is kept.
    fn with_meta(&self, mut params: Value, id: i64) -> Value {
        let revision = self.session.revision();
        let mut meta = Map::new();
        if !revision.has_handshake() {
            meta = request_meta(revision, &self.session.link.shared().offer.capabilities);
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
        if self.session.revision().has_handshake() {
            return self.ask(method, params.clone()).await;
        }
        let mut round = params.clone();
        for _ in 0..ROUND_LIMIT {
            let asked = match self.ask(method, round).await? {
                Reply::Result(result) if result["resultType"] == "input_required" => result,
                reply => return Ok(reply),
            };
            if let Some(violation) = results::check(method, &asked, self.session.revision()) {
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
        let (offer, revision) = (&self.session.link.shared().offer, self.session.revision());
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
            let message = self.timeout_message(method);
            outcome = Err(if self.slot.has_overlapped() {
                CallError::Late(format!(
                    "{message}; it came after {duration:.1?}, while other calls were in flight, \
                     and a call that may write is not sent again"
                ))
            } else {
                CallError::TimedOut(message)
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
            transcript: seen.into_transcript(),
            stderr: self.session.link.shared().stderr.lock().since(from),
            duration,
        }
    }
}

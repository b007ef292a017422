//! An active call sends its requests, handles rounds of `input_required`, and builds the result.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Call, CallError, CallReport, Overlap,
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
/// The pause before a request is repeated, if `input_required` contained no input requests.
const ROUND_PAUSE: Duration = Duration::from_millis(100);

/// How often an overdue request checks whether it may still be queued behind other calls.
const QUEUE_POLL: Duration = Duration::from_millis(20);

/// The parts of a session that a call uses.
#[derive(Clone, Copy)]
pub struct SessionHandle<'a> {
    pub connection: &'a Connection,
    pub revision: Revision,
    pub in_flight: &'a InFlight,
    /// Whether any call of the session has timed out.
    pub has_timed_out: &'a AtomicBool,
}

/// A call between its first request and its last reply.
pub struct ActiveCall<'a> {
    context: SessionHandle<'a>,
    pub record: Arc<CallRecord>,
    timeout: Duration,
    in_flight_guard: InFlightGuard<'a>,
    stderr_position: u64,
}

impl<'a> ActiveCall<'a> {
    pub async fn begin(context: SessionHandle<'a>, call: &Call, overlap: Overlap) -> Self {
        let in_flight_guard = context.in_flight.enter(overlap, call.timeout).await;
        Self {
            context,
            record: CallRecord::new(call.answers.clone(), call.listen),
            timeout: call.timeout,
            in_flight_guard,
            stderr_position: context.connection.shared().stderr.lock().position(),
        }
    }

    /// Sends one request, and checks its result against the protocol.
    pub async fn send_checked(&self, method: &str, params: Value) -> CallResult {
        let connection = self.context.connection;
        let reply = self.request(method, params).await?;
        if let Reply::Result(result) = &reply {
            let revision = self.context.revision;
            if let Some(violation) = results::check(method, result, revision) {
                self.record.report(violation);
            }
            let general = [results::check_cache_hints, results::check_content_revision];
            for violation in general
                .iter()
                .filter_map(|rule| rule(method, result, revision))
            {
                connection.shared().report(violation);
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
        let connection = self.context.connection;
        let remaining = self
            .timeout
            .saturating_sub(self.record.observed.lock().waited);
        let mut pending =
            connection.request_by_id(method, |id| self.with_meta(params, id), &self.record);
        let sent = Instant::now();
        let mut deadline = sent + remaining;
        loop {
            match timeout_at(deadline, pending.outcome()).await {
                Ok(outcome) => {
                    self.record.observed.lock().unqueued += self.in_flight_guard.record_reply(sent);
                    return outcome;
                }
                Err(_) if self.in_flight_guard.may_be_queued(sent) => {
                    deadline = Instant::now() + QUEUE_POLL
                }
                Err(_) => break,
            }
        }
        self.context.has_timed_out.store(true, Ordering::Relaxed);
        let timeout =
            self.timeout_error(method, connection.shared().timeout_hint(Some(pending.id)));
        pending.cancel("timed out").await;
        Err(if self.in_flight_guard.has_overlapped() {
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

    /// Adds a progress token and the `_meta` that the revision requires. The step's own `_meta`
    /// overrides both.
    fn with_meta(&self, mut params: Value, id: i64) -> Value {
        let revision = self.context.revision;
        let mut meta = Map::new();
        if !revision.has_handshake() {
            meta = request_meta(
                revision,
                &self.context.connection.shared().features.capabilities,
            );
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
    pub async fn send_with_input_rounds(&self, method: &str, params: &Value) -> CallResult {
        if self.context.revision.has_handshake() {
            return self.send_checked(method, params.clone()).await;
        }
        let mut round = params.clone();
        for _ in 0..ROUND_LIMIT {
            let result = match self.send_checked(method, round).await? {
                Reply::Result(result) if result["resultType"] == "input_required" => result,
                reply => return Ok(reply),
            };
            if let Some(violation) = results::check(method, &result, self.context.revision) {
                return Err(CallError::Malformed(violation.message));
            }
            round = params.clone();
            match result["inputRequests"]
                .as_object()
                .filter(|requests| !requests.is_empty())
            {
                Some(input_requests) => {
                    round["inputResponses"] =
                        self.answer_input_requests(input_requests, &params["_meta"])?
                }
                None => {
                    sleep(ROUND_PAUSE).await;
                    self.record.observed.lock().waited += ROUND_PAUSE;
                }
            }
            if result["requestState"].is_string() {
                round["requestState"] = result["requestState"].clone();
            }
        }
        Err(CallError::Unanswered(format!(
            "the server still asked for input after the limit of {ROUND_LIMIT} rounds"
        )))
    }

    fn answer_input_requests(
        &self,
        input_requests: &Map<String, Value>,
        own_meta: &Value,
    ) -> Result<Value, CallError> {
        let (features, revision) = (
            &self.context.connection.shared().features,
            self.context.revision,
        );
        let capabilities = own_meta
            .get(CAPABILITIES_KEY)
            .unwrap_or(&features.capabilities);
        let answers = input_requests.iter().map(|(key, input_request)| {
            let (method, params) = (
                input_request["method"].as_str().unwrap_or_default(),
                &input_request["params"],
            );
            if let Some(violation) = requests::check_input(method, params, capabilities, revision) {
                self.record.report(violation);
            }
            self.record.record_input_request(method);
            let answer = features.answer(method, &self.record.answers);
            Ok((
                key.clone(),
                answer.ok_or_else(|| unanswered(method, params))?,
            ))
        });
        answers.collect()
    }

    /// Returns a warning if the call was late, and queueing does not explain the delay.
    pub fn unexplained_delay(&self, method: &str) -> Option<Violation> {
        let (unqueued, timeout) = (self.record.observed.lock().unqueued, self.timeout);
        (unqueued > timeout).then(|| {
            let message = format!("`{method}` first took {unqueued:.1?} among other calls, and met its timeout of {timeout:?} only when it was sent again alone");
            Violation::new(Rule::LateAnswer, message).about(method)
        })
    }

    pub fn finish(self, method: &str, mut outcome: CallResult) -> CallReport {
        let mut observed = std::mem::take(&mut *self.record.observed.lock());
        let duration = observed.waited;
        if outcome.is_ok() && duration > self.timeout {
            let timeout = self.timeout_error(method, TimeoutHint::None);
            outcome = Err(if self.in_flight_guard.has_overlapped() {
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
        CallReport {
            outcome: observed.override_outcome(outcome),
            notifications: std::mem::take(&mut observed.notifications),
            violations: observed.violations.take(),
            asked: std::mem::take(&mut observed.asked),
            transcript: observed
                .transcript
                .read(&self.context.connection.shared().traffic),
            stderr: self.context.connection.shared().stderr.lock().since(from),
            duration,
        }
    }
}

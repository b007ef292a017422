//! Judging each message from a server, and passing it to the call that it belongs to.

use std::borrow::Cow;

use serde_json::{Value, json};
use tokio::{task::block_in_place, time::Instant};

use super::{
    Answers, CallError, Direction,
    features::unanswered,
    state::{ConnectionState, FinishedRequest, MessageSource, SharedState},
    traffic::LoggedLine,
};
use crate::protocol::{
    METHOD_NOT_FOUND, Reply, Revision,
    rules::{
        Rule, Violation,
        envelope::{self, Message, as_integer},
        progress, quote,
        requests::{self, ELICIT, SAMPLE},
    },
};

/// Parsing more bytes than this would delay the replies of other servers.
const LARGE_MESSAGE: usize = 64 << 10;
const PARSE_ERROR: i64 = -32700;
/// The code with which the specification's example has a user turn a request down.
const REJECTED: i64 = -1;

#[derive(Default)]
pub struct ReceivedMessage {
    pub held_a_message: bool,
    /// Responses to the server's own requests, for the caller to send.
    pub responses: Vec<LoggedLine>,
}

/// Takes one line, HTTP body or event.
pub fn receive(shared: &ConnectionState, bytes: &[u8], source: MessageSource) -> ReceivedMessage {
    offload(bytes, || parse_and_route(shared, bytes, source))
}

/// Runs `work` on `input`. If the input is large, the thread's other tasks first move to another
/// thread, so that replies are still read and timed.
pub fn offload<T>(input: &[u8], work: impl FnOnce() -> T) -> T {
    if input.len() > LARGE_MESSAGE {
        block_in_place(work)
    } else {
        work()
    }
}

fn parse_and_route(
    shared: &ConnectionState,
    bytes: &[u8],
    source: MessageSource,
) -> ReceivedMessage {
    let arrived = Instant::now();
    let text = String::from_utf8_lossy(bytes);
    let read = envelope::read(&text, matches!(text, Cow::Borrowed(_)));
    let line = shared.log(Direction::Received, text);
    let mut inbound = MessageRouter {
        shared,
        state: &mut shared.state(),
        line: &line,
        source,
        arrived,
    };
    if read.is_noisy {
        inbound.noise();
    }
    if read.is_batch && inbound.state.revision != Some(Revision::V2025_03_26) {
        inbound.report(
            Rule::BadEnvelope,
            "a batch came, which only 2025-03-26 allows",
        );
    }
    let held_a_message = !read.messages.is_empty();
    if held_a_message {
        inbound.state.logged_since_message = 0;
    } else {
        inbound.share(&line);
    }
    let responses = read
        .messages
        .into_iter()
        .filter_map(|message| inbound.take(message));
    ReceivedMessage {
        held_a_message,
        responses: responses.collect(),
    }
}

struct MessageRouter<'a> {
    shared: &'a ConnectionState,
    state: &'a mut SharedState,
    line: &'a LoggedLine,
    source: MessageSource,
    arrived: Instant,
}

impl MessageRouter<'_> {
    fn take(&mut self, message: Message) -> Option<LoggedLine> {
        match message {
            Message::Response { id, reply } => self.response(&id, reply),
            Message::Broken { id, diagnostic } => self.broken(&id, &diagnostic),
            Message::TooDeep { id } => {
                let diagnostic = "the reply is nested deeper than the limit of 128 levels";
                let id = self.claim(&id)?;
                self.state
                    .record_result(id, Err(CallError::Malformed(diagnostic.to_owned())));
            }
            Message::Call { id, method, params } => {
                self.share(self.line);
                let params = params.unwrap_or_else(|| json!({}));
                match id {
                    Some(id) => return Some(self.request(id, &method, &params)),
                    None => self.notification(&method, &params),
                }
            }
        }
        None
    }

    fn noise(&mut self) {
        match self.source {
            MessageSource::Stdout if self.line.text.trim().is_empty() => {
                self.state
                    .findings
                    .add(Violation::new(Rule::StdoutNoise, "stdout has a blank line"));
            }
            MessageSource::Stdout => {
                self.report(Rule::StdoutNoise, "stdout has text that is no MCP message")
            }
            _ => self.report(
                Rule::BadEnvelope,
                "an HTTP response has text that is no MCP message",
            ),
        }
    }

    fn response(&mut self, id: &Value, reply: Reply) {
        let id = match &reply {
            Reply::Error(error) if id.is_null() => self.unreadable_request(error),
            _ => None,
        }
        .map_or(Cow::Borrowed(id), |id| Cow::Owned(id.into()));
        if let Some(id) = self.claim(&id) {
            self.state.record_result(id, Ok(reply));
        }
    }

    /// A server that cannot read a request's id answers with none. That must not be confused with
    /// an error in reply to a notification, of which none is sent before the revision is agreed.
    fn unreadable_request(&self, error: &Value) -> Option<i64> {
        if let MessageSource::Response(id) = self.source {
            return Some(id);
        }
        let is_sole = self.state.waiting.len() == 1 && error["code"] == PARSE_ERROR;
        let oldest = self.state.waiting.keys().next().copied();
        oldest.filter(|_| is_sole || self.state.revision.is_none())
    }

    fn broken(&mut self, id: &Value, diagnostic: &str) {
        let Some((&id, waiting)) = number(id).and_then(|id| self.state.waiting.get_key_value(&id))
        else {
            self.share(self.line);
            return self.report(Rule::BadEnvelope, &format!("a message {diagnostic}"));
        };
        let summary = format!("the reply to `{}` {diagnostic}", waiting.method);
        let message = format!("{summary}: {}", quote(&self.line.text));
        waiting.record.note(self.line);
        waiting
            .record
            .report(Violation::new(Rule::BadEnvelope, message).about(&waiting.method));
        self.state
            .record_result(id, Err(CallError::Malformed(summary)));
    }

    /// The waiting request that a reply with this id answers.
    fn claim(&mut self, id: &Value) -> Option<i64> {
        let number = number(id);
        if let Some(waiting) = number.and_then(|id| self.state.waiting.get_mut(&id)) {
            waiting.answered = Some(self.arrived);
            waiting.record.note(self.line);
            if id.is_string() {
                self.report(
                    Rule::StrayResponse,
                    "a reply turned its request's id into a string",
                );
            }
            return number;
        }
        let diagnostic = match number.and_then(|id| self.state.past.get(&id)) {
            Some(FinishedRequest::GivenUp) => return None,
            Some(FinishedRequest::Answered | FinishedRequest::BecameTask) => {
                "a request was answered a second time"
            }
            None if id.is_null() => "a reply has no id, as if it answered a notification",
            None => "a reply has an id that no request had",
        };
        self.share(self.line);
        self.report(Rule::StrayResponse, diagnostic);
        None
    }

    fn notification(&mut self, method: &str, params: &Value) {
        match method {
            "notifications/progress" => return self.progress(method, params),
            "notifications/tools/list_changed" => self.state.tools_changed = true,
            _ => {}
        }
        for waiting in self.state.concerned(self.source) {
            waiting.record.notify(method, params);
        }
    }

    fn progress(&mut self, method: &str, params: &Value) {
        let token = &params["progressToken"];
        let own = self.state.own_tokens.get(&token.to_string()).copied();
        let id = own.or_else(|| as_integer(token));
        if let Some(waiting) = id.and_then(|id| self.state.waiting.get_mut(&id)) {
            waiting.record.notify(method, params);
            if let Some(violation) = waiting.progress.advance(params) {
                waiting.record.report(violation);
            }
            return;
        }
        match id.and_then(|id| self.state.past.get(&id)) {
            Some(FinishedRequest::GivenUp | FinishedRequest::BecameTask) => {}
            // It may have been sent in time, and been overtaken by the reply.
            Some(FinishedRequest::Answered) if self.source == MessageSource::Stream => {}
            past => self
                .state
                .findings
                .add(progress::unplaced(token, past.is_some())),
        }
    }

    fn request(&mut self, id: Value, method: &str, params: &Value) -> LoggedLine {
        let response = match self.serve(method, params) {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err((code, message)) => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
            }
        };
        let line = self.shared.log(Direction::Sent, response.to_string());
        self.share(&line);
        line
    }

    fn serve(&mut self, method: &str, params: &Value) -> Result<Value, (i64, &'static str)> {
        let not_found = (METHOD_NOT_FOUND, "Method not found");
        let offer = &self.shared.offer;
        let revision = self.state.revision.unwrap_or(Revision::LAST_WITH_HANDSHAKE);
        if requests::is_client_method(method) {
            self.noise();
            return Err(not_found);
        }
        if let Some(violation) =
            requests::check_request(method, params, &offer.capabilities, revision)
        {
            self.state.findings.add(violation);
            return Err(not_found);
        }
        match method {
            "ping" => Ok(json!({})),
            ELICIT | SAMPLE => self
                .ask_calls(method, params)
                .ok_or((REJECTED, "No answer is set")),
            _ => offer.answer(method, &Answers::default()).ok_or(not_found),
        }
    }

    /// A call with answers runs alone, so there is no doubt about whose answer is wanted.
    fn ask_calls(&self, method: &str, params: &Value) -> Option<Value> {
        let calls = self
            .state
            .concerned(self.source)
            .filter(|it| !it.method.ends_with("/list"));
        let calls: Vec<_> = calls.map(|waiting| &waiting.record).collect();
        for call in &calls {
            call.note_question(method);
        }
        let answer = calls
            .iter()
            .find_map(|call| self.shared.offer.answer(method, &call.answers));
        if answer.is_none() {
            for call in &calls {
                let seen = &mut *call.seen.lock();
                let slot = if calls.len() == 1 {
                    &mut seen.spoiled
                } else {
                    &mut seen.suspected
                };
                slot.get_or_insert_with(|| unanswered(method, params));
            }
        }
        answer
    }

    fn share(&self, line: &LoggedLine) {
        for waiting in self.state.concerned(self.source) {
            waiting.record.note(line);
        }
    }

    fn report(&mut self, rule: Rule, diagnostic: &str) {
        let message = format!("{diagnostic}: {}", quote(&self.line.text));
        self.state.findings.add(Violation::new(rule, message));
    }
}

/// The id as it was sent, even if the server made a string of it.
fn number(id: &Value) -> Option<i64> {
    as_integer(id).or_else(|| id.as_str()?.parse().ok())
}

#[cfg(test)]
mod tests;

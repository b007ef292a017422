//! Which call each message reaches, and which rule it breaks.

use std::sync::{Arc, mpsc};

use super::*;
use crate::client::{
    call::CallResult,
    call_record::CallRecord,
    error::CloseReason,
    features::ClientFeatures,
    state::{PendingRequest, SendState},
    traffic::LogItem,
};

fn shared() -> Arc<ConnectionState> {
    let shared = ConnectionState::new(
        ClientFeatures::new(&json!({ "elicitation": {} }), &[]),
        None,
    );
    shared.state().revision = Some(Revision::V2025_11_25);
    shared
}

fn call(
    shared: &ConnectionState,
    id: i64,
    answers: Answers,
) -> (Arc<CallRecord>, mpsc::Receiver<CallResult>) {
    let (record, (settled, outcome)) = (CallRecord::new(answers, true), mpsc::channel());
    let on_outcome = move |outcome| drop(settled.send(outcome));
    shared.expect(
        id,
        &json!({}),
        PendingRequest::new("tools/call", Arc::clone(&record), on_outcome),
    );
    (record, outcome)
}

fn say(shared: &ConnectionState, mut message: Value) -> Vec<Value> {
    message["jsonrpc"] = "2.0".into();
    let responses = receive(
        shared,
        message.to_string().as_bytes(),
        MessageSource::Stdout,
    )
    .responses;
    responses
        .iter()
        .map(|line| line.text.parse().unwrap())
        .collect()
}

fn broken(shared: &ConnectionState) -> Vec<Rule> {
    shared
        .state()
        .findings
        .take()
        .iter()
        .map(|it| it.rule)
        .collect()
}

fn progress(token: i64, progress: i64) -> Value {
    json!({ "method": "notifications/progress", "params": { "progressToken": token, "progress": progress } })
}

#[test]
fn a_changed_id_is_delivered_and_a_second_reply_is_not() {
    let shared = shared();
    let (_, outcome) = call(&shared, 1, Answers::default());
    say(&shared, json!({ "id": "1", "result": 1 }));
    say(&shared, json!({ "id": 1, "result": 2 }));
    assert_eq!(Vec::from_iter(outcome), [Ok(Reply::Result(json!(1)))]);
    assert_eq!(broken(&shared), [Rule::StrayResponse; 2]);
}

#[test]
fn an_answer_to_a_notification_settles_no_call() {
    let shared = shared();
    let (_, outcome) = call(&shared, 1, Answers::default());
    say(
        &shared,
        json!({ "id": null, "error": { "code": -32600, "message": "no id" } }),
    );
    assert!(outcome.try_recv().is_err());
    assert_eq!(broken(&shared), [Rule::StrayResponse]);
}

#[test]
fn a_request_that_was_given_up_may_still_be_served() {
    let shared = shared();
    call(&shared, 1, Answers::default());
    shared.give_up(1);
    say(&shared, progress(1, 1));
    say(&shared, json!({ "id": 1, "result": {} }));
    assert_eq!(broken(&shared), []);
}

#[test]
fn progress_belongs_to_its_own_call_until_the_reply() {
    let shared = shared();
    let [(first, _), (second, _)] = [1, 2].map(|id| call(&shared, id, Answers::default()));
    say(&shared, progress(1, 5));
    say(&shared, progress(1, 5));
    assert_eq!(
        first.seen.lock().violations.take()[0].rule,
        Rule::BadProgress
    );
    assert_eq!(
        [first, second].map(|it| it.seen.lock().notifications.len()),
        [2, 0]
    );
    assert_eq!(broken(&shared), []);
    say(&shared, json!({ "id": 1, "result": {} }));
    say(&shared, progress(1, 6));
    assert_eq!(broken(&shared), [Rule::BadProgress]);
}

#[test]
fn a_broken_reply_fails_its_call_alone() {
    let shared = shared();
    let (record, outcome) = call(&shared, 1, Answers::default());
    say(&shared, json!({ "id": 1 }));
    assert!(matches!(
        outcome.try_recv(),
        Ok(Err(CallError::Malformed(_)))
    ));
    assert_eq!(
        record.seen.lock().violations.take()[0].rule,
        Rule::BadEnvelope
    );
    assert_eq!(broken(&shared), []);
}

#[test]
fn a_question_gets_the_answer_of_the_call_or_spoils_it() {
    let (shared, question) = (shared(), json!({ "id": "q", "method": ELICIT }));
    let elicitation = Some(json!({ "action": "decline" }));
    call(
        &shared,
        1,
        Answers {
            elicitation,
            sampling: None,
        },
    );
    assert_eq!(
        say(&shared, question.clone())[0]["result"]["action"],
        "decline"
    );
    shared.give_up(1);
    let (record, _) = call(&shared, 2, Answers::default());
    assert_eq!(say(&shared, question)[0]["error"]["code"], REJECTED);
    let outcome = record.seen.lock().overrule(Ok(Reply::Result(json!({}))));
    assert!(matches!(outcome, Err(CallError::Unanswered(_))));
    assert_eq!(
        say(&shared, json!({ "id": 9, "method": SAMPLE }))[0]["error"]["code"],
        METHOD_NOT_FOUND
    );
    assert_eq!(broken(&shared), [Rule::UndeclaredRequest]);
}

#[test]
fn only_a_request_that_never_left_is_not_sent() {
    let shared = shared();
    let [(_, begun), (_, queued)] = [1, 2].map(|id| call(&shared, id, Answers::default()));
    shared.set_departure(1, SendState::Begun);
    shared.end(CloseReason::ClosedByClient);
    let (_, late) = call(&shared, 3, Answers::default());
    let faults = [begun, queued, late].map(|outcome| outcome.recv().unwrap().unwrap_err());
    assert_eq!(
        faults,
        [CallError::Crashed, CallError::NotSent, CallError::NotSent]
            .map(|fault| fault(CloseReason::ClosedByClient))
    );
}

#[test]
fn the_log_has_both_directions_of_the_traffic_outside_any_request() {
    let shared = shared();
    say(
        &shared,
        json!({ "method": "notifications/resources/updated" }),
    );
    say(&shared, json!({ "id": "p", "method": "ping" }));
    let directions = shared.traffic.read(..).into_iter().map(|item| match item {
        LogItem::Line(line) => line.direction,
        LogItem::Dropped(count) => panic!("{count} entries were dropped"),
    });
    assert_eq!(
        Vec::from_iter(directions),
        [Direction::Received, Direction::Received, Direction::Sent]
    );
}

//! This module implements the tools that need input from the client. They send a request before
//! 2026-07-28, and return `input_required` from that revision on.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::call::{Call, CallError, CallResult, Output, error};
use crate::catalog::schema;
use crate::faults::Fault;
use crate::methods::INVALID_PARAMS;
use crate::tools::{failure, structured};

const STATE: &str = "asked once";

/// Returns the client's answer as structured content.
pub fn ask(call: &Call, output: &mut dyn Output, tool: &str) -> CallResult {
    let (capability, question) = question(tool, call.arg("text").as_str().unwrap_or("Who?"));
    if call.capabilities()[capability].is_null() {
        return Ok(failure(format!("the client does not offer {capability}")));
    }
    if !call.is_new() {
        let mut answer = request(call, output, question)?;
        return Ok(match answer["result"].take() {
            Value::Null => failure(format!("the client refused: {}", answer["error"])),
            result => structured(result),
        });
    }
    match call.params["inputResponses"].get("question") {
        None => Ok(input_required(question)),
        Some(answer) if call.params["requestState"] == STATE => Ok(structured(answer.clone())),
        Some(_) => Err(error(INVALID_PARAMS, "requestState was not sent back")),
    }
}

/// Returns the `input_required` result of a fault, ignoring the client's capabilities and answers.
pub fn injected_input_required(call: &Call) -> Option<Value> {
    let is_first_round = call.params["requestState"].is_null();
    let asks = call.faults.contains(&Fault::EndlessInput)
        || call.faults.contains(&Fault::UndeclaredInput) && is_first_round;
    asks.then(|| input_required(question("elicit", "Who?").1))
}

/// Sends a request to the client, and returns the whole response message.
pub fn request(call: &Call, output: &mut dyn Output, question: Value) -> Result<Value, CallError> {
    let answers = send_request(call, output, question);
    call.wait_for(output, || answers.try_recv().ok())
}

/// Sends a request to the client, and returns the channel on which its response will arrive.
pub fn send_request(
    call: &Call,
    output: &mut dyn Output,
    mut question: Value,
) -> mpsc::Receiver<Value> {
    // The ids are deliberately small: a client must not confuse them with its own request ids.
    let id = call.session.next_request_id.fetch_add(1, SeqCst);
    let (sender, answers) = mpsc::channel();
    call.session
        .pending_requests
        .lock()
        .unwrap()
        .insert(id.to_string(), sender);
    question["jsonrpc"] = "2.0".into();
    question["id"] = id.into();
    output.send(&question);
    answers
}

/// Returns the capability that the tool needs, and the request that it sends.
pub fn question(tool: &str, text: &str) -> (&'static str, Value) {
    let (capability, method, params) = match tool {
        "elicit" => {
            let params = json!({ "message": text, "requestedSchema": schema("name:string") });
            ("elicitation", "elicitation/create", params)
        }
        "sample" => {
            let message = json!({ "role": "user", "content": { "type": "text", "text": text } });
            let params = json!({ "messages": [message], "maxTokens": 100 });
            ("sampling", "sampling/createMessage", params)
        }
        _ => ("roots", "roots/list", json!({})),
    };
    (capability, json!({ "method": method, "params": params }))
}

fn input_required(question: Value) -> Value {
    json!({
        "resultType": "input_required",
        "inputRequests": { "question": question },
        "requestState": STATE,
    })
}

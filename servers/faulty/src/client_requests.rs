//! Tools that ask the client back: by a request before 2026-07-28, by `input_required` since.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::call::{Answer, Call, Output, Stop, error};
use crate::catalog::schema;
use crate::faults::Fault;
use crate::methods::INVALID_PARAMS;
use crate::tools::{failure, structured};

const STATE: &str = "asked once";

/// Returns the client's answer as structured content.
pub fn ask(call: &Call, outlet: &mut dyn Output, tool: &str) -> Answer {
    let (capability, question) = question(tool, call.arg("text").as_str().unwrap_or("Who?"));
    if call.capabilities()[capability].is_null() {
        return Ok(failure(format!("the client does not offer {capability}")));
    }
    if !call.is_new() {
        let mut answer = request(call, outlet, question)?;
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

/// The `input_required` result that a fault calls for, whatever the client offered or answered.
pub fn wrongly(call: &Call) -> Option<Value> {
    let is_first_round = call.params["requestState"].is_null();
    let asks = call.faults.contains(&Fault::EndlessInput)
        || call.faults.contains(&Fault::UndeclaredInput) && is_first_round;
    asks.then(|| input_required(question("elicit", "Who?").1))
}

/// Sends a request of our own, and waits for the whole reply.
pub fn request(call: &Call, outlet: &mut dyn Output, mut question: Value) -> Result<Value, Stop> {
    // Small numbers on purpose: a client must not mix them up with the ids of its own requests.
    let id = call.session.next_question.fetch_add(1, SeqCst);
    let (sender, answers) = mpsc::channel();
    call.session
        .asked
        .lock()
        .unwrap()
        .insert(id.to_string(), sender);
    question["jsonrpc"] = "2.0".into();
    question["id"] = id.into();
    outlet.send(&question);
    call.wait_for(outlet, || answers.try_recv().ok())
}

/// The capability that the tool needs, and what it asks.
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

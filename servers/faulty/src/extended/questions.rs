//! This module implements the tools that ask several questions, or questions of a special form.

use serde_json::{Value, json};

use super::missing_capability;
use crate::call::{Call, CallError, CallResult, Output, error};
use crate::catalog::schema;
use crate::client_requests::{question, request};
use crate::faults::Fault;
use crate::methods::INVALID_PARAMS;
use crate::tools::{failure, structured, text};

pub fn sequence(call: &Call, output: &mut dyn Output) -> CallResult {
    let kind = call.string_arg("kind", "elicit");
    if !matches!(kind, "elicit" | "sample" | "roots") {
        return Ok(failure("`kind` must be elicit, sample or roots"));
    }
    let questions = numbered(kind, call.number_arg("count", 2));
    ask(call, output, &questions, |answers| {
        structured(json!({ "answers": answers }))
    })
}

pub fn numbered(kind: &str, count: u64) -> Vec<Value> {
    let nth = |number| question(kind, &format!("Question {number}?")).1;
    (1..=count.min(1000)).map(nth).collect()
}

pub fn form(call: &Call, output: &mut dyn Output) -> CallResult {
    let mut fields = schema("name:string! age:integer admin:boolean colour:string note:string");
    let properties = &mut fields["properties"];
    properties["name"]["default"] = "Ada".into();
    properties["age"]["default"] = 36.into();
    properties["admin"]["default"] = false.into();
    properties["colour"]["default"] = "green".into();
    properties["colour"]["enum"] = json!(["red", "green"]);
    let question = elicitation(json!({ "message": "Who?", "requestedSchema": fields }));
    ask(call, output, &[question], only_answer)
}

pub fn confirm(call: &Call, output: &mut dyn Output) -> CallResult {
    if call.faults.contains(&Fault::SkipQuestion) {
        return Ok(text("deleted"));
    }
    let question = elicitation(json!({ "message": "Delete it?", "requestedSchema": schema("") }));
    ask(call, output, &[question], |answers| {
        let is_accepted = answers[0]["action"] == "accept";
        text(if is_accepted { "deleted" } else { "kept" })
    })
}

pub fn visit(call: &Call, output: &mut dyn Output) -> CallResult {
    ask(call, output, &[url_question(call)], only_answer)
}

/// Returns error -32042 in the one revision that has it, and acts as `visit` in the others.
pub fn visit_required(call: &Call, output: &mut dyn Output) -> CallResult {
    let question = url_question(call);
    if !call.is_2025_11_25() {
        return visit(call, output);
    }
    if let Some(refusal) = check_capability(call, &question) {
        return refusal;
    }
    Err(CallError::Rpc(json!({
        "code": -32042,
        "message": "URL elicitation required",
        "data": { "elicitations": [question["params"]] },
    })))
}

fn url_question(call: &Call) -> Value {
    let mut params =
        json!({ "mode": "url", "message": "Sign in.", "url": "https://faulty.invalid/sign-in" });
    if !call.is_new() {
        params["elicitationId"] = format!("sign-in-{}", call.id).into();
    }
    elicitation(params)
}

fn elicitation(params: Value) -> Value {
    json!({ "method": "elicitation/create", "params": params })
}

fn only_answer(mut answers: Vec<Value>) -> Value {
    structured(answers.remove(0))
}

/// Asks the questions in order, and makes the result from one answer to each.
pub fn ask(
    call: &Call,
    output: &mut dyn Output,
    questions: &[Value],
    finish: impl FnOnce(Vec<Value>) -> Value,
) -> CallResult {
    if let Some(refusal) = questions.iter().find_map(|one| check_capability(call, one)) {
        return refusal;
    }
    let mut answers = Vec::new();
    if call.is_new() {
        answers = answers_so_far(call)?;
    }
    while let Some(question) = questions.get(answers.len()) {
        if call.is_new() {
            return Ok(json!({
                "resultType": "input_required",
                "inputRequests": { key(answers.len()): question },
                "requestState": json!(answers).to_string(),
            }));
        }
        let mut response = request(call, output, question.clone())?;
        match response["result"].take() {
            Value::Null => return Ok(refused(&response)),
            answer => answers.push(answer),
        }
    }
    Ok(finish(answers))
}

/// Returns the answers of earlier rounds, which `requestState` carries, and that of this round.
fn answers_so_far(call: &Call) -> Result<Vec<Value>, CallError> {
    let responses = &call.params["inputResponses"];
    let mut answers: Vec<Value> = match call.params["requestState"].as_str() {
        None if responses.is_null() => Vec::new(),
        state => serde_json::from_str(state.unwrap_or_default())
            .map_err(|_| error(INVALID_PARAMS, "requestState was not sent back"))?,
    };
    answers.extend(responses.get(key(answers.len())).cloned());
    Ok(answers)
}

/// Returns the key in `inputRequests` of the question with this index.
pub fn key(index: usize) -> String {
    format!("question-{}", index + 1)
}

pub fn refused(response: &Value) -> Value {
    failure(format!("the client refused: {}", response["error"]))
}

/// Returns the outcome of the call if the client has not declared what the question needs.
pub fn check_capability(call: &Call, question: &Value) -> Option<CallResult> {
    let offered = call.capabilities();
    let modes = &offered["elicitation"];
    let (is_offered, required) = match question["method"].as_str() {
        Some("roots/list") => (offered["roots"].is_object(), json!({ "roots": {} })),
        Some("sampling/createMessage") => {
            (offered["sampling"].is_object(), json!({ "sampling": {} }))
        }
        _ if question["params"]["mode"] == "url" => (
            modes["url"].is_object() && (call.is_new() || call.is_2025_11_25()),
            json!({ "elicitation": { "url": {} } }),
        ),
        _ => (
            modes["form"].is_object() || *modes == json!({}),
            json!({ "elicitation": { "form": {} } }),
        ),
    };
    (!is_offered).then(|| match call.is_new() {
        true => Err(missing_capability(required)),
        false => Ok(failure(format!("the client does not offer {required}"))),
    })
}

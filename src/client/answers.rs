//! This module holds the answers that a call gives when the server asks for input.

use serde_json::{Value, json};

use super::CallError;
use crate::{
    protocol::{
        json_schema::entries,
        rules::{
            quote,
            requests::{ELICIT, SAMPLE},
        },
    },
    util::text,
};

/// The answers to send if the server requests input.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// The results of elicitations, each as `{action, content}`.
    pub elicitation: AnswerList,
    /// The texts of sampled messages.
    pub sampling: AnswerList,
    /// Whether the caller checks what was asked, so that no other call's requests may be mixed in.
    pub checks_requests: bool,
}

/// The answers to one kind of request.
#[derive(Clone, Debug, Default)]
pub enum AnswerList {
    #[default]
    None,
    /// This answer is given to every request.
    Always(Value),
    /// Each answer is given once.
    InOrder(Vec<Value>),
}

impl AnswerList {
    /// Returns how many requests it takes to use every answer.
    pub fn count(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Always(_) => 1,
            Self::InOrder(answers) => answers.len(),
        }
    }

    fn get(&self, index: usize) -> Option<&Value> {
        match self {
            Self::None => None,
            Self::Always(answer) => Some(answer),
            Self::InOrder(answers) => answers.get(index),
        }
    }
}

impl Answers {
    /// Returns whether it matters which call a request from the server is for.
    pub(super) fn needs_own_requests(&self) -> bool {
        self.checks_requests || self.elicitation.count() + self.sampling.count() > 0
    }

    /// Returns the result for a request that follows `index` earlier ones with the same method.
    pub(super) fn result_for(
        &self,
        method: &str,
        params: &Value,
        index: usize,
    ) -> Result<Value, CallError> {
        match method {
            ELICIT => (self.elicitation.get(index))
                .map(|answer| with_defaults(answer.clone(), params))
                .ok_or_else(|| unanswered(method, params, "elicitation", &self.elicitation)),
            _ => (self.sampling.get(index).filter(|_| method == SAMPLE))
                .map(sampled_message)
                .ok_or_else(|| unanswered(method, params, "sampling", &self.sampling)),
        }
    }
}

/// Fills in the form's defaults for the fields that an accepting answer leaves out.
fn with_defaults(mut answer: Value, params: &Value) -> Value {
    let content = &answer["content"];
    if answer["action"] == "accept" && (content.is_object() || content.is_null()) {
        for (name, field) in entries(&params["requestedSchema"]["properties"]) {
            if !field["default"].is_null() && answer["content"].get(name).is_none() {
                answer["content"][name] = field["default"].clone();
            }
        }
    }
    answer
}

fn sampled_message(text: &Value) -> Value {
    json!({
        "role": "assistant",
        "content": { "type": "text", "text": text },
        "model": env!("CARGO_PKG_NAME"),
        "stopReason": "endTurn",
    })
}

fn unanswered(method: &str, params: &Value, key: &str, answers: &AnswerList) -> CallError {
    let message = params["message"].as_str();
    let message = message.map_or_else(String::new, |text| format!(" (\"{}\")", quote(text)));
    let reason = match answers.count() {
        0 => format!("the step has no `answer.{key}`"),
        count => format!(
            "the step's `answer.{key}` has only {}",
            text::count(count, "answer")
        ),
    };
    CallError::Unanswered(format!(
        "the server requested input with `{method}`{message}, and {reason}"
    ))
}

//! Answering a server that asks back, which is the same in both eras but for the envelope.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use url::Url;

use super::{Answers, CallError};
use crate::protocol::rules::{
    quote,
    requests::{ELICIT, LIST_ROOTS, SAMPLE},
};

/// What this client offers a server.
pub struct ClientFeatures {
    pub capabilities: Value,
    roots: Vec<Value>,
}

impl ClientFeatures {
    pub fn new(capabilities: &Value, roots: &[PathBuf]) -> Self {
        let capabilities = capabilities.as_object().cloned().unwrap_or_default().into();
        Self {
            capabilities,
            roots: roots.iter().filter_map(|path| root(path)).collect(),
        }
    }

    /// The result for one of the server's questions, if there is one to give.
    pub fn answer(&self, method: &str, answers: &Answers) -> Option<Value> {
        match method {
            LIST_ROOTS => Some(json!({ "roots": self.roots })),
            ELICIT => answers.elicitation.clone(),
            SAMPLE => answers.sampling.as_ref().map(|text| {
                json!({
                    "role": "assistant",
                    "content": { "type": "text", "text": text },
                    "model": env!("CARGO_PKG_NAME"),
                    "stopReason": "endTurn",
                })
            }),
            _ => None,
        }
    }
}

fn root(path: &Path) -> Option<Value> {
    let uri = Url::from_file_path(path).ok()?;
    let name = path.file_name().unwrap_or(path.as_os_str());
    Some(json!({ "uri": uri.as_str(), "name": name.to_string_lossy() }))
}

pub fn unanswered(method: &str, params: &Value) -> CallError {
    let key = if method == SAMPLE {
        "sampling"
    } else {
        "elicitation"
    };
    let question = params["message"]
        .as_str()
        .map(|text| format!(" (\"{}\")", quote(text)));
    CallError::Unanswered(format!(
        "the server asked back with `{method}`{}, and the step has no `answer.{key}`",
        question.unwrap_or_default()
    ))
}

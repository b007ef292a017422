//! This module answers a server's requests for roots, elicitation and sampling. Only the envelope
//! differs between the eras.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use url::Url;

use super::{Answers, CallError};
use crate::protocol::rules::{
    quote,
    requests::{ELICIT, LIST_ROOTS, SAMPLE},
};

/// The capabilities and roots that the client offers a server.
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

    /// Returns the result for a request from the server, if there is one.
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

/// Returns the error for an input request that the step has no answer for.
pub fn unanswered(method: &str, params: &Value) -> CallError {
    let key = if method == SAMPLE {
        "sampling"
    } else {
        "elicitation"
    };
    let input_request = params["message"]
        .as_str()
        .map(|text| format!(" (\"{}\")", quote(text)));
    CallError::Unanswered(format!(
        "the server requested input with `{method}`{}, and the step has no `answer.{key}`",
        input_request.unwrap_or_default()
    ))
}

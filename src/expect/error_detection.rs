//! Implements the `verdict` setting, which decides whether a tool's response counts as an error.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::{Response, leaf_matcher::length, messages::MessageFormatter, response::ResponseSource};
use crate::secrets::Secrets;

/// The rule that finds errors in responses that the protocol treats as successful.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ErrorDetection {
    #[default]
    Protocol,
    Keywords,
    Envelope,
}

/// Matches an error keyword. In JSON text, a word at the start of a line follows the `n` of `\n`.
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:\b|\\[nrt])(error|failed|exception)\b").expect("a valid regex")
});

impl ErrorDetection {
    /// Makes the response's `json` field refer to the envelope, wherever the envelope is.
    pub fn read(self, mut response: Response) -> Response {
        response.prefers_text = self == Self::Envelope
            && !response.json().is_some_and(is_envelope)
            && envelope(&response).is_some();
        response
    }

    /// Returns whether the response is an error, by the protocol or by this rule.
    pub fn finds_error(self, response: &Response, secrets: &Secrets) -> bool {
        response.is_error()
            || self
                .failure_reason(response, MessageFormatter(secrets))
                .is_some()
    }

    /// Returns whether the rule adds to the protocol. It never does for a file, a notification or
    /// the like.
    fn applies_to(self, response: &Response) -> bool {
        self != Self::Protocol && !matches!(response.source, ResponseSource::Other { .. })
    }

    /// Returns the reason why this rule rejects a response that the protocol treats as successful.
    pub(super) fn failure_reason(
        self,
        response: &Response,
        formatter: MessageFormatter,
    ) -> Option<String> {
        match self {
            _ if !self.applies_to(response) => None,
            Self::Envelope if let Some(envelope) = envelope(response) => {
                let status = &envelope["status"];
                if let Some(error) = envelope["results"].get("error") {
                    Some(format!(
                        "its `results` contain the error {}",
                        formatter.json(error)
                    ))
                } else if status
                    .as_str()
                    .is_some_and(|status| status.eq_ignore_ascii_case("success"))
                {
                    None
                } else {
                    Some(format!(
                        "its `status` is {}, not \"success\"",
                        formatter.json(status)
                    ))
                }
            }
            _ => {
                let text = response.text().map(Cow::Borrowed);
                let text = text.or_else(|| Some(response.structured()?.to_string().into()))?;
                let word = KEYWORD.captures(&text)?.get(1)?.as_str();
                Some(format!(
                    "its text contains the word \"{word}\": {}",
                    formatter.truncate(&text)
                ))
            }
        }
    }

    pub(super) fn warning(self, response: &Response) -> Option<String> {
        if !self.applies_to(response) {
            return None;
        }
        let results = documents(response).find_map(|json| json.get("results"))?;
        (results.is_null() || length(results) == Some(0))
            .then(|| format!("the response's `results` are empty: {results}"))
    }
}

/// Returns the JSON values that may be the envelope. Some SDKs wrap `structuredContent` in a
/// `result` key, but leave the text as the tool wrote it.
fn documents(response: &Response) -> impl Iterator<Item = &Value> {
    response.json().into_iter().chain(response.json_in_text())
}

fn envelope(response: &Response) -> Option<&Value> {
    documents(response).find(|json| is_envelope(json))
}

fn is_envelope(json: &Value) -> bool {
    let has = |key| json.get(key).is_some();
    has("status") && (has("results") || has("metadata"))
}

//! Creates the responses that are neither a plain reply, a command's output nor an agent's answer.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Response, ResponseKind,
    response::{ImplicitFailure, ResponseSource, without_envelope},
    response_kind::Field,
};
use crate::{process::ProcessExit, protocol::Reply};

fn other(failure: Option<ImplicitFailure>, missing_reason: Option<String>) -> ResponseSource {
    ResponseSource::Other {
        failure,
        missing_reason,
    }
}

impl Response {
    /// Creates the response of a step that has none.
    pub fn empty(duration: Duration) -> Self {
        Self::new(other(None, None), None, duration)
    }

    /// Creates a response that is only text: a file or a line of stderr.
    pub fn from_text(text: String, duration: Duration) -> Self {
        Self::new(other(None, None), Some(text), duration)
    }

    pub fn from_missing_file(path: &str) -> Self {
        let message = format!("the file `{path}` does not exist");
        let failure = ImplicitFailure {
            message: message.clone(),
            unless: &[Field::Text],
        };
        Self::new(other(Some(failure), Some(message)), None, Duration::ZERO)
    }

    pub fn from_notification(notification: Value, duration: Duration) -> Self {
        let params = notification.get("params").cloned();
        Self::empty(duration)
            .with_field(Field::Json, params.unwrap_or_else(|| json!({})))
            .with_field(Field::Result, without_envelope(notification))
    }

    /// Returns a notification with its method, or else the text.
    pub fn shown_as_sent(&self) -> String {
        match self.field(Field::Result) {
            Some(notification) => notification.to_string(),
            None => self.text().unwrap_or_default().to_owned(),
        }
    }

    /// Creates the response of a handshake. `summary` has the same form in both eras.
    pub fn from_handshake(
        summary: Value,
        result: Value,
        stderr: String,
        duration: Duration,
    ) -> Self {
        Self::from_reply(
            ResponseKind::Handshake,
            Reply::Result(result),
            Vec::new(),
            duration,
        )
        .with_field(Field::Json, summary)
        .with_field(Field::Stderr, stderr)
    }

    /// Creates the response for an HTTP status from 400, whose `body` is read as `error`.
    pub fn from_refusal(body: String, error: Value, duration: Duration) -> Self {
        let source = ResponseSource::Server {
            response_kind: ResponseKind::Request,
            reply: Reply::Error(error),
            notifications: json!([]),
        };
        Self::new(source, Some(body), duration)
    }

    /// Creates the response for a server that has ended. If `must_succeed`, any ending but exit
    /// status 0 needs an expectation.
    pub fn from_exit(
        exit: ProcessExit,
        must_succeed: bool,
        stderr: String,
        duration: Duration,
    ) -> Self {
        let ending = format!("the server ended with {exit}");
        let failure = (must_succeed && exit.code() != Some(0)).then(|| ImplicitFailure {
            message: format!("{ending}, expected exit status 0"),
            unless: &[Field::Exit, Field::Signal],
        });
        let mut response = Self::new(other(failure, Some(ending)), None, duration);
        response
            .fields
            .extend(exit.code().map(|code| (Field::Exit, code.into())));
        response
            .fields
            .extend(exit.signal_name().map(|name| (Field::Signal, name.into())));
        response.with_field(Field::Stderr, stderr)
    }

    /// Joins the pages of a `follow`. Its `json` and its `result` are arrays with an item for each
    /// page, and its HTTP status and headers are those of the last page.
    pub fn from_pages(pages: Vec<Self>) -> Self {
        let collect = |field| {
            let values = pages.iter().map(move |page| page.field(field));
            values.map(|value| value.map_or(Value::Null, |value| value.into_owned()))
        };
        let concat = |field| {
            let items = collect(field).filter_map(|value| match value {
                Value::Array(items) => Some(items),
                _ => None,
            });
            Value::from_iter(items.flatten())
        };
        let texts = Vec::from_iter(pages.iter().filter_map(Self::text));
        let text = (!texts.is_empty()).then(|| texts.join("\n"));
        let duration = pages.iter().map(|page| page.duration).sum();
        let mut joined = Self::new(other(None, None), text, duration)
            .with_field(Field::Json, Value::from_iter(collect(Field::Json)))
            .with_field(Field::Result, Value::from_iter(collect(Field::Result)))
            .with_field(Field::Notifications, concat(Field::Notifications))
            .with_field(Field::Asked, concat(Field::Asked));
        for page in pages.into_iter().rev() {
            joined.messages.extend(page.messages);
            joined.fields.extend(page.fields);
        }
        joined
    }
}

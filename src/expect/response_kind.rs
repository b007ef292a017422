//! Defines the kinds of response and the fields that each one has.

use super::{
    compare::JsonType,
    table::{KeySpec, key_name},
};
use crate::protocol::ListKind;

/// The kind of step that produced a response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResponseKind {
    Tool,
    Resource,
    Prompt,
    List(ListKind),
    Request,
    Send,
    Subscribe,
    Handshake,
    Stop,
    /// A message that gets no reply. It holds the key of the step.
    Sent(&'static str),
    Notification,
    StderrLine,
    File,
    Run,
    Agent,
    /// The step has no response. It holds the key of the step.
    Empty(&'static str),
}

impl ResponseKind {
    /// Returns whether the step sends a request, during which the server may ask questions.
    pub fn is_request(self) -> bool {
        matches!(
            self,
            Self::Tool | Self::Resource | Self::Prompt | Self::List(_) | Self::Request | Self::Send
        )
    }

    /// Returns whether the response is a result or an error.
    pub(super) fn is_reply(self) -> bool {
        self.is_request() || matches!(self, Self::Subscribe | Self::Handshake)
    }

    /// Returns whether the step makes an HTTP request if the server has a `url`.
    pub fn is_sent(self) -> bool {
        self.is_reply() || matches!(self, Self::Sent(_))
    }

    /// Describes the step for a message, as in "a `tool` step".
    pub(super) fn describe_step(self) -> String {
        let action = match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
            Self::List(kind) => return format!("a list of {}", kind.name()),
            Self::Request => "request",
            Self::Send => "send",
            Self::Subscribe => "subscribe",
            Self::Handshake => "handshake",
            Self::Stop => "stop",
            Self::Notification => return "a `wait` for a notification".to_owned(),
            Self::StderrLine => return "a `wait` for stderr".to_owned(),
            Self::File => "read-file",
            Self::Run => "run",
            Self::Agent => "agent",
            Self::Sent(action) | Self::Empty(action) => action,
        };
        let article = if action.starts_with(['a', 'u']) {
            "an"
        } else {
            "a"
        };
        format!("{article} `{action}` step")
    }

    pub(super) fn has(self, field: Field) -> bool {
        let has_body = !matches!(self, Self::Stop | Self::Empty(_));
        match field {
            Field::Text => has_body && !matches!(self, Self::List(_) | Self::Notification),
            Field::Json => has_body,
            Field::Result => self.is_reply() || self == Self::Notification,
            Field::Notifications | Field::Asked => self.is_request(),
            Field::Names => matches!(self, Self::List(_)),
            Field::Uris => matches!(
                self,
                Self::List(ListKind::Resources | ListKind::ResourceTemplates)
            ),
            Field::Exit | Field::Stderr => matches!(self, Self::Run | Self::Stop | Self::Handshake),
            Field::Signal => self == Self::Stop,
            Field::Status | Field::Headers => self.is_sent(),
            Field::Called => self == Self::Agent,
            Field::Mock => self != Self::Empty("background"),
        }
    }
}

/// A field of a response that matchers and captures can read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Field {
    Text,
    Json,
    Result,
    Names,
    Uris,
    Exit,
    Stderr,
    Signal,
    Notifications,
    Asked,
    Status,
    Headers,
    Called,
    Mock,
}

#[rustfmt::skip]
pub(super) const FIELDS: &[KeySpec<Field>] = &[
    (Field::Text, "text", "The text parts of a result, joined by newlines; a command's stdout; an agent's answer."),
    (Field::Json, "json", "`structuredContent`, or else the text parsed as JSON."),
    (Field::Result, "result", "The raw result, exactly as sent."),
    (Field::Names, "names", "The names in a list."),
    (Field::Uris, "uris", "The URIs in a list of resources or resource templates."),
    (Field::Exit, "exit", "The exit status of a command or a server. It is expected to be 0 by default."),
    (Field::Stderr, "stderr", "What a command or a server wrote to stderr."),
    (Field::Signal, "signal", "The signal that ended a server, such as \"SIGTERM\"."),
    (Field::Notifications, "notifications", "The `{method, params}` of each notification between the request and its reply."),
    (Field::Asked, "asked", "The `{method, params}` of each question that the server asked during the step."),
    (Field::Status, "status", "The status of the HTTP response. From 400, that response is the answer."),
    (Field::Headers, "headers", "The headers of the HTTP response, with names in lower case."),
    (Field::Mock, "mock", "For each mock, the `{method, path, query, headers, text, json}` of the requests that it received during the step."),
    (Field::Called, "called", "The tools that an agent actually called."),
];

impl Field {
    pub fn name(self) -> &'static str {
        key_name(FIELDS, self)
    }

    /// Returns the type of the field, if it is the same in every response.
    pub fn fixed_type(self) -> Option<JsonType> {
        match self {
            Self::Json | Self::Result => None,
            Self::Text | Self::Stderr | Self::Signal => Some(JsonType::String),
            Self::Exit | Self::Status => Some(JsonType::Number),
            Self::Headers | Self::Mock => Some(JsonType::Object),
            Self::Names | Self::Uris | Self::Notifications | Self::Asked | Self::Called => {
                Some(JsonType::Array)
            }
        }
    }
}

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
    Write,
    Run,
    Agent,
}

impl ResponseKind {
    pub fn is_request(self) -> bool {
        !matches!(self, Self::Write | Self::Run | Self::Agent)
    }

    /// Describes the step for a message, as in "a `tool` step".
    pub(super) fn describe_step(self) -> String {
        let action = match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
            Self::List(kind) => return format!("a list of {}", kind.name()),
            Self::Request => "request",
            Self::Write => "write",
            Self::Run => "run",
            Self::Agent => return "an `agent` step".to_owned(),
        };
        format!("a `{action}` step")
    }

    pub(super) fn has(self, field: Field) -> bool {
        match field {
            Field::Text => !matches!(self, Self::List(_) | Self::Write),
            Field::Json => self != Self::Write,
            Field::Result | Field::Notifications => self.is_request(),
            Field::Names => matches!(self, Self::List(_)),
            Field::Uris => matches!(
                self,
                Self::List(ListKind::Resources | ListKind::ResourceTemplates)
            ),
            Field::Exit | Field::Stderr => self == Self::Run,
            Field::Called => self == Self::Agent,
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
    Notifications,
    Called,
}

#[rustfmt::skip]
pub(super) const FIELDS: &[KeySpec<Field>] = &[
    (Field::Text, "text", "The text parts of a result, joined by newlines; a command's stdout; an agent's answer."),
    (Field::Json, "json", "`structuredContent`, or else the text parsed as JSON."),
    (Field::Result, "result", "The raw result, exactly as sent."),
    (Field::Names, "names", "The names in a list."),
    (Field::Uris, "uris", "The URIs in a list of resources or resource templates."),
    (Field::Exit, "exit", "A command's exit status. It is expected to be 0 by default."),
    (Field::Stderr, "stderr", "What a command wrote to stderr."),
    (Field::Notifications, "notifications", "The `{method, params}` of each notification between the request and its reply."),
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
            Self::Text | Self::Stderr => Some(JsonType::String),
            Self::Exit => Some(JsonType::Number),
            Self::Names | Self::Uris | Self::Notifications | Self::Called => Some(JsonType::Array),
        }
    }
}

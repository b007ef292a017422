//! Parses the `expect` table of a step.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use super::{
    ResponseKind, SnapshotKey,
    compare::JsonType,
    http_checks::{check_header_case, check_requests},
    matcher::Matchers,
    response_kind::{FIELDS, Field},
    snapshot::Snapshot,
    table::{KeySpec, key_names, lookup, non_empty_table},
};
use crate::{
    syntax::{
        document::{Diagnostic, Diagnostics, Entry, Fields, Node, NodeKind, Spanned},
        vars::Text,
    },
    util::text,
};

/// The `expect` table of a step.
#[derive(Clone, Debug, Default)]
pub struct Expect(pub(super) Arc<[Spanned<Expectation>]>);

/// One key of an `expect` table.
#[derive(Debug)]
pub(super) enum Expectation {
    Field(Field, Matchers),
    /// The matchers for the requests that each of these mocks received.
    Mocks(Box<[MockMatchers]>),
    /// The response must be an error. If there are no matchers, any error is accepted.
    Error(Box<[(ErrorField, Matchers)]>),
    /// The response may be a result or an error.
    ErrorAllowed,
    Duration(Duration),
    Snapshot(Box<Snapshot>),
}

/// A key of `expect.error`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ErrorField {
    Kind,
    Code,
    Message,
    Data,
}

#[rustfmt::skip]
pub(super) const ERROR_FIELDS: &[KeySpec<ErrorField>] = &[
    (ErrorField::Kind, "kind", "\"tool\" for `isError` or a failed verdict; \"protocol\" for a JSON-RPC error."),
    (ErrorField::Code, "code", "The code of a JSON-RPC error."),
    (ErrorField::Message, "message", "The message of a JSON-RPC error, or the text of a tool error."),
    (ErrorField::Data, "data", "The `data` of a JSON-RPC error."),
];

pub(super) const ERROR_KINDS: [&str; 2] = ["tool", "protocol"];

fn keys() -> impl Iterator<Item = &'static str> {
    key_names(FIELDS).chain(["error", "duration", "snapshot"])
}

fn is_supported(key: &str, response_kind: ResponseKind) -> bool {
    match lookup(FIELDS, key) {
        Some(field) => response_kind.has(field),
        None if key == "error" => response_kind.is_reply(),
        None if key == "snapshot" => response_kind.has(Field::Json),
        None => !matches!(response_kind, ResponseKind::Empty(_) | ResponseKind::File),
    }
}

impl Expect {
    pub fn read(
        node: &Node,
        response_kind: ResponseKind,
        root: &Path,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let entries = diagnostics
            .keep(non_empty_table(node, "`expect`"))
            .unwrap_or_default();
        let read = |entry: &Entry| {
            diagnostics.keep(validate_key(entry, response_kind))?;
            let value = Expectation::read(entry, root, diagnostics)?;
            Some(Spanned {
                value,
                span: entry.span.clone(),
            })
        };
        let expect = Self(entries.iter().filter_map(read).collect());
        if matches!(response_kind, ResponseKind::Sent(_)) && node.get("status").is_none() {
            diagnostics.keep(expect.check_needs_no_body(response_kind));
        }
        expect
    }

    /// Rejects an expectation for the body of a response that is always empty.
    fn check_needs_no_body(&self, response_kind: ResponseKind) -> Result<(), Diagnostic> {
        let found = self.0.iter().find(|expectation| {
            matches!(
                expectation.value,
                Expectation::Field(Field::Text | Field::Json, _) | Expectation::Snapshot(_)
            )
        });
        found.map_or(Ok(()), |expectation| {
            let message = format!("{} gets no reply to check", response_kind.describe_step());
            Err(Diagnostic::at(&expectation.span, message)
                .help("to check the body of an HTTP refusal, add `expect.status`"))
        })
    }

    /// Visits every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        for expectation in self.iter() {
            match expectation {
                Expectation::Field(_, matchers) => matchers.visit(visit),
                Expectation::Error(fields) => fields
                    .iter()
                    .for_each(|(_, matchers)| matchers.visit(visit)),
                Expectation::Mocks(mocks) => {
                    mocks.iter().for_each(|(_, matchers)| matchers.visit(visit))
                }
                Expectation::Snapshot(snapshot) => snapshot.visit(visit),
                Expectation::ErrorAllowed | Expectation::Duration(_) => {}
            }
        }
    }

    /// Returns whether the request must ask for progress and log notifications.
    pub fn needs_notifications(&self) -> bool {
        self.checks_field(Field::Notifications)
    }

    /// Returns whether any expectation checks the tools that an agent called.
    pub fn needs_calls(&self) -> bool {
        self.checks_field(Field::Called)
    }

    pub fn checks_asked(&self) -> bool {
        self.checks_field(Field::Asked)
    }

    pub fn checks_exit(&self) -> bool {
        self.checks_field(Field::Exit)
    }

    pub fn checks_status(&self) -> bool {
        self.checks_field(Field::Status)
    }

    /// Returns whether any expectation checks the HTTP response.
    pub fn needs_http(&self) -> bool {
        self.checks_status() || self.checks_field(Field::Headers)
    }

    /// Returns whether `expect.error` requires or allows an error.
    pub fn accepts_error(&self) -> bool {
        self.iter().any(|expectation| {
            matches!(
                expectation,
                Expectation::Error(_) | Expectation::ErrorAllowed
            )
        })
    }

    /// Returns the names under `expect.mock`.
    pub fn mock_names(&self) -> impl Iterator<Item = &Spanned<String>> {
        let mocks = self.iter().flat_map(|expectation| match expectation {
            Expectation::Mocks(mocks) => &mocks[..],
            _ => &[],
        });
        mocks.map(|(name, _)| name)
    }

    pub fn has_snapshot(&self) -> bool {
        self.iter()
            .any(|expectation| matches!(expectation, Expectation::Snapshot(_)))
    }

    pub fn is_timed(&self) -> bool {
        self.iter()
            .any(|expectation| matches!(expectation, Expectation::Duration(_)))
    }

    pub fn snapshot_file(&self, key: &SnapshotKey) -> Option<PathBuf> {
        self.iter().find_map(|expectation| match expectation {
            Expectation::Snapshot(snapshot) => Some(snapshot.file(key)),
            _ => None,
        })
    }

    pub(super) fn checks_field(&self, wanted: Field) -> bool {
        self.iter().any(
            |expectation| matches!(expectation, Expectation::Field(field, _) if *field == wanted),
        )
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Expectation> {
        self.0.iter().map(|expectation| &expectation.value)
    }
}

impl Expectation {
    /// Parses one entry. Returns `None` if it is invalid, or is `false`, which restates the
    /// default.
    fn read(
        Entry { key, value, .. }: &Entry,
        root: &Path,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        if let Some(field) = lookup(FIELDS, key) {
            if field == Field::Mock {
                return read_mocks(value, root, diagnostics).map(Self::Mocks);
            }
            if field == Field::Headers {
                diagnostics.keep(check_header_case(value))?;
            }
            return Some(Self::Field(
                field,
                Matchers::read(value, field.fixed_type(), root, diagnostics)?,
            ));
        }
        match (key.as_str(), &value.kind) {
            ("duration", _) => diagnostics.keep(value.duration()).map(Self::Duration),
            (_, NodeKind::Bool(false)) => None,
            ("error", NodeKind::Bool(true)) => Some(Self::Error([].into())),
            ("error", NodeKind::Table(_)) => read_error(value, root, diagnostics).map(Self::Error),
            ("error", NodeKind::String(word)) if word == "allowed" => Some(Self::ErrorAllowed),
            ("error", _) => {
                let error = value
                    .mismatch("`true`, \"allowed\", or a table of `code`, `message` and `kind`");
                diagnostics.reject(
                    error.help(
                        "to match part of the message, write `expect.error.message.contains`",
                    ),
                )
            }
            _ => Some(Self::Snapshot(Snapshot::read(value, diagnostics)?.into())),
        }
    }
}

/// The name of a mock, and the matchers for its requests.
type MockMatchers = (Spanned<String>, Matchers);

fn read_mocks(
    node: &Node,
    root: &Path,
    diagnostics: &mut Diagnostics,
) -> Option<Box<[MockMatchers]>> {
    let entries = diagnostics.keep(non_empty_table(node, "`expect.mock`"))?;
    let read = |Entry { key, span, value }: &Entry| {
        let name = Spanned {
            value: key.clone(),
            span: span.clone(),
        };
        diagnostics.keep(check_requests(value))?;
        Some((
            name,
            Matchers::read(value, Some(JsonType::Array), root, diagnostics)?,
        ))
    };
    Some(entries.iter().filter_map(read).collect())
}

fn read_error(
    node: &Node,
    root: &Path,
    diagnostics: &mut Diagnostics,
) -> Option<Box<[(ErrorField, Matchers)]>> {
    let entries = diagnostics.keep(non_empty_table(node, "`expect.error`"))?;
    let known: Vec<&str> = key_names(ERROR_FIELDS).collect();
    Fields::new(node, "`expect.error`", &[&known], diagnostics)?;
    let read = |Entry { key, value, .. }: &Entry| {
        let field = lookup(ERROR_FIELDS, key)?;
        let fixed_type = match field {
            ErrorField::Kind => {
                diagnostics.keep(value.choice(&ERROR_KINDS.map(|kind| (kind, ()))))?;
                Some(JsonType::String)
            }
            ErrorField::Code => Some(JsonType::Number),
            ErrorField::Message => Some(JsonType::String),
            ErrorField::Data => None,
        };
        Some((field, Matchers::read(value, fixed_type, root, diagnostics)?))
    };
    Some(entries.iter().filter_map(read).collect())
}

fn validate_key(
    Entry { key, span, .. }: &Entry,
    response_kind: ResponseKind,
) -> Result<(), Diagnostic> {
    let supported = || keys().filter(|key| is_supported(key, response_kind));
    if !keys().any(|known| known == key) {
        let help = if key.starts_with('$') {
            format!("a JSONPath must be nested under a field, as in `expect.json.\"{key}\"`")
        } else {
            text::suggest(key, supported())
        };
        return Err(Diagnostic::at(span, format!("unknown key `{key}` in `expect`")).help(help));
    }
    if is_supported(key, response_kind) {
        return Ok(());
    }
    let error = Diagnostic::at(
        span,
        format!("{} has no `expect.{key}`", response_kind.describe_step()),
    );
    Err(match response_kind {
        ResponseKind::Empty("background") => {
            error.help("move it to the step that awaits the answer")
        }
        ResponseKind::Empty("wait-none") => error.help("to select what must not come, use `where`"),
        ResponseKind::Empty(_) => error,
        _ => error.help(format!(
            "this step supports {}",
            text::quoted_list(supported())
        )),
    })
}

//! Parses the `expect` table of a step.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use super::{
    KeySpec, ResponseKind, SnapshotKey,
    compare::JsonType,
    look_up,
    matcher::Matchers,
    response_kind::{FIELDS, Field},
    snapshot::Snapshot,
    spellings,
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
    /// The response must be an error. If there are no matchers, any error is accepted.
    Error(Box<[(ErrorField, Matchers)]>),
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
pub(super) const ERROR_PARTS: &[KeySpec<ErrorField>] = &[
    (ErrorField::Kind, "kind", "\"tool\" for `isError` or a failed verdict; \"protocol\" for a JSON-RPC error."),
    (ErrorField::Code, "code", "The code of a JSON-RPC error."),
    (ErrorField::Message, "message", "The message of a JSON-RPC error, or the text of a tool error."),
    (ErrorField::Data, "data", "The `data` of a JSON-RPC error."),
];

pub(super) const ERROR_KINDS: [&str; 2] = ["tool", "protocol"];

fn keys() -> impl Iterator<Item = &'static str> {
    spellings(FIELDS).chain(["error", "duration", "snapshot"])
}

fn suits(key: &str, subject: ResponseKind) -> bool {
    match look_up(FIELDS, key) {
        Some(field) => subject.has(field),
        None if key == "error" => subject.is_request(),
        None => subject != ResponseKind::Write,
    }
}

impl Expect {
    pub fn read(
        node: &Node,
        subject: ResponseKind,
        root: &Path,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let entries = diagnostics
            .keep(filled_table(node, "`expect`"))
            .unwrap_or_default();
        let read = |entry: &Entry| {
            diagnostics.keep(vet_key(entry, subject))?;
            let value = Expectation::read(entry, root, diagnostics)?;
            Some(Spanned {
                value,
                span: entry.span.clone(),
            })
        };
        Self(entries.iter().filter_map(read).collect())
    }

    /// Visits every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        for expectation in self.each() {
            match expectation {
                Expectation::Field(_, matchers) => matchers.visit(visit),
                Expectation::Error(parts) => {
                    parts.iter().for_each(|(_, matchers)| matchers.visit(visit))
                }
                Expectation::Snapshot(snapshot) => snapshot.visit(visit),
                Expectation::Duration(_) => {}
            }
        }
    }

    /// Returns whether the request must ask for progress and log notifications.
    pub fn listens(&self) -> bool {
        self.looks_at(Field::Notifications)
    }

    /// Returns whether any expectation checks the tools that an agent called.
    pub fn needs_calls(&self) -> bool {
        self.looks_at(Field::Called)
    }

    pub fn is_timed(&self) -> bool {
        self.each()
            .any(|one| matches!(one, Expectation::Duration(_)))
    }

    pub fn snapshot_file(&self, key: &SnapshotKey) -> Option<PathBuf> {
        self.each().find_map(|one| match one {
            Expectation::Snapshot(snapshot) => Some(snapshot.file(key)),
            _ => None,
        })
    }

    pub(super) fn looks_at(&self, wanted: Field) -> bool {
        self.each()
            .any(|one| matches!(one, Expectation::Field(field, _) if *field == wanted))
    }

    pub(super) fn each(&self) -> impl Iterator<Item = &Expectation> {
        self.0.iter().map(|one| &one.value)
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
        if let Some(field) = look_up(FIELDS, key) {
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
            ("error", _) => {
                let mistake = value.mismatch("`true`, or a table of `code`, `message` and `kind`");
                diagnostics.reject(
                    mistake.help(
                        "to match part of the message, write `expect.error.message.contains`",
                    ),
                )
            }
            _ => Some(Self::Snapshot(Snapshot::read(value, diagnostics)?.into())),
        }
    }
}

fn read_error(
    node: &Node,
    root: &Path,
    diagnostics: &mut Diagnostics,
) -> Option<Box<[(ErrorField, Matchers)]>> {
    let entries = diagnostics.keep(filled_table(node, "`expect.error`"))?;
    let known: Vec<&str> = spellings(ERROR_PARTS).collect();
    Fields::new(node, "`expect.error`", &[&known], diagnostics)?;
    let read = |Entry { key, value, .. }: &Entry| {
        let part = look_up(ERROR_PARTS, key)?;
        let fixed_type = match part {
            ErrorField::Kind => {
                diagnostics.keep(value.choice(&ERROR_KINDS.map(|kind| (kind, ()))))?;
                Some(JsonType::String)
            }
            ErrorField::Code => Some(JsonType::Number),
            ErrorField::Message => Some(JsonType::String),
            ErrorField::Data => None,
        };
        Some((part, Matchers::read(value, fixed_type, root, diagnostics)?))
    };
    Some(entries.iter().filter_map(read).collect())
}

pub(super) fn filled_table<'a>(node: &'a Node, place: &str) -> Result<&'a [Entry], Diagnostic> {
    match node.entries()? {
        [] => Err(Diagnostic::at(
            &node.span,
            format!("an empty {place} does nothing"),
        )),
        entries => Ok(entries),
    }
}

fn vet_key(Entry { key, span, .. }: &Entry, subject: ResponseKind) -> Result<(), Diagnostic> {
    let suitable = || keys().filter(|key| suits(key, subject));
    if !keys().any(|known| known == key) {
        let help = match key.starts_with('$') {
            true => {
                format!("a JSONPath must be nested under a field, as in `expect.json.\"{key}\"`")
            }
            false => text::suggest(key, suitable()),
        };
        return Err(Diagnostic::at(span, format!("unknown key `{key}` in `expect`")).help(help));
    }
    if suits(key, subject) {
        return Ok(());
    }
    let mistake = Diagnostic::at(span, format!("{} has no `expect.{key}`", subject.step()));
    Err(match subject {
        ResponseKind::Write => mistake,
        _ => mistake.help(format!(
            "this step supports {}",
            text::quoted_list(suitable())
        )),
    })
}

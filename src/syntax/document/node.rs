//! This module defines the document tree and converts its values to Rust types.

use std::time::Duration;

use serde_json::{Number, Value};

use super::{Diagnostic, Span, Spanned};
use crate::util::text;

/// A TOML or JSON value with its source span.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub span: Span,
}

/// The type and contents of a [`Node`].
#[derive(Clone, Debug)]
pub enum NodeKind {
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Node>),
    Table(Vec<Entry>),
}

/// A key and its value in a table.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    /// The span of the key.
    pub span: Span,
    pub value: Node,
}

impl Node {
    /// Converts a value that was not written in a file. Every part of it gets `span`.
    pub fn from_json(value: Value, span: &Span) -> Self {
        let entry = |(key, value)| Entry {
            key,
            span: span.clone(),
            value: Self::from_json(value, span),
        };
        let kind = match value {
            Value::Null => NodeKind::Null,
            Value::Bool(flag) => NodeKind::Bool(flag),
            Value::Number(number) => NodeKind::Number(number),
            Value::String(text) => NodeKind::String(text),
            Value::Array(items) => NodeKind::Array(
                items
                    .into_iter()
                    .map(|item| Self::from_json(item, span))
                    .collect(),
            ),
            Value::Object(fields) => NodeKind::Table(fields.into_iter().map(entry).collect()),
        };
        Self {
            kind,
            span: span.clone(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        match &self.kind {
            NodeKind::Table(entries) => entries
                .iter()
                .find(|entry| entry.key == key)
                .map(|entry| &entry.value),
            _ => None,
        }
    }

    pub fn spanned<T>(&self, value: T) -> Spanned<T> {
        Spanned {
            value,
            span: self.span.clone(),
        }
    }

    /// Returns the error for finding this value where `wanted` was expected.
    pub fn mismatch(&self, wanted: &str) -> Diagnostic {
        let found = match &self.kind {
            NodeKind::Null => "null",
            NodeKind::Bool(_) => "a boolean",
            NodeKind::Number(_) => "a number",
            NodeKind::String(_) => "a string",
            NodeKind::Array(_) => "an array",
            NodeKind::Table(_) => "a table",
        };
        Diagnostic::at(&self.span, format!("expected {wanted}, found {found}"))
    }

    pub fn str(&self) -> Result<&str, Diagnostic> {
        match &self.kind {
            NodeKind::String(text) => Ok(text),
            _ => Err(self.mismatch("a string")),
        }
    }

    pub fn string(&self) -> Result<String, Diagnostic> {
        self.str().map(str::to_owned)
    }

    /// Returns a non-blank string with its span.
    pub fn name(&self) -> Result<Spanned<String>, Diagnostic> {
        match self.str()? {
            name if name.trim().is_empty() => {
                Err(Diagnostic::at(&self.span, "a name cannot be empty"))
            }
            name => Ok(self.spanned(name.to_owned())),
        }
    }

    pub fn bool(&self) -> Result<bool, Diagnostic> {
        match self.kind {
            NodeKind::Bool(flag) => Ok(flag),
            _ => Err(self.mismatch("`true` or `false`")),
        }
    }

    pub fn count(&self) -> Result<usize, Diagnostic> {
        match &self.kind {
            NodeKind::Number(number) => number
                .as_u64()
                .and_then(|whole| whole.try_into().ok())
                .ok_or_else(|| {
                    Diagnostic::at(
                        &self.span,
                        format!("expected a whole number, 0 or more, found {number}"),
                    )
                }),
            _ => Err(self.mismatch("a whole number")),
        }
    }

    pub fn duration(&self) -> Result<Duration, Diagnostic> {
        let NodeKind::String(written) = &self.kind else {
            return Err(self.mismatch("a duration").help(DURATION_FORMS));
        };
        parse_duration(written).map_err(|message| Diagnostic::at(&self.span, message))
    }

    /// Returns the value that `choices` pairs with this string.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Diagnostic> {
        let word = self.str()?;
        let found = choices.iter().find(|(name, _)| *name == word);
        found.map(|(_, value)| *value).ok_or_else(|| {
            let names = text::quoted_list(choices.iter().map(|(name, _)| name));
            Diagnostic::at(&self.span, format!("`{word}` is not one of {names}"))
        })
    }

    pub fn array(&self) -> Result<&[Node], Diagnostic> {
        match &self.kind {
            NodeKind::Array(items) => Ok(items),
            _ => Err(self.mismatch("an array")),
        }
    }

    /// Returns the items of an array, or any other value as a slice of one.
    pub fn one_or_many(&self) -> &[Node] {
        match &self.kind {
            NodeKind::Array(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entries(&self) -> Result<&[Entry], Diagnostic> {
        match &self.kind {
            NodeKind::Table(entries) => Ok(entries),
            _ => Err(self.mismatch("a table")),
        }
    }

    pub fn entries_or_empty(&self) -> &[Entry] {
        match &self.kind {
            NodeKind::Table(entries) => entries,
            _ => &[],
        }
    }

    pub fn to_json(&self) -> Value {
        match &self.kind {
            NodeKind::Null => Value::Null,
            NodeKind::Bool(flag) => Value::Bool(*flag),
            NodeKind::Number(number) => Value::Number(number.clone()),
            NodeKind::String(text) => Value::String(text.clone()),
            NodeKind::Array(items) => items.iter().map(Node::to_json).collect(),
            NodeKind::Table(entries) => entries
                .iter()
                .map(|entry| (entry.key.clone(), entry.value.to_json()))
                .collect(),
        }
    }
}

const DURATION_FORMS: &str = r#"expected a number with a unit, such as "250ms", "10s" or "2m""#;

/// The longest duration allowed. The parser accepts durations that would overflow a clock.
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub fn parse_duration(written: &str) -> Result<Duration, String> {
    match humantime::parse_duration(written) {
        Ok(Duration::ZERO) => Err("a duration must be greater than zero".to_owned()),
        Ok(duration) if duration > MAX_DURATION => {
            Err("a duration cannot be longer than a year".to_owned())
        }
        Ok(duration) => Ok(duration),
        Err(_) => Err(format!("invalid duration `{written}`: {DURATION_FORMS}")),
    }
}

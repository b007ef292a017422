//! This module parses strings and values that contain `${…}`. They are parsed once, at load time,
//! so a substituted value is never expanded again.

use serde_json::Value;

use crate::{
    syntax::document::{Diagnostic, Node, NodeKind, Span},
    util::json::map_strings,
};

/// The name of the variable that counts the runs of a step with `repeat`.
pub const REPEAT_INDEX: &str = "repeat.index";

/// A reference to a variable: `${name}`, `${port.NAME}`, `${mock.NAME.url}` or `${env.NAME}`.
#[derive(Clone, Debug, PartialEq)]
pub enum Variable {
    Named(String),
    Port(String),
    /// The URL of a mock, or only its port.
    Mock {
        name: String,
        is_port: bool,
    },
    Env {
        name: String,
        default: Option<String>,
    },
}

#[derive(Clone, Debug)]
pub(super) enum TextPart {
    Literal(String),
    Variable(Variable),
}

/// A string that may contain variables.
#[derive(Clone, Debug)]
pub struct Text {
    pub(super) parts: Box<[TextPart]>,
    pub span: Span,
}

impl Text {
    pub fn read(node: &Node) -> Result<Self, Diagnostic> {
        Self::parse(node.str()?, &node.span)
    }

    /// Works like [`Self::read`], but also accepts a number or a boolean as its text.
    pub fn read_scalar(node: &Node) -> Result<Self, Diagnostic> {
        match node.kind {
            NodeKind::Number(_) | NodeKind::Bool(_) => {
                Ok(Self::literal(&node.to_json().to_string(), &node.span))
            }
            _ => Self::read(node),
        }
    }

    pub fn literal(text: &str, span: &Span) -> Self {
        Self {
            parts: [TextPart::Literal(text.to_owned())].into(),
            span: span.clone(),
        }
    }

    pub fn parse(written: &str, span: &Span) -> Result<Self, Diagnostic> {
        let error = |message| Diagnostic::at(span, message).help("write `$${` for a literal `${`");
        let mut parts = Vec::new();
        let mut literal = String::new();
        let mut rest = written;
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                literal.extend([before, "${"]);
                rest = after;
                continue;
            }
            let (inside, after) = after
                .split_once('}')
                .ok_or_else(|| error("`${` is never closed".to_owned()))?;
            let variable = parse_variable(inside).ok_or_else(|| {
                let invalid = error(format!("invalid variable reference `${{{inside}}}`"));
                if inside.starts_with("mock.") {
                    invalid.help("write `${mock.NAME.url}` or `${mock.NAME.port}`")
                } else {
                    invalid
                }
            })?;
            literal.push_str(before);
            if !literal.is_empty() {
                parts.push(TextPart::Literal(std::mem::take(&mut literal)));
            }
            parts.push(TextPart::Variable(variable));
            rest = after;
        }
        literal.push_str(rest);
        if !literal.is_empty() || parts.is_empty() {
            parts.push(TextPart::Literal(literal));
        }
        Ok(Self {
            parts: parts.into(),
            span: span.clone(),
        })
    }

    /// Returns the string if it contains no variables.
    pub fn as_literal(&self) -> Option<&str> {
        match &*self.parts {
            [TextPart::Literal(text)] => Some(text),
            _ => None,
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.parts.iter().filter_map(|part| match part {
            TextPart::Variable(variable) => Some(variable),
            TextPart::Literal(_) => None,
        })
    }
}

fn parse_variable(inside: &str) -> Option<Variable> {
    if let Some(name) = inside.strip_prefix("port.") {
        return is_name(name).then(|| Variable::Port(name.to_owned()));
    }
    if let Some((name, part @ ("url" | "port"))) = inside
        .strip_prefix("mock.")
        .and_then(|rest| rest.rsplit_once('.'))
    {
        return is_name(name).then(|| Variable::Mock {
            name: name.to_owned(),
            is_port: part == "port",
        });
    }
    let Some(reference) = inside.strip_prefix("env.") else {
        return (is_name(inside) || inside == REPEAT_INDEX)
            .then(|| Variable::Named(inside.to_owned()));
    };
    let (name, default) = match reference.split_once(":-") {
        Some((_, default)) if default.contains("${") => return None,
        Some((name, default)) => (name, Some(default.to_owned())),
        None => (reference, None),
    };
    is_name(name).then(|| Variable::Env {
        name: name.to_owned(),
        default,
    })
}

/// Escapes `text` so that no part of it is parsed as a variable.
pub fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

/// Applies [`escape`] to every string and key in `value`.
pub fn escape_all(value: Value) -> Value {
    map_strings(value, &escape)
}

pub fn is_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

/// A JSON value with variables in its strings and keys.
#[derive(Clone, Debug)]
pub enum Template {
    Fixed(Value),
    Text(Text),
    Array(Vec<Template>),
    Object(Vec<(Text, Template)>),
}

impl Template {
    pub fn read(node: &Node) -> Result<Self, Diagnostic> {
        Ok(match &node.kind {
            NodeKind::String(written) if written.contains("${") => Self::Text(Text::read(node)?),
            NodeKind::Array(items) if mentions_variable(node) => {
                Self::Array(items.iter().map(Self::read).collect::<Result<_, _>>()?)
            }
            NodeKind::Table(entries) if mentions_variable(node) => {
                let pairs = entries.iter().map(|entry| {
                    Ok((
                        Text::parse(&entry.key, &entry.span)?,
                        Self::read(&entry.value)?,
                    ))
                });
                Self::Object(pairs.collect::<Result<_, Diagnostic>>()?)
            }
            _ => Self::Fixed(node.to_json()),
        })
    }

    /// Returns the size in bytes before variables are expanded.
    pub(super) fn literal_size(&self) -> usize {
        let text_size = |text: &Text| -> usize {
            let size = |part: &TextPart| match part {
                TextPart::Literal(literal) => literal.len(),
                TextPart::Variable(_) => 0,
            };
            text.parts.iter().map(size).sum()
        };
        match self {
            Self::Fixed(value) => size_of_value(value),
            Self::Text(text) => text_size(text),
            Self::Array(items) => items.iter().map(Self::literal_size).sum(),
            Self::Object(pairs) => pairs
                .iter()
                .map(|(key, value)| text_size(key) + value.literal_size())
                .sum(),
        }
    }

    /// Calls `visit` with every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        match self {
            Self::Fixed(_) => {}
            Self::Text(text) => visit(text),
            Self::Array(items) => items.iter().for_each(|item| item.visit(visit)),
            Self::Object(pairs) => {
                for (key, value) in pairs {
                    visit(key);
                    value.visit(visit);
                }
            }
        }
    }
}

fn mentions_variable(node: &Node) -> bool {
    match &node.kind {
        NodeKind::String(written) => written.contains("${"),
        NodeKind::Array(items) => items.iter().any(mentions_variable),
        NodeKind::Table(entries) => entries
            .iter()
            .any(|entry| entry.key.contains("${") || mentions_variable(&entry.value)),
        _ => false,
    }
}

pub(super) fn size_of_value(value: &Value) -> usize {
    value
        .as_str()
        .map_or_else(|| value.to_string().len(), str::len)
}

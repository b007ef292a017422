//! This module reads the values that several kinds of file have in common.

use std::{collections::HashSet, sync::Arc};

use crate::{
    secrets::Secrets,
    syntax::{
        document::{Diagnostic, Diagnostics, Entry, Fields, Node, NodeKind, Spanned},
        vars::{self, Definitions, Template, Text},
    },
};

/// A list of environment variables to set. A value of `None` removes the variable.
pub type EnvTable = Vec<(String, Option<Text>)>;

pub fn read_env(fields: &mut Fields) -> EnvTable {
    fields.map("env", |entry| {
        if entry.key.is_empty() || entry.key.contains(['=', '\0']) {
            let message = format!("`{}` is not a valid environment variable name", entry.key);
            return Err(Diagnostic::at(&entry.span, message));
        }
        read_or_remove(&entry.value)
    })
}

/// Reads the value of a variable or a header. It is `None` for `false`, which removes it.
pub fn read_or_remove(node: &Node) -> Result<Option<Text>, Diagnostic> {
    match node.kind {
        NodeKind::Bool(false) => Ok(None),
        _ => Text::read_scalar(node).map(Some),
    }
}

/// Reads `[vars]`, or a row of `each`.
pub fn read_definitions(node: &Node, diagnostics: &mut Diagnostics) -> Option<Arc<Definitions>> {
    let entries = diagnostics.keep(node.entries())?.iter();
    let definitions = entries.filter_map(|entry| diagnostics.keep(read_definition(entry)));
    Some(Arc::new(definitions.collect()))
}

fn read_definition(entry: &Entry) -> Result<(String, Template), Diagnostic> {
    let name = &entry.key;
    if vars::BUILT_IN.contains(&name.as_str()) {
        let message = format!("`${{{name}}}` is built in, and cannot be defined");
        return Err(Diagnostic::at(&entry.span, message).help("choose another name"));
    }
    if !vars::is_name(name) {
        let message = format!("`{name}` is not a valid variable name");
        return Err(Diagnostic::at(&entry.span, message).help("use letters, digits, `_` and `-`"));
    }
    Ok((name.clone(), Template::read(&entry.value)?))
}

/// Returns the tables of `[[key]]`.
pub fn read_array<'a>(fields: &mut Fields<'a, '_>, key: &str) -> &'a [Node] {
    let read = |node: &'a Node| node.array().map_err(|_| not_an_array(node, key));
    fields.get(key, read).unwrap_or_default()
}

pub fn not_an_array(node: &Node, header: &str) -> Diagnostic {
    let help = format!("use double brackets, as in `[[{header}]]`");
    node.mismatch("an array of tables").help(help)
}

/// Registers the secrets written in a file, before a message can quote their lines.
pub fn register_secrets(node: &Node, secrets: &Secrets) {
    for table in node.one_or_many() {
        for entry in table.entries_or_empty() {
            match entry.key.as_str() {
                "env" | "headers" => register_values(&entry.value, &|name, value| {
                    secrets.learn(name, &vars::to_text(value))
                }),
                "vars" | "each" => register_values(&entry.value, &|name, value| {
                    secrets.learn_variable(name, &value)
                }),
                "auth" => super::auth::register_secrets(&entry.value, secrets),
                "url" | "record" | "run" | "extra-args" => {
                    register_arguments(&entry.value, secrets)
                }
                // A server's `args` is an array, and a tool's is not.
                "args" if entry.value.array().is_ok() => register_arguments(&entry.value, secrets),
                "args" | "params" | "expect" | "where" | "json" => {}
                _ => register_secrets(&entry.value, secrets),
            }
        }
    }
}

fn register_arguments(node: &Node, secrets: &Secrets) {
    let words = read_words(node).unwrap_or_default().into_iter();
    let literal = words.map(|word| {
        if word.value.starts_with("${") {
            String::new()
        } else {
            word.value
        }
    });
    secrets.learn_arguments(&Vec::from_iter(literal));
}

fn register_values(node: &Node, learn: &dyn Fn(&str, serde_json::Value)) {
    for entry in node.one_or_many().iter().flat_map(Node::entries_or_empty) {
        if let Ok(Template::Fixed(value)) = Template::read(&entry.value) {
            learn(&entry.key, value);
        }
    }
}

/// Reads a command: an array of words, or a string that is split as a shell would split it.
pub fn read_words(node: &Node) -> Result<Vec<Spanned<String>>, Diagnostic> {
    let word = |item: &Node| match &item.kind {
        NodeKind::Number(_) | NodeKind::Bool(_) => Ok(item.spanned(item.to_json().to_string())),
        _ => Ok(item.spanned(item.string()?)),
    };
    let words: Vec<_> = match &node.kind {
        NodeKind::Array(items) => items.iter().map(word).collect::<Result<_, Diagnostic>>()?,
        NodeKind::String(line) => shell_words::split(line)
            .map_err(|error| {
                Diagnostic::at(&node.span, format!("failed to split the command: {error}"))
            })?
            .into_iter()
            .map(|word| node.spanned(word))
            .collect(),
        _ => return Err(node.mismatch("an array of words, or a string")),
    };
    if words.is_empty() {
        return Err(Diagnostic::at(&node.span, "a command needs a program"));
    }
    Ok(words)
}

/// Reads the value of an action that has no argument, such as `handshake = true`.
pub fn read_true(node: &Node) -> Result<(), Diagnostic> {
    if node.bool()? {
        return Ok(());
    }
    Err(Diagnostic::at(&node.span, "expected `true`, found `false`")
        .help("to leave the step out, remove it"))
}

/// Reads a `headers` table, and reports names that differ only in case.
pub fn read_headers<T>(
    fields: &mut Fields,
    read: impl Fn(&Node) -> Result<T, Diagnostic>,
) -> Vec<(String, T)> {
    let mut names = HashSet::new();
    for entry in fields
        .node("headers")
        .map_or(&[][..], Node::entries_or_empty)
    {
        if !names.insert(entry.key.to_ascii_lowercase()) {
            let message = format!("duplicate header `{}`", entry.key);
            fields.diagnostics.add(
                Diagnostic::at(&entry.span, message).help("header names are case-insensitive"),
            );
        }
    }
    fields.map("headers", |entry| read(&entry.value))
}

//! This module reads the actions that send a message to a server.

use serde_json::{Value, json};

use super::Action;
use crate::{
    config::{
        keys::{self, Key},
        value_schemas,
    },
    protocol::ListKind,
    syntax::{
        document::{Diagnostic, Diagnostics, Fields, Node, NodeKind},
        vars::{Template, Text},
    },
    util::numbers,
};

#[rustfmt::skip]
const FILE_KEYS: &[Key] = &[
    Key::new("file", value_schemas::string, "The file to send, relative to the project root."),
];

/// What a `send` step sends.
#[derive(Debug)]
pub enum RawMessage {
    Text(Text),
    File(Text),
}

pub(super) fn read_tool(fields: &mut Fields) -> Option<Action> {
    let args = fields.get("args", read_object);
    let name = fields.get("tool", Text::read)?;
    Some(Action::Tool { name, args })
}

pub(super) fn read_resource(fields: &mut Fields) -> Option<Action> {
    fields.get("resource", Text::read).map(Action::Resource)
}

pub(super) fn read_prompt(fields: &mut Fields) -> Option<Action> {
    let args = fields.get("args", read_object);
    let name = fields.get("prompt", Text::read)?;
    Some(Action::Prompt { name, args })
}

pub(super) fn read_list(fields: &mut Fields) -> Option<Action> {
    let kinds = ListKind::ALL.map(|kind| (kind.name(), kind));
    fields
        .get("list", |node| node.choice(&kinds))
        .map(Action::List)
}

pub(super) fn read_request(fields: &mut Fields) -> Option<Action> {
    let params = fields.get("params", read_object);
    let method = fields.get("request", Text::read)?;
    Some(Action::Request { method, params })
}

pub(super) fn read_notify(fields: &mut Fields) -> Option<Action> {
    let params = fields.get("params", read_object);
    let method = fields.get("notify", Text::read)?;
    Some(Action::Notify { method, params })
}

pub(super) fn send_schema() -> Value {
    let mut file = keys::schema(&[FILE_KEYS]);
    file["required"] = json!(["file"]);
    json!({ "anyOf": [value_schemas::string(), file] })
}

pub(super) fn read_send(fields: &mut Fields) -> Option<Action> {
    let expects_reply = fields.get("reply", Node::bool).unwrap_or(true);
    let message = fields.nested("send", read_message)?;
    Some(Action::Send {
        message,
        expects_reply,
    })
}

fn read_message(node: &Node, diagnostics: &mut Diagnostics) -> Option<RawMessage> {
    match node.kind {
        NodeKind::String(_) => diagnostics.keep(Text::read(node)).map(RawMessage::Text),
        NodeKind::Table(_) => keys::open(node, "`send`", &[FILE_KEYS], diagnostics)?
            .require("file", Text::read)
            .map(RawMessage::File),
        _ => diagnostics.reject(node.mismatch("a string, or `{ file = \"path\" }`")),
    }
}

/// Reads a table, a JSON string, or a single variable that contains either.
pub fn read_object(node: &Node) -> Result<Template, Diagnostic> {
    match &node.kind {
        NodeKind::Table(_) => Template::read(node),
        _ => Template::read(&expand_json(node)?),
    }
}

/// Parses a JSON string into a table. This happens before variables are expanded, so that no value
/// can change the structure.
pub fn expand_json(node: &Node) -> Result<Node, Diagnostic> {
    let written = match &node.kind {
        NodeKind::Table(_) => return Ok(node.clone()),
        NodeKind::String(written) => written,
        _ => return Err(node.mismatch("a table, or a string of JSON")),
    };
    if written.starts_with("${") && written.find('}') == Some(written.len() - 1) {
        return Ok(node.clone());
    }
    let value: serde_json::Value = serde_json::from_str(written).map_err(|error| {
        let diagnostic =
            Diagnostic::at(&node.span, format!("invalid JSON in this string: {error}"));
        if written.contains("${") {
            diagnostic.help(r#"put variables in quotes: "${n}" keeps the type of `n`"#)
        } else {
            diagnostic
        }
    })?;
    numbers::check_exact(written).map_err(|message| Diagnostic::at(&node.span, message))?;
    let parsed = Node::from_json(value, &node.span);
    parsed
        .entries()
        .map_err(|_| parsed.mismatch("a JSON object"))?;
    Ok(parsed)
}

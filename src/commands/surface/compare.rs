//! This module classifies the changes between two surfaces.

use serde_json::{Value, json};

use super::{
    change::{breaking, compatible, diff_entries, noun, transition, unproved},
    handshake,
    model::Surface,
    schema::{self, SchemaRole},
};
use crate::protocol::{ListKind, json_schema::items, rules::Violation};

/// The keys that only people and models read, and that no program depends on.
const DESCRIPTIVE_KEYS: [&str; 5] = ["description", "title", "name", "icons", "_meta"];

/// Each tool hint, the value that makes a guarantee, and a description of it. An absent hint
/// guarantees nothing.
const HINTS: [(&str, bool, &str); 4] = [
    ("readOnlyHint", true, "read-only"),
    ("destructiveHint", false, "non-destructive"),
    ("idempotentHint", true, "idempotent"),
    ("openWorldHint", false, "closed to the outside world"),
];

pub fn changes(old: &Surface, new: &Surface) -> Vec<Violation> {
    let mut all = handshake::changes(old, new);
    for kind in ListKind::ALL {
        let noun = noun(kind);
        for (name, old, new) in diff_entries(&old.lists[kind.name()], &new.lists[kind.name()]) {
            let found = match (old, new) {
                (Value::Null, _) => vec![compatible(format!("the {noun} was added"))],
                (_, Value::Null) => vec![breaking(format!("the {noun} was removed"))],
                _ => diff_entries(old, new)
                    .flat_map(|(key, old, new)| compare_field(kind, key, old, new))
                    .collect(),
            };
            all.extend(found.into_iter().map(|each| each.about(name)));
        }
    }
    all
}

fn compare_field(kind: ListKind, key: &str, old: &Value, new: &Value) -> Vec<Violation> {
    let its = |text: &str| format!("its `{key}` {text}");
    let is_table = |value: &Value| value.is_object() || value.is_null();
    let are_tables = is_table(old) && is_table(new);
    vec![match (key, old, new) {
        ("inputSchema", ..) => return schema::changes(SchemaRole::Input, old, new),
        ("arguments", ..) if kind == ListKind::Prompts => {
            return schema::changes(SchemaRole::Input, &prompt_schema(old), &prompt_schema(new));
        }
        ("outputSchema" | "mimeType", Value::Null, _) => compatible(its("was added")),
        ("outputSchema" | "mimeType", _, Value::Null) => breaking(its("was removed")),
        ("outputSchema", ..) => return schema::changes(SchemaRole::Output, old, new),
        ("mimeType", ..) => breaking(its(&transition(old, new))),
        ("annotations", ..) if kind != ListKind::Tools => compatible(its("changed")),
        ("annotations", ..) if are_tables => return compare_hints(old, new),
        ("execution", ..) if are_tables => {
            return diff_entries(old, new)
                .filter_map(compare_execution)
                .collect();
        }
        _ if DESCRIPTIVE_KEYS.contains(&key) => compatible(its("changed")),
        _ => unproved(its(&transition(old, new))),
    }]
}

fn compare_execution((key, old, new): (&str, &Value, &Value)) -> Option<Violation> {
    let text = format!("its `execution.{key}` {}", transition(old, new));
    let task_support = |value| match value {
        &Value::Null => Some("forbidden"),
        value => value.as_str(),
    };
    Some(match (key, task_support(old), task_support(new)) {
        ("taskSupport", Some(old), Some(new)) if old == new => return None,
        ("taskSupport", Some("forbidden" | "required"), Some("optional")) => compatible(text),
        ("taskSupport", _, Some("forbidden" | "required")) => breaking(text),
        _ => unproved(text),
    })
}

fn compare_hints(old: &Value, new: &Value) -> Vec<Violation> {
    let is_read_only = |hints: &Value| hints["readOnlyHint"] == true;
    let classify = |(key, before, after): (&str, &Value, &Value)| {
        let text = format!("its annotation `{key}` {}", transition(before, after));
        let Some((_, guarantee, quality)) = HINTS.iter().find(|(hint, ..)| *hint == key) else {
            return if key == "title" {
                compatible(text)
            } else {
                unproved(text)
            };
        };
        // These two hints apply only to a tool that writes.
        let is_irrelevant = ["destructiveHint", "idempotentHint"].contains(&key)
            && (is_read_only(old) || is_read_only(new));
        match (before == guarantee, after == guarantee) {
            (true, false) if !is_irrelevant => breaking(format!("it is no longer {quality}")),
            (false, true) if !is_irrelevant => compatible(format!("it is now {quality}")),
            _ => compatible(text),
        }
    };
    diff_entries(old, new).map(classify).collect()
}

/// Converts a prompt's arguments to an equivalent schema.
fn prompt_schema(arguments: &Value) -> Value {
    let named = items(arguments)
        .iter()
        .filter_map(|argument| Some((argument["name"].as_str()?, argument)));
    let required: Value = named
        .clone()
        .filter(|(_, argument)| argument["required"] == true)
        .map(|(name, _)| name)
        .collect();
    let properties: Value = named
        .map(|(name, argument)| {
            (
                name,
                json!({ "title": argument["title"], "description": argument["description"] }),
            )
        })
        .collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

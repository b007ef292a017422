//! This module records and compares a server's name, instructions and capabilities.

use serde_json::{Value, json};

use super::{
    change::{breaking, compatible, diff_entries, transition, unproved},
    model::Surface,
};
use crate::protocol::{self, ListKind, json_schema::entries, rules::Violation};

/// The capability groups. Each key in a group is a capability with its own opaque settings.
const GROUPS: [&str; 2] = ["experimental", "extensions"];

/// Extracts the same summary from an `initialize` or a `server/discover` result. The version is
/// omitted, since it changes with every release.
pub fn summarize(result: &Value) -> Value {
    let identity = protocol::server_info(result);
    let mut capabilities = json!({});
    for (name, value) in entries(&result["capabilities"]).filter(|(_, value)| is_declared(value)) {
        if !GROUPS.contains(&name.as_str()) {
            capabilities[name] = declared(value);
        } else if entries(value).next().is_some() {
            capabilities[name] = value.clone();
        }
    }
    capabilities.sort_all_objects();
    let mut summary = json!({});
    for (key, text) in [
        ("name", &identity["name"]),
        ("instructions", &result["instructions"]),
    ] {
        if !text.is_null() && text != "" {
            summary[key] = text.clone();
        }
    }
    summary["capabilities"] = capabilities;
    summary
}

/// Returns whether a capability is declared. Some SDKs write `false` or `null` for an unsupported
/// one.
fn is_declared(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}

fn declared(value: &Value) -> Value {
    if !value.is_object() {
        return value.clone();
    }
    entries(value)
        .filter(|(_, value)| is_declared(value))
        .map(|(name, value)| (name, declared(value)))
        .collect()
}

/// Returns the changes to the summary, or none if either surface comes from a version 1 file.
pub fn changes(recorded: &Surface, offered: &Surface) -> Vec<Violation> {
    let (Some(old), Some(new)) = (&recorded.server, &offered.server) else {
        return Vec::new();
    };
    let mut all = Vec::new();
    if old["name"] != new["name"] {
        let transition = transition(&old["name"], &new["name"]);
        all.push(compatible(format!("the server's name {transition}")));
    }
    if old["instructions"] != new["instructions"] {
        all.push(compatible("the server's `instructions` changed"));
    }
    for (name, old, new) in diff_entries(&old["capabilities"], &new["capabilities"]) {
        let mut lists = ListKind::ALL
            .into_iter()
            .filter(|kind| kind.capability() == name)
            .peekable();
        let was_unused = lists.peek().is_some()
            && lists.all(|kind| entries(&recorded.lists[kind.name()]).next().is_none())
            && entries(old).next().is_none();
        if new.is_null() && was_unused {
            all.push(compatible(format!(
                "the capability `{name}` was removed, but it had nothing to list"
            )));
        } else if GROUPS.contains(&name) {
            let members = diff_entries(old, new);
            all.extend(members.map(|(key, old, new)| classify(&format!("{name}.{key}"), old, new)));
        } else {
            compare_nested(name, old, new, &mut all);
        }
    }
    all
}

fn compare_nested(path: &str, old: &Value, new: &Value, all: &mut Vec<Violation>) {
    if !old.is_object() || !new.is_object() {
        all.push(classify(path, old, new));
        return;
    }
    for (name, old, new) in diff_entries(old, new) {
        compare_nested(&format!("{path}.{name}"), old, new, all);
    }
}

fn classify(path: &str, old: &Value, new: &Value) -> Violation {
    match (old, new) {
        (Value::Null, _) => compatible(format!("the capability `{path}` was added")),
        (_, Value::Null) => breaking(format!("the capability `{path}` was removed")),
        _ => unproved(format!("the capability `{path}` {}", transition(old, new))),
    }
}

//! This module defines the three classifications of a change, and helpers shared by the
//! comparisons.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::protocol::{
    ListKind,
    json_schema::entries,
    rules::{Rule, Violation},
};

pub fn breaking(text: impl Into<String>) -> Violation {
    Violation::new(Rule::SurfaceBreaking, text)
}

/// Returns a change that could not be proved compatible. It fails the run like a breaking change.
pub fn unproved(text: impl AsRef<str>) -> Violation {
    breaking(format!(
        "cannot tell if this is compatible: {}",
        text.as_ref()
    ))
}

pub fn compatible(text: impl Into<String>) -> Violation {
    Violation::new(Rule::SurfaceChanged, text)
}

/// Formats `changed from OLD to NEW`.
pub fn transition(old: &Value, new: &Value) -> String {
    let [old, new] = [old, new].map(|value| match value {
        Value::Null => "none".to_owned(),
        value => value.to_string(),
    });
    format!("changed from {old} to {new}")
}

/// Yields each key whose values differ, with both values. An absent value is null.
pub fn diff_entries<'a>(
    old: &'a Value,
    new: &'a Value,
) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
    let keys = BTreeSet::from_iter(
        entries(old)
            .chain(entries(new))
            .map(|(key, _)| key.as_str()),
    );
    keys.into_iter()
        .map(|key| (key, &old[key], &new[key]))
        .filter(|(_, old, new)| old != new)
}

/// Returns the singular noun for an item of this list.
pub fn noun(kind: ListKind) -> String {
    kind.name().trim_end_matches('s').replace('-', " ")
}

//! This module transforms JSON values.

use serde_json::Value;

/// Applies `map` to every string and key in `value`.
pub fn map_strings(value: Value, map: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => map(&text).into(),
        Value::Array(items) => items
            .into_iter()
            .map(|item| map_strings(item, map))
            .collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, field)| (map(&key), map_strings(field, map)))
            .collect(),
        other => other,
    }
}

//! This module defines the JSON Schema shapes of configuration values.

use serde_json::{Value, json};

/// Returns a reference to a definition. It is wrapped in `allOf`, because draft-07 ignores the
/// siblings of `$ref`.
pub fn reference(definition: &str) -> Value {
    json!({ "allOf": [{ "$ref": format!("#/definitions/{definition}") }] })
}

pub fn array(item: Value) -> Value {
    json!({ "type": "array", "items": item })
}

pub fn one_or_many(item: Value) -> Value {
    json!({ "anyOf": [item, array(item.clone())] })
}

pub fn map_of(value: Value) -> Value {
    json!({ "type": "object", "additionalProperties": value })
}

pub fn names() -> Value {
    one_or_many(string())
}

pub fn environment() -> Value {
    map_of(scalar())
}

pub fn arguments() -> Value {
    json!({ "type": ["object", "string"] })
}

pub fn duration() -> Value {
    json!({ "type": "string", "pattern": r"^\s*[0-9.]+\s*[^0-9.\s]", "examples": ["250ms", "10s", "2m"] })
}

pub fn scalar() -> Value {
    json!({ "type": ["string", "number", "boolean"] })
}

pub fn string() -> Value {
    json!({ "type": "string" })
}

pub fn boolean() -> Value {
    json!({ "type": "boolean" })
}

pub fn object() -> Value {
    json!({ "type": "object" })
}

pub fn any() -> Value {
    json!({})
}

/// Returns the schema of a value that `Node::choice` reads with the same `choices`.
pub fn choice<T>(choices: &[(&str, T)]) -> Value {
    json!({ "enum": Vec::from_iter(choices.iter().map(|(name, _)| name)) })
}

pub fn steps() -> Value {
    array(reference("step"))
}

pub fn command() -> Value {
    json!({ "type": ["array", "string"] })
}

pub fn only_true() -> Value {
    json!({ "const": true })
}

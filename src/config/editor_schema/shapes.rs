//! The shapes of values, in JSON Schema.

use serde_json::{Map, Value, json};

pub type Keys = Map<String, Value>;

/// Each key with its shape and its description.
pub fn keys<const N: usize>(described: [(&str, Value, &str); N]) -> Keys {
    let property = |(key, mut shape, description): (&str, Value, &str)| {
        shape["description"] = description.into();
        (key.to_owned(), shape)
    };
    described.into_iter().map(property).collect()
}

pub fn document(title: &str, keys: Keys) -> Value {
    let mut schema = table([keys]);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = title.into();
    schema
}

/// A table with these keys and no others.
pub fn table<const N: usize>(groups: [Keys; N]) -> Value {
    let properties = Keys::from_iter(groups.into_iter().flatten());
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

pub fn named(mut table: Value) -> Value {
    table["required"] = json!(["name"]);
    table
}

pub fn one_key_of<'a>(keys: impl Iterator<Item = &'a str>) -> Value {
    keys.map(|key| json!({ "required": [key] })).collect()
}

/// Wrapped, since draft-07 ignores the neighbours of a `$ref`.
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

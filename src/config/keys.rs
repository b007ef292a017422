//! This module defines [`Key`], a row in a table of configuration keys.
//!
//! Each reader keeps its table beside it. The table decides which keys the reader accepts, and
//! describes the same keys in the editor schema.

use serde_json::{Map, Value, json};

use crate::syntax::document::{Diagnostics, Fields, Node};

/// A key that a configuration table may contain.
#[derive(Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    /// The function that builds the JSON Schema of the key's value.
    shape: fn() -> Value,
    /// The text that editors show for the key.
    description: &'static str,
}

impl Key {
    pub const fn new(name: &'static str, shape: fn() -> Value, description: &'static str) -> Self {
        Self {
            name,
            shape,
            description,
        }
    }
}

/// Returns the names of the keys in `groups`.
pub fn names<'a>(groups: &'a [&'a [Key]]) -> impl Iterator<Item = &'static str> + Clone + 'a {
    groups.iter().copied().flatten().map(|key| key.name)
}

/// Opens `node` for reading, and reports every key in it that is not in `groups`.
pub fn open<'a, 'p>(
    node: &'a Node,
    table_name: &'a str,
    groups: &[&[Key]],
    diagnostics: &'p mut Diagnostics,
) -> Option<Fields<'a, 'p>> {
    Fields::with_known_keys(node, table_name, names(groups), diagnostics)
}

/// Reports each of `keys` that `fields` contains, as "`key` {reason}".
pub fn forbid(fields: &mut Fields, keys: &[Key], reason: &str) {
    for key in keys {
        fields.forbid(&[key.name], reason);
    }
}

/// Returns the JSON Schema of a table that accepts the keys in `groups` and no others.
pub fn schema(groups: &[&[Key]]) -> Value {
    let properties = Map::from_iter(groups.iter().copied().flatten().map(|key| {
        let mut shape = (key.shape)();
        shape["description"] = key.description.into();
        (key.name.to_owned(), shape)
    }));
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

/// Returns the same schema as [`schema`], with `name` required.
pub fn named_schema(groups: &[&[Key]]) -> Value {
    let mut table = schema(groups);
    table["required"] = json!(["name"]);
    table
}

/// Returns the alternatives of a `oneOf` that requires exactly one of `names`.
pub fn exactly_one<'a>(names: impl Iterator<Item = &'a str>) -> Value {
    names.map(|name| json!({ "required": [name] })).collect()
}

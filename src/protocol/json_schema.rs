//! Traverses JSON Schemas: finds their subschemas and resolves `$ref`.

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// The kind of value that a keyword takes.
#[derive(Clone, Copy, PartialEq)]
pub enum KeywordValueKind {
    /// The keyword takes one schema, or an array of them.
    Schemas,
    SchemasByName,
    Data,
}

impl KeywordValueKind {
    pub fn of(keyword: &str) -> Self {
        match keyword {
            "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas"
            | "dependencies" => Self::SchemasByName,
            "items"
            | "prefixItems"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "propertyNames"
            | "contentSchema"
            | "allOf"
            | "anyOf"
            | "oneOf"
            | "not"
            | "if"
            | "then"
            | "else" => Self::Schemas,
            _ => Self::Data,
        }
    }
}

/// A schema and its location in the root schema.
pub struct Subschema<'a> {
    pub schema: &'a Value,
    /// The location as a JSON Pointer.
    pub path: String,
    /// The keyword that contains the schema. It is empty for the root.
    pub keyword: &'a str,
    /// The schema that `#` refers to here: the nearest one with its own `$id`, or else the root.
    pub base: &'a Value,
}

/// Returns the root and every schema inside it, without following `$ref`.
pub fn subschemas(root: &Value) -> Vec<Subschema<'_>> {
    let mut found = Vec::new();
    let mut pending = vec![Subschema {
        schema: root,
        path: String::new(),
        keyword: "",
        base: root,
    }];
    while let Some(mut parent) = pending.pop() {
        if parent.schema["$id"]
            .as_str()
            .is_some_and(|id| !id.starts_with('#'))
        {
            parent.base = parent.schema;
        }
        for (keyword, operand) in entries(parent.schema) {
            let children: Vec<_> = match (KeywordValueKind::of(keyword), operand) {
                (KeywordValueKind::Data, _) => continue,
                (KeywordValueKind::SchemasByName, _) => entries(operand)
                    .map(|(name, child)| {
                        (
                            format!("/{}", name.replace('~', "~0").replace('/', "~1")),
                            child,
                        )
                    })
                    .collect(),
                (KeywordValueKind::Schemas, Value::Array(all)) => all
                    .iter()
                    .enumerate()
                    .map(|(index, child)| (format!("/{index}"), child))
                    .collect(),
                (KeywordValueKind::Schemas, child) => vec![(String::new(), child)],
            };
            let children = children
                .into_iter()
                .filter(|(_, child)| child.is_object() || child.is_boolean());
            pending.extend(children.map(|(step, schema)| Subschema {
                schema,
                path: format!("{}/{keyword}{step}", parent.path),
                keyword,
                base: parent.base,
            }));
        }
        found.push(parent);
    }
    found
}

/// Resolves a `$ref`. Returns `None` if its target is missing or is in another document.
pub fn resolve<'a>(base: &'a Value, reference: &str) -> Option<&'a Value> {
    let fragment = percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy();
    if fragment.is_empty() || fragment.starts_with('/') {
        return base.pointer(&fragment);
    }
    let is_anchor = |schema: &&Value| {
        schema["$anchor"] == *fragment
            || schema["$dynamicAnchor"] == *fragment
            || schema["$id"] == reference
            || schema["id"] == reference
    };
    subschemas(base)
        .into_iter()
        .map(|found| found.schema)
        .find(is_anchor)
}

/// Returns the range of an integer `format` such as `uint16`, as used by schemars and OpenAPI.
pub fn integer_range(format: &str) -> Option<(i128, i128)> {
    let bits = match format.trim_start_matches('u').strip_prefix("int")? {
        "" => 64,
        bits => bits.parse().ok().filter(|bits| (1..=64).contains(bits))?,
    };
    let count = 1_i128 << bits;
    Some(if format.starts_with('u') {
        (0, count - 1)
    } else {
        (-count / 2, count / 2 - 1)
    })
}

/// Returns the entries of an object, or nothing for any other value.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> + Clone {
    value.as_object().into_iter().flatten()
}

/// Returns the items of an array, or nothing for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the names in `type`, which may be a string or an array.
pub fn types(schema: &Value) -> Vec<&str> {
    let stated = &schema["type"];
    items(stated)
        .iter()
        .chain([stated])
        .filter_map(Value::as_str)
        .collect()
}

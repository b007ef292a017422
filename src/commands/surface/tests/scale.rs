//! These tests compare large schemas. The step limit grows linearly with the schemas, so a
//! quadratic comparison would report "cannot tell" here.

use serde_json::{Value, json};

use super::changes;
use crate::protocol::ListKind;

const SIZE: usize = 1_500;

/// Returns the messages for a change to the input `x`, whose schema is built from the `old` numbers
/// and then from the `new` ones.
fn messages(
    schema: impl Fn(Vec<usize>) -> Value,
    old: impl Iterator<Item = usize>,
    new: impl Iterator<Item = usize>,
) -> Vec<String> {
    let tool = |numbers| json!({ "inputSchema": { "properties": { "x": schema(numbers) } } });
    let found = changes(ListKind::Tools, tool(old.collect()), tool(new.collect()));
    let line =
        |change: crate::protocol::rules::Violation| format!("{}: {}", change.rule, change.message);
    found.into_iter().map(line).collect()
}

fn each(numbers: Vec<usize>, item: impl Fn(String) -> Value) -> Value {
    numbers
        .iter()
        .map(|number| item(format!("v{number}")))
        .collect()
}

#[test]
fn compares_long_enums() {
    let schemas: [fn(Vec<usize>) -> Value; 2] = [
        |all| json!({ "enum": each(all, Value::from) }),
        |all| json!({ "oneOf": each(all, |name| json!({ "const": name })) }),
    ];
    for schema in schemas {
        assert_eq!(messages(schema, 0..SIZE, (0..SIZE).rev()), [""; 0]);
        assert_eq!(
            messages(schema, 1..SIZE, (0..SIZE).rev()),
            ["surface-changed: the input `x` can now be \"v0\""]
        );
        assert_eq!(
            messages(schema, 0..SIZE, 1..SIZE),
            ["surface-breaking: the input `x` can no longer be \"v0\""]
        );
    }
}

#[test]
fn compares_long_unions_of_objects() {
    type Variant = fn(String) -> Value;
    let variants: [(&str, Variant); 3] = [
        (
            "oneOf",
            |name| json!({ "type": "object", "properties": { "kind": { "const": name } }, "required": ["kind"] }),
        ),
        (
            "oneOf",
            |name| json!({ "type": "object", "properties": { &name: {} }, "required": [name], "additionalProperties": false }),
        ),
        (
            "anyOf",
            |name| json!({ "type": "object", "properties": { &name: {} }, "required": [name] }),
        ),
    ];
    for (keyword, variant) in variants {
        let schema = |all| json!({ keyword: each(all, variant) });
        let added = messages(schema, 1..SIZE, (0..SIZE).rev());
        assert!(!added.is_empty(), "{keyword}");
        assert!(
            added
                .iter()
                .all(|it| it.starts_with("surface-changed") && !it.contains("complex")),
            "{added:?}"
        );
        let removed = messages(schema, 0..SIZE, 1..SIZE);
        assert!(removed[0].starts_with("surface-breaking"), "{removed:?}");
        assert!(removed.concat().contains("v0"), "{removed:?}");
    }
}

#[test]
fn compares_many_required_fields_of_one_type() {
    let schema = |all: Vec<usize>| {
        let field = json!({ "$ref": "#/properties/x/$defs/Name" });
        let names = (0..SIZE).map(|number| (format!("v{number}"), field.clone()));
        json!({
            "type": "object",
            "properties": Value::from_iter(names),
            "required": each(all, Value::from),
            "$defs": { "Name": { "enum": Vec::from_iter(0..SIZE) } },
        })
    };
    assert_eq!(
        messages(schema, 1..SIZE, 0..SIZE),
        ["surface-breaking: the input `x.v0` is now required"]
    );
}

#[test]
fn truncated_change_list_is_marked() {
    let found = messages(|all| json!({ "enum": all }), 0..SIZE, 0..1);
    assert_eq!(found.len(), 100);
    assert_eq!(
        found[99],
        "surface-breaking: the input `x` has more changes than are listed"
    );
}

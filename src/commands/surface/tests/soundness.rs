//! These tests use an independent validator to confirm that a compatible change rejects no value
//! that was accepted before.

use std::{cell::Cell, sync::LazyLock};

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::TestRunner,
};
use serde_json::{Value, json};

use super::{changes, is_breaking};
use crate::protocol::validator::Validator;
use crate::protocol::{ListKind, json_schema};

/// The values to validate. Objects have only the fields `a` and `b`.
static VALUES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let leaves = json!([
        null,
        true,
        false,
        -1,
        0,
        1,
        2,
        3,
        4,
        1.5,
        "",
        "a",
        "b",
        "ab",
        "abc",
        [],
        {}
    ]);
    let leaves = json_schema::items(&leaves);
    let wrap = |value: &Value| {
        [
            json!([value]),
            json!([value, value]),
            json!([1, value]),
            json!({ "a": value }),
            json!({ "b": value }),
            json!({ "a": "a", "b": value }),
            json!({ "a": value, "b": 1 }),
        ]
    };
    let shallow = Vec::from_iter(leaves.iter().flat_map(wrap));
    let deep = shallow.iter().step_by(3).flat_map(wrap);
    Vec::from_iter(leaves.iter().chain(&shallow).cloned().chain(deep))
});

fn schema() -> impl Strategy<Value = Value> {
    let kind = select(&["null", "boolean", "integer", "number", "string", "array"][..]);
    let bound = select(
        &[
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "multipleOf",
            "minLength",
            "maxLength",
            "minItems",
            "maxItems",
            "maxProperties",
        ][..],
    );
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        kind.clone().prop_map(|kind| json!({ "type": kind })),
        (kind, bound.clone(), 1..4)
            .prop_map(|(kind, bound, limit)| json!({ "type": kind, bound: limit })),
        (bound, 1..4).prop_map(|(bound, limit)| json!({ bound: limit })),
        vec(select(&VALUES[..20]), 1..3).prop_map(|values| json!({ "enum": values })),
        select(&["^a", "b$"][..]).prop_map(|pattern| json!({ "pattern": pattern })),
        select(&["a", "b"][..]).prop_map(|name| json!({ "required": [name] })),
        Just(json!({ "items": { "$ref": "#/properties/x" } })),
        Just(json!({ "type": "object", "additionalProperties": true })),
        (select(&["a", "b", "ab"][..]), select(&["a", "b"][..])).prop_map(|(tag, name)| json!({ "type": "object", "properties": { name: { "const": tag } }, "required": [name], "additionalProperties": true })),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        let one = select(&["items", "not", "contains", "additionalProperties"][..]);
        let many = select(&["anyOf", "oneOf", "allOf", "prefixItems"][..]);
        prop_oneof![
            (one, inner.clone()).prop_map(|(keyword, inner)| json!({ keyword: inner })),
            (many, vec(inner.clone(), 1..4)).prop_map(|(keyword, inner)| json!({ keyword: inner })),
            // Every possible field is named or forbidden, because a new name is assumed to be
            // unused.
            (inner.clone(), inner.clone(), 0..3_usize).prop_map(|(a, b, required)| json!({ "type": "object", "properties": { "a": a, "b": b }, "required": (["a", "b"][..required]) })),
            (select(&["a", "b"][..]), inner.clone()).prop_map(|(name, field)| json!({ "type": "object", "properties": { name: field }, "required": [name], "additionalProperties": false })),
            (inner.clone(), inner.clone()).prop_map(|(a, rest)| json!({ "patternProperties": { "^a": a }, "additionalProperties": rest })),
            (inner.clone(), inner).prop_map(|(test, then)| json!({ "if": test, "then": then })),
        ]
    })
}

/// Replaces one subschema, or combines it with `other` under `keyword`.
fn edited(old: &Value, place: Index, other: Value, keyword: Option<&str>) -> Value {
    let path = place.get(&json_schema::subschemas(old)).path.clone();
    let mut new = old.clone();
    let target = new.pointer_mut(&path).unwrap();
    *target = match keyword {
        Some(keyword) => json!({ keyword: [target.take(), other] }),
        None => other,
    };
    new
}

/// Generates a union long enough to be indexed, paired with the same union plus one variant.
fn long_unions() -> impl Strategy<Value = (Value, Value)> {
    let variant = |(tag, required, is_open): (Value, usize, bool)| {
        json!({
            "type": "object",
            "properties": { "a": { "const": tag }, "b": { "type": "integer" } },
            "required": (["a", "b"][..required]),
            "additionalProperties": is_open,
        })
    };
    let some = vec((select(&VALUES[3..12]), 0..3_usize, any::<bool>()), 1..4);
    (select(&["anyOf", "oneOf"][..]), some).prop_map(move |(keyword, some)| {
        let padding = (4..22).map(|tag| (json!(tag), 1, true));
        let all = Vec::from_iter(padding.chain(some).map(variant));
        (
            json!({ keyword: all[..all.len() - 1] }),
            json!({ keyword: all }),
        )
    })
}

#[test]
fn compatible_input_change_rejects_no_accepted_value() {
    let keyword = select(&[None, None, Some("anyOf"), Some("oneOf"), Some("allOf")][..]);
    let edits = (schema(), any::<Index>(), schema(), keyword);
    let pairs = edits.prop_map(|(first, place, other, keyword)| {
        let first = json!({ "allOf": [first] });
        let second = edited(&first, place, other, keyword);
        (first, second)
    });
    check(&pairs, 1500, 500);
}

#[test]
fn compatible_long_union_change_rejects_no_accepted_value() {
    check(&long_unions(), 100, 50);
}

/// Compares each pair of schemas for the input `x`, in both directions.
fn check(pairs: &impl Strategy<Value = (Value, Value)>, cases: u32, least_compatible: usize) {
    let arguments = Vec::from_iter(VALUES.iter().map(|value| json!({ "x": value })));
    let compatible = Cell::new(0);
    let config = ProptestConfig {
        cases,
        ..crate::seeded()
    };
    let outcome = TestRunner::new(config).run(pairs, |(first, second)| {
        let [first, second] =
            [first, second].map(|schema| json!({ "properties": { "x": schema } }));
        for (old, new) in [(&first, &second), (&second, &first)] {
            let found = changes(
                ListKind::Tools,
                json!({ "inputSchema": old }),
                json!({ "inputSchema": new }),
            );
            if found.iter().any(is_breaking) {
                continue;
            }
            compatible.set(compatible.get() + 1);
            let [before, after] = [old, new].map(|schema| Validator::lenient(schema).unwrap());
            let refused = arguments
                .iter()
                .find(|value| before.is_valid(value) && !after.is_valid(value));
            prop_assert!(
                refused.is_none(),
                "{} is refused after {old} became {new}",
                refused.unwrap()
            );
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(
        compatible.get() > least_compatible,
        "only {} changes were compatible",
        compatible.get()
    );
}

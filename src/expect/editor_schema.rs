//! Generates the JSON Schema (draft-07) for `expect` and `capture` from the loader's key tables.

use serde_json::{Map, Value, json};

use super::{
    combinator::COMBINATORS,
    compare::{JsonType, TYPES},
    expectation::{ERROR_FIELDS, ERROR_KINDS, ErrorField},
    leaf_matcher::{LEAF_MATCHERS, MatcherName},
    response_kind::FIELDS,
    sequence::DIRECTIONS,
    table::{KeySpec, key_names},
};

pub fn schema_definitions() -> Map<String, Value> {
    [
        ("expect", expect()),
        ("capture", capture()),
        ("matchers", matchers()),
    ]
    .into_iter()
    .map(|(name, schema)| (name.to_owned(), schema))
    .collect()
}

/// Wraps the `$ref` in `allOf`, because draft-07 ignores its siblings, including `description`.
fn value_or_matchers() -> Value {
    json!({ "allOf": [{ "$ref": "#/definitions/matchers" }] })
}

fn properties<T: Copy>(table: &[KeySpec<T>], schema: impl Fn(T) -> Value) -> Map<String, Value> {
    let property = |&(meaning, key, description): &KeySpec<T>| {
        let mut schema = schema(meaning);
        schema["description"] = description.into();
        (key.to_owned(), schema)
    };
    table.iter().map(property).collect()
}

fn table(properties: impl Into<Value>) -> Value {
    json!({ "type": "object", "properties": properties.into(), "additionalProperties": false, "minProperties": 1 })
}

fn expect() -> Value {
    let error = table(properties(ERROR_FIELDS, |part| match part {
        ErrorField::Kind => json!({ "enum": ERROR_KINDS }),
        _ => value_or_matchers(),
    }));
    let snapshot = table(json!({
        "name": { "type": "string", "description": "A label to include in the snapshot's file name." },
        "redact": {
            "type": ["string", "array"],
            "items": { "type": "string" },
            "description": "JSONPaths of values that differ from run to run.",
        },
    }));
    let mut expect = table(properties(FIELDS, |_| value_or_matchers()));
    expect["description"] = "The expectations that the response must meet.".into();
    expect["properties"]["error"] = json!({
        "description": "The response must be an error. With \"allowed\", it may be a result or an error.",
        "anyOf": [{ "type": "boolean" }, { "const": "allowed" }, error],
    });
    expect["properties"]["mock"] = json!({
        "description": expect["properties"]["mock"]["description"],
        "type": "object",
        "additionalProperties": value_or_matchers(),
    });
    expect["properties"]["duration"] = json!({
        "description": "An upper limit, such as \"250ms\".",
        "type": "string",
    });
    expect["properties"]["snapshot"] = json!({
        "description": "The response must equal the snapshot that `--update` saved.",
        "anyOf": [{ "type": "boolean" }, snapshot],
    });
    expect
}

fn matchers() -> Value {
    let mut keys = properties(LEAF_MATCHERS, operand);
    keys.extend(properties(COMBINATORS, |_| value_or_matchers()));
    let mut matchers = table(keys);
    // The property keywords ignore values other than objects, which are shorthand for `equals`.
    matchers["type"] = json!(["object", "array", "string", "number", "boolean"]);
    matchers["patternProperties"] = json!({ r"^\$": value_or_matchers() });
    matchers
}

fn operand(name: MatcherName) -> Value {
    let variable = json!({ "type": "string", "pattern": r"\$\{" });
    let or_variable = |schema: Value| json!({ "anyOf": [schema, variable] });
    let number = || or_variable(json!({ "type": "number" }));
    match name {
        MatcherName::Equals | MatcherName::Contains => json!({}),
        MatcherName::Includes => or_variable(json!({ "type": ["object", "array"] })),
        MatcherName::ContainsAll | MatcherName::OneOf => {
            or_variable(json!({ "type": "array", "minItems": 1 }))
        }
        MatcherName::StartsWith
        | MatcherName::EndsWith
        | MatcherName::Matches
        | MatcherName::Glob => {
            json!({ "type": "string", "minLength": 1 })
        }
        MatcherName::Gt | MatcherName::Ge | MatcherName::Lt | MatcherName::Le => number(),
        MatcherName::CloseTo => {
            let mut tolerance = table(json!({ "value": number(), "within": number() }));
            tolerance["required"] = json!(["value", "within"]);
            or_variable(tolerance)
        }
        MatcherName::Type => or_variable(json!({ "enum": key_names(TYPES).collect::<Vec<_>>() })),
        MatcherName::Sorted => {
            or_variable(json!({ "enum": key_names(DIRECTIONS).collect::<Vec<_>>() }))
        }
        MatcherName::Exists | MatcherName::Truthy | MatcherName::Unique => {
            or_variable(json!({ "type": "boolean" }))
        }
        MatcherName::Schema => json!({ "type": ["object", "string"] }),
    }
}

fn capture() -> Value {
    let path = json!({ "type": "string", "pattern": r"^\$" });
    let mut source = table(properties(FIELDS, |field| match field.fixed_type() {
        Some(JsonType::String) => json!({ "type": "string", "minLength": 1 }),
        _ => path.clone(),
    }));
    source["maxProperties"] = 1.into();
    json!({
        "description": "Variables for later steps: a JSONPath into `json`, `{ text = 'REGEX' }` or `{ result = 'JSONPATH' }`.",
        "type": "object",
        "minProperties": 1,
        "additionalProperties": { "anyOf": [path, source] },
    })
}

//! These tests cover `sorted`, `unique`, `keys` and `parsed`. Each case has a twin that must fail.

use serde_json::Value;

use crate::support::{Project, case, cases, on_both_transports};

/// Each row has a step in which `VALUE` is replaced, a value that passes, a value that fails, and
/// a part of the failure.
#[rustfmt::skip]
const TWINS: &[(&str, &str, &str, &str)] = &[
    (
        "tool = 'json'; args.rows = [{ n = 1 }, { n = 2 }, { n = VALUE }]; expect.json.'$.rows[*].n'.sorted = 'ascending'",
        "10", "1.5", "($.rows[*].n)[1] is the number 2, and ($.rows[*].n)[2] is the number 1.5",
    ),
    (
        "tool = 'json'; args.ids = VALUE; expect.json.'$.ids'.sorted = 'descending'",
        "[9007199254740993, 9007199254740992]", "[9007199254740992, 9007199254740993]", "expected it to be in descending order",
    ),
    (
        "tool = 'json'; args.ids = VALUE; expect.json.'$.ids'.not.sorted = 'ascending'",
        "[2, 1]", "[2, '1']", "all numbers or all strings",
    ),
    (
        "tool = 'json'; args.ids = [1, 2, VALUE]; expect.json.'$.ids'.unique = true",
        "3", "1.0", "$.ids[0] is the number 1, and so is $.ids[2]",
    ),
    (
        "tool = 'json'; args.ids = VALUE; expect.json.'$.ids'.unique = true",
        "[1]", "[]", "no items to compare",
    ),
    // The `json` tool sorts keys, so this object is sent as text.
    (
        "tool = 'echo'; args.text = VALUE; expect.json.keys = ['z', 'a', 'm']",
        r#"'{"z": 1, "a": 2, "m": 3}'"#, r#"'{"a": 2, "m": 3, "z": 1}'"#, r#"keys(json) is the array ["a","m","z"]"#,
    ),
    (
        "tool = 'json'; args.body = VALUE; expect.json.'$.body'.parsed.'$.user.id' = 7",
        r#"'{"user": {"id": 7}}'"#, r#"'{"user": {"id": "7"}}'"#, r#"parsed($.body).user.id is the string "7""#,
    ),
    (
        "tool = 'fail'; args.text = VALUE; expect.error.message.parsed.'$.code' = 4",
        r#"'{"code": 4}'"#, r#"'{"code": 5, "code": 4}'"#, r#"duplicate key "code""#,
    ),
    (
        "tool = 'echo'; args.text = VALUE; expect.text.not.parsed = [1]",
        "'[2]'", "'[2'", "it cannot be read as JSON: EOF",
    ),
];

#[test]
fn each_matcher_passes_and_its_twin_fails() {
    let suite = String::from_iter(TWINS.iter().enumerate().map(|(row, (step, good, bad, _))| {
        case(&format!("good {row}"), &step.replace("VALUE", good))
            + &case(&format!("bad {row}"), &step.replace("VALUE", bad))
    }));
    for project in on_both_transports(&[], &suite) {
        for protocol in ["2025-11-25", "2026-07-28"] {
            project
                .run(&["--protocol", protocol])
                .exits(1)
                .statuses(&["PASS FAIL"; TWINS.len()].join(" "))
                .warns(&[])
                .says_all(&Vec::from_iter(TWINS.iter().map(|twin| twin.3)));
        }
    }
}

#[test]
fn the_names_of_matchers_are_data_inside_a_value() {
    let data = "{ keys = ['a'], parsed = '1', sorted = 'ascending', unique = true }";
    let suite = cases(&[
        &format!("tool = 'json'; args = {data}; expect.json.equals = {data}"),
        &format!("tool = 'json'; args.rows = [{data}]; expect.json.'$.rows' = [{data}]"),
        &format!("tool = 'json'; args = {data}; expect.json.'$.keys' = ['a']"),
        "tool = 'json'; args.a = 1; expect.json.includes = { keys = ['a'] }",
    ]);
    Project::with_suite(&[], &suite)
        .run(&[])
        .statuses("PASS PASS PASS FAIL");
}

#[test]
fn rounded_integers_in_a_nested_string_are_an_error() {
    let step = |ids: &str| {
        format!(
            "tool = 'raw'; args.result = {{ content = [], structuredContent.body = {} }}; expect.json.'$.body'.parsed.sorted = 'ascending'",
            Value::from(ids)
        )
    };
    let suite = cases(&[
        &step("[100000000000000000002, 200000000000000000001]"),
        &step("[100000000000000000002, 100000000000000000001]"),
    ]);
    Project::with_suite(&[], &suite)
        .run(&[])
        .statuses("PASS ERROR")
        .says("does not fit in 64 bits");
}

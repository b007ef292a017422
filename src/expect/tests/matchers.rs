//! Tests that every matcher passes and fails correctly, and never passes by accident.

use super::*;
use crate::expect::{combinator::COMBINATORS, leaf_matcher::LEAF_MATCHERS, table::key_names};

/// Each row has a matcher for `$.v`, a passing value, a failing value, and the failure message.
#[rustfmt::skip]
const TABLE: &[(&str, &str, &str, &str)] = &[
    ("equals = 3", "3.0", r#""3""#, r#"$.v is the string "3", expected the number 3"#),
    ("equals = { a = 1 }", r#"{"a":1}"#, r#"{"a":1,"b":2}"#, r#"$.v is the object {"a":1,"b":2}, expected the object {"a":1}"#),
    ("equals = 9007199254740993", "9007199254740993", "9007199254740992.0", "$.v is the number 9007199254740992.0, expected the number 9007199254740993"),
    ("equals = '${null}'", "null", "false", "$.v is the boolean false, expected null"),
    ("includes = { a = { b = 1 } }", r#"{"a":{"b":1,"c":2}}"#, r#"{"a":{"c":2}}"#, r#"$.v is the object {"a":{"c":2}}, expected it to include {"a":{"b":1}}"#),
    ("includes = [{ a = 1 }, { a = 1, b = 2 }]", r#"[{"a":1,"b":2},{"a":1}]"#, r#"[{"a":1,"b":2},3]"#, r#"$.v is the array [{"a":1,"b":2},3], expected it to include [{"a":1},{"a":1,"b":2}]"#),
    ("contains = 'b'", r#""abc""#, r#""xyz""#, r#"$.v is the string "xyz", expected it to contain the string "b""#),
    ("contains = 2", "[1,2.0]", r#"["2"]"#, r#"$.v is the array ["2"], expected it to contain the number 2"#),
    ("contains-all = ['a', 'b']", r#"["b","a"]"#, r#""ac""#, r#"$.v is the string "ac", expected it to contain all of ["a","b"]"#),
    ("starts-with = 'a'", r#""ab""#, r#""ba""#, r#"$.v is the string "ba", expected it to start with "a""#),
    ("ends-with = 'a'", r#""ba""#, r#""ab""#, r#"$.v is the string "ab", expected it to end with "a""#),
    (r"matches = '^ok \d+$'", r#""ok 12""#, r#""ok 1x""#, r#"$.v is the string "ok 1x", expected it to match the regex `^ok \d+$`"#),
    ("glob = 'caf?_*'", r#""café_a/b""#, r#""xcafé_a""#, r#"$.v is the string "xcafé_a", expected it to match the glob `caf?_*`"#),
    ("glob = '[éa]{b,ü}'", r#""éü""#, r#""éc""#, r#"$.v is the string "éc", expected it to match the glob `[éa]{b,ü}`"#),
    ("one-of = [1, 'a']", r#""a""#, "2", r#"$.v is the number 2, expected it to be one of [1,"a"]"#),
    ("gt = 1", "1.5", "1", "$.v is the number 1, expected it to be greater than 1"),
    ("ge = 1", "1", "0.5", "$.v is the number 0.5, expected it to be at least 1"),
    ("lt = 1", "-2", "1.0", "$.v is the number 1.0, expected it to be less than 1"),
    ("le = 1", "1.0", "2", "$.v is the number 2, expected it to be at most 1"),
    ("close-to = { value = 1, within = 0.1 }", "1.1", "1.11", "$.v is the number 1.11, expected it to be within 0.1 of 1"),
    ("type = 'integer'", "2.0", "2.5", "$.v is the number 2.5, expected it to be an integer"),
    ("exists = true", "null", "", "$.v is missing, expected it to exist"),
    ("exists = false", "", "null", "$.v is null, expected it to be absent"),
    ("truthy = true", "[]", "0", "$.v is the number 0, expected it to be truthy"),
    ("truthy = false", r#""""#, r#""no""#, r#"$.v is the string "no", expected it to be falsy"#),
    ("schema = { format = 'date' }", r#""2026-01-31""#, r#""soon""#, r#"$.v is the string "soon", expected it to match the schema {"format":"date"}"#),
    ("sorted = 'ascending'", "[1,1,2]", "[2,1]", "$.v is the array [2,1], expected it to be in ascending order"),
    ("sorted = 'descending'", r#"["b","a"]"#, "[1,2]", "$.v is the array [1,2], expected it to be in descending order"),
    ("unique = true", "[1,2]", "[1,1.0]", "$.v is the array [1,1.0], expected it to have unique items"),
    ("unique = false", "[1,1]", "[1,2]", "$.v is the array [1,2], expected it to have two equal items"),
    ("keys = ['b', 'a']", r#"{"b":1,"a":2}"#, r#"{"a":2,"b":1}"#, r#"keys($.v) is the array ["a","b"], expected the array ["b","a"]"#),
    ("keys.contains = 'a'", r#"{"a":null}"#, r#"["a"]"#, r#"$.v is the array ["a"], expected it to be an object with the keys { contains = "a" }"#),
    ("parsed = [1]", r#"" [1.0] ""#, r#""[2]""#, "parsed($.v) is the array [2], expected the array [1]"),
    ("parsed.'$.a' = 1", r#""{\"a\":1}""#, r#""a=1""#, r#"$.v is the string "a=1", expected it to be a string of JSON that meets { "$.a" = 1 }"#),
    ("length = 2", r#""éé""#, "[1]", "the length of $.v is the number 1, expected the number 2"),
    ("length.ge = 1", r#"{"a":1}"#, "7", "$.v is the number 7, expected it to have the length { ge = 1 }"),
    ("all.gt = 0", "[1,2]", "[1,0,-1]", "$.v[1] is the number 0, expected it to be greater than 0 (2 of 3 items fail)"),
    ("any.'$.id' = 2", r#"[{},{"id":2}]"#, r#"[{"id":1}]"#, r#"$.v is the array [{"id":1}], expected it to have an item that meets { "$.id" = 2 }"#),
    ("none.glob = 'dba_*'", "[]", r#"["a","dba_x"]"#, r#"$.v[1] is the string "dba_x", expected it not to match the glob `dba_*`"#),
    ("not = 3", "4", "3", "$.v is the number 3, expected it not to be the number 3"),
    ("not = { gt = 5, lt = 0 }", "3", "7", "$.v is the number 7, expected it not to be greater than 5"),
    ("not.'$.a' = 1", r#"{"a":2}"#, r#"{"a":1}"#, "$.v.a is the number 1, expected it not to be the number 1"),
];

/// Returns a response whose `$.v` is `json`, or is missing if `json` is empty.
fn with_v(json: &str) -> Response {
    if json.is_empty() {
        text("{}")
    } else {
        text(&format!(r#"{{"v":{json}}}"#))
    }
}

#[test]
fn every_matcher_passes_and_fails_with_both_values() {
    for (matcher, good, bad, message) in TABLE {
        let toml = format!("json.'$.v'.{matcher}");
        assert_eq!(failures(&toml, &with_v(good)), "", "{matcher}");
        assert_eq!(failures(&toml, &with_v(bad)), *message);
    }
    for key in key_names(LEAF_MATCHERS).chain(key_names(COMBINATORS)) {
        assert!(
            TABLE
                .iter()
                .any(|row| row.0.split([' ', '.']).next() == Some(key)),
            "{key} has no row"
        );
    }
}

#[test]
fn a_missing_value_fails_every_matcher_and_its_negation() {
    for (matcher, ..) in TABLE.iter().filter(|row| row.0 != "exists = false") {
        for not in ["", "not.", "not.not."] {
            let messages = failures(&format!("json.'$.v'.{not}{matcher}"), &with_v(""));
            assert!(
                messages.starts_with("$.v is missing, expected "),
                "{not}{matcher}: {messages}"
            );
        }
    }
}

#[test]
fn nothing_passes_by_accident() {
    #[rustfmt::skip]
    let cases = [
        ("json.'$.v'.not = 500", r#""500""#),
        ("json.'$.v'.not.gt = 5", r#""9""#),
        ("json.'$.v'.not.contains = 'x'", "null"),
        ("json.'$.v'.not.contains = 'drop'", r#"[{"name":"drop"}]"#),
        ("json.'$.v'.not.includes = { a = 1 }", "[]"),
        ("json.'$.v'.includes = { rows = [] }", r#"{"rows":[1]}"#),
        ("json.'$.v'.all.gt = 0", "[]"),
        ("json.'$.v'.not.all.gt = 0", "[]"),
        ("json.'$.v'.none.gt = 0", r#"[-1,"5"]"#),
        ("json.'$.v'.none = 1", "{}"),
        ("json.'$.v'.none.'$.name' = 'x'", r#"[{"title":"x"}]"#),
        ("json.'$.w[*]'.length = 0", "[]"),
        ("json.'$.v[*]'.none = 1", "null"),
        ("json.'$.v[*]'.exists = true", "[]"),
        ("json.'$.v[*]' = 1", "[1]"),
        ("json.'$.v' = '${null}'", ""),
        ("json.'$.v'.exists = false", "not json"),
    ];
    for (toml, v) in cases {
        assert_ne!(failures(toml, &with_v(v)), "", "{toml} passed on {v}");
    }
}

#[test]
fn the_shape_of_a_match_depends_only_on_the_path() {
    let response = data(json!({ "rows": [{ "n": 1 }], "a*b": { "x.y": 2 } }));
    for toml in [
        "'$.rows[0].n' = 1",
        "'$.rows[-1].n' = 1",
        r#""$['a*b']['x.y']" = 2"#,
        "'$.rows[*].n' = [1]",
        "'$.rows[0:1].n' = [1]",
        "'$.rows[0,0].n' = [1, 1]",
        "'$..n' = [1]",
        "'$.rows[?@.n > 1]' = []",
        "'$.rows[?@.n > 1]'.exists = false",
    ] {
        assert_eq!(failures(&format!("json.{toml}"), &response), "", "{toml}");
    }
}

#[test]
fn every_failure_is_reported_at_its_line() {
    let toml = "json.'$.a' = 2\njson.'$.b' = 1\njson.'$.c'.gt = 5\njson.'$.c'.lt = 0";
    let unmet = Fixture::new()
        .evaluate(toml, &data(json!({ "a": 1, "b": 1, "c": 1 })))
        .unmet;
    let lines: Vec<_> = unmet
        .iter()
        .map(|diagnostic| diagnostic.excerpt.as_ref().unwrap().line)
        .collect();
    assert_eq!(lines, [1, 3, 4]);
}

#[test]
fn help_points_to_the_cause() {
    let response = data(json!({ "rows": [{ "n": 1, "tags": ["a"] }] }));
    #[rustfmt::skip]
    let helps = [
        ("json.'$.rows[0].m.x' = 1", r#"$.rows[0] is the object {"n":1,"tags":["a"]}"#),
        ("json.includes.rows = [{ n = 2 }]", r#"$.rows is the array [{"n":1,"tags":["a"]}], expected it to include [{"n":2}]"#),
        ("json.equals.rows = [{ n = 1 }]", r#"$.rows[0].tags is the array ["a"], expected nothing there"#),
        ("json.'$..tags[*]'.contains-all = ['a', 'b']", r#"it does not contain ["b"]"#),
        ("json.'$.rows[0].tags'.length = 2", r#"$.rows[0].tags is the array ["a"]"#),
        ("json.'$.rows[0]'.schema.properties.n.type = 'string'", r#"at /n, 1 is not of type "string""#),
    ];
    for (toml, help) in helps {
        assert_eq!(only_unmet(toml, &response).help.as_deref(), Some(help));
    }
    let help = only_unmet("json.'$.a' = 1", &text("hello")).help.unwrap();
    assert!(help.starts_with("the text is not JSON"), "{help}");
}

#[test]
fn long_values_show_where_they_differ() {
    let diff = only_unmet(r#"text = "a\nb\n""#, &text("a\r\nb\n"))
        .diff
        .unwrap();
    assert_eq!(
        diff,
        "--- expected\n+++ actual\n@@ -1,2 +1,2 @@\n-a\n+a␍\n b\n"
    );
    let long = "x".repeat(1000);
    let diagnostic = only_unmet(&format!("text = '{long}a'"), &text(&format!("{long}b")));
    assert!(diagnostic.message.len() < 600);
    assert!(diagnostic.help.unwrap().contains("character 1001"));
}

#[test]
fn variables_are_escaped_in_patterns_and_paths() {
    let mut fixture = Fixture::new();
    fixture.scope.set("odd", "a.*']");
    fixture.scope.set("id", 42);
    for toml in ["text.matches = '^${odd}$'", "text.glob = '${odd}'"] {
        assert_eq!(fixture.failures(toml, &text("a.*']")), "");
        assert_ne!(fixture.failures(toml, &text("a.bc']")), "");
    }
    let rows = data(json!([{ "id": 42, "name": "a.*']" }, { "id": 7, "name": "b" }]));
    assert_eq!(
        fixture.failures(r#"json."$[?@.name == '${odd}'].id" = ["${id}"]"#, &rows),
        ""
    );
    assert_eq!(
        fixture.failures("json.'$[?@.id == ${id}]'.length = 1", &rows),
        ""
    );
    assert_eq!(
        fixture.failures("text.contains = '${id}'", &text("order 42")),
        ""
    );
    assert_eq!(fixture.failures("text = '$${id}'", &text("${id}")), "");
}

#[test]
fn a_bad_variable_is_an_error_even_if_its_matcher_is_not_evaluated() {
    let mut fixture = Fixture::new();
    fixture.scope.set("blank", "");
    for (toml, message) in [
        (
            "json.none = '${env.UNSET}'",
            "the environment variable UNSET is not set",
        ),
        (
            "text.contains = '${blank}'",
            "`contains` checks nothing when it is empty",
        ),
    ] {
        assert_eq!(
            fixture.evaluate(toml, &text("[]")).errors[0].message,
            message
        );
    }
}

#[test]
fn secrets_are_matched_unmasked_and_masked_before_truncation() {
    let secret = "s3cr3t-0123456789-abcdefghij";
    let mut fixture = Fixture::new();
    fixture.secrets.learn("API_KEY", secret);
    fixture.scope.set("key", secret);
    assert_eq!(fixture.failures("text = '${key}'", &text(secret)), "");
    fixture.verdict = ErrorDetection::Keywords;
    for padding in (150..620).step_by(7) {
        let response = data(json!({ "error": format!("{}{secret}", "-".repeat(padding)) }));
        let toml = "text = '${key}'\njson.equals.error = 'x'\njson.schema.properties.error.maxLength = 1\njson.'$.error.x' = 1";
        let unmet = fixture.evaluate(toml, &response).unmet;
        assert_eq!(unmet.len(), 5);
        assert!(!format!("{unmet:?}").contains("s3cr"), "{unmet:?}");
    }
}

#[test]
fn a_secret_in_a_pattern_or_path_is_masked() {
    let mut fixture = Fixture::new();
    fixture.secrets.learn("API_KEY", "s3cr3t.with*signs");
    fixture.scope.set("key", "s3cr3t.with*signs");
    for toml in [
        "text.matches = '${key}'",
        "text.matches = '(${key}'",
        "text.glob = '${key}'",
        "text.glob = '[${key}'",
        r#"json."$['${key}']" = 1"#,
        "json.'$.${key}' = 1",
    ] {
        let messages = format!("{:?}", fixture.evaluate(toml, &text("{}")));
        assert!(
            messages.contains("[masked]") && !messages.contains("s3cr"),
            "{messages}"
        );
    }
}

//! Tests `sorted` and `unique`.

use super::*;

const ASCENDING: &str = "sorted = 'ascending'";
const DESCENDING: &str = "sorted = 'descending'";
const UNIQUE: &str = "unique = true";

#[test]
fn items_are_compared_exactly() {
    #[rustfmt::skip]
    let cases = [
        (ASCENDING, "[7]", Some(true)),
        (ASCENDING, "[-1, -0.0, 0, 1.0, 1, 1.5, 2, 10, 1e300]", Some(true)),
        (ASCENDING, "[9007199254740993, 9007199254740992.0]", Some(false)),
        (ASCENDING, "[18446744073709551615, 18446744073709551614]", Some(false)),
        (ASCENDING, r#"["", "10", "2", "Z", "a", "ab", "é", "\uffff", "😀"]"#, Some(true)),
        (DESCENDING, "[2, 2.0, 1]", Some(true)),
        (DESCENDING, "[3, 1, 2]", Some(false)),
        (ASCENDING, "[]", None),
        (ASCENDING, r#""ab""#, None),
        (ASCENDING, r#"{"a": 1}"#, None),
        (ASCENDING, r#"[1, "2"]"#, None),
        (ASCENDING, "[2, 1, null]", None),
        (ASCENDING, "[null]", None),
        (ASCENDING, "[false, true]", None),
        (ASCENDING, "[[1], [2]]", None),
        (DESCENDING, r#"[{"a": 1}]"#, None),
        (UNIQUE, r#"[1, "1", true, null, [1], {"1": 1}]"#, Some(true)),
        (UNIQUE, "[9007199254740993, 9007199254740992.0]", Some(true)),
        (UNIQUE, "[[1, 2], [2, 1]]", Some(true)),
        (UNIQUE, "[9007199254740992, 9007199254740992.0]", Some(false)),
        (UNIQUE, "[0, 5, -0.0]", Some(false)),
        (UNIQUE, "[null, null]", Some(false)),
        (UNIQUE, r#"[{"a": [1], "b": 2}, {"b": 2, "a": [1.0]}]"#, Some(false)),
        (UNIQUE, "[]", None),
        (UNIQUE, r#""ab""#, None),
        (UNIQUE, r#"{"a": 1}"#, None),
        ("unique = false", "[]", None),
    ];
    for (matcher, json, expected) in cases {
        let passes = |not| failures(&format!("json.{not}{matcher}"), &text(json)).is_empty();
        assert_eq!(
            (passes(""), passes("not.")),
            (expected == Some(true), expected == Some(false)),
            "{matcher} on {json}"
        );
    }
}

#[test]
fn help_names_the_first_offending_items() {
    #[rustfmt::skip]
    let helps = [
        (ASCENDING, "[1, 3, 2, 5, 4]", "$[1] is the number 3, and $[2] is the number 2 (2 pairs are out of order)"),
        (ASCENDING, r#"["a", "B"]"#, r#"$[0] is the string "a", and $[1] is the string "B"; strings are compared by Unicode code point"#),
        (ASCENDING, "[1, 2, null]", "$[0] is the number 1, but $[2] is null; the items must be all numbers or all strings"),
        ("not.sorted = 'ascending'", "[true]", "$[0] is the boolean true; only numbers and strings have an order"),
        (ASCENDING, "[{}]", r#"$[0] is an object, which has no order; select a field of each item, as in `"$[*].id".sorted`"#),
        ("'$[*].n'.sorted = 'descending'", r#"[{"n": 1}, {"n": 2}]"#, "($[*].n)[0] is the number 1, and ($[*].n)[1] is the number 2"),
        ("'$[*].m'.unique = true", r#"[{"n": 1}]"#, "`sorted` and `unique` fail if there are no items to compare"),
        (UNIQUE, "[1, 2, 3, 2.0, 1]", "$[1] is the number 2, and so is $[3] (2 items repeat an earlier one)"),
        ("not.unique = false", "[1, 1]", "$[0] is the number 1, and so is $[1]"),
    ];
    for (matcher, json, help) in helps {
        let diagnostic = only_unmet(&format!("json.{matcher}"), &text(json));
        assert_eq!(diagnostic.help.as_deref(), Some(help));
    }
}

#[test]
fn a_fault_is_found_at_the_end_of_a_long_array() {
    let mut ids = Vec::from_iter(u64::MAX - 100_000..u64::MAX);
    let toml = format!("json = {{ {ASCENDING}, {UNIQUE} }}");
    assert_eq!(failures(&toml, &data(json!(ids))), "");
    ids.push(ids[7]);
    let unmet = Fixture::new().evaluate(&toml, &data(json!(ids))).unmet;
    assert_eq!(unmet.len(), 2);
    for (diagnostic, first) in unmet.iter().zip(["$[99999]", "$[7]"]) {
        let help = diagnostic.help.as_ref().unwrap();
        assert!(
            help.starts_with(first) && help.contains("$[100000]"),
            "{help}"
        );
        assert!(diagnostic.message.len() < 400);
    }
}

#[test]
fn integers_that_round_to_the_same_float_are_an_error() {
    let response = text(
        r#"{"tied": [{"n": 100000000000000000002}, {"n": 100000000000000000001}],
            "apart": [1, 1, 100000000000000000001, 200000000000000000001]}"#,
    );
    for matcher in [
        "'$.tied[*].n'.sorted = 'ascending'",
        "'$.tied'.not.unique = true",
        "'$.*'.any.unique = false",
    ] {
        let errors = Fixture::new()
            .evaluate(&format!("json.{matcher}"), &response)
            .errors;
        assert!(
            errors[0].message.contains("does not fit in 64 bits"),
            "{matcher}"
        );
    }
    let toml = "json.'$.apart' = { sorted = 'ascending', unique = false }";
    assert_eq!(failures(toml, &response), "");
}

#[test]
fn an_order_that_nothing_shows_is_a_warning() {
    for (toml, json, warnings) in [
        ("json.'$.v'.sorted = 'ascending'", r#"{"v": [1]}"#, 1),
        ("json.sorted = 'descending'", "[1, 1.0]", 1),
        ("json.sorted = 'ascending'", "[1, 1, 2]", 0),
        ("json.all.sorted = 'ascending'", "[[1], [1, 2]]", 0),
        ("json.unique = true", "[1]", 0),
    ] {
        let evaluation = Fixture::new().evaluate(toml, &text(json));
        assert_eq!(evaluation.unmet, []);
        assert_eq!(evaluation.warnings.len(), warnings, "{toml} on {json}");
    }
}

#[test]
fn operands_may_be_variables() {
    let mut fixture = Fixture::new();
    fixture.scope.set("order", "descending");
    fixture.scope.set("flag", true);
    let toml = "json = { sorted = '${order}', unique = '${flag}' }";
    assert_eq!(fixture.failures(toml, &text("[2, 1]")), "");
    assert_eq!(fixture.evaluate(toml, &text("[1, 2, 2]")).unmet.len(), 2);
    fixture.scope.set("order", "desc");
    let errors = fixture.evaluate(toml, &text("[2, 1]")).errors;
    assert!(errors[0].message.starts_with("unknown order `desc`"));
}

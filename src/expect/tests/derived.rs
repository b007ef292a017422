//! Tests `keys` and `parsed`.

use super::*;

/// Returns a response whose `$.v` is the string `inner`.
fn with_string(inner: &str) -> Response {
    data(json!({ "v": inner }))
}

#[test]
fn keys_are_an_array_in_the_order_sent() {
    let response = text(r#"{"z": {}, "10": {"b": 1, "a": 2}, "2": {"b": 1}}"#);
    for (matcher, passes) in [
        ("keys = ['z', '10', '2']", true),
        ("keys = ['10', '2', 'z']", false),
        ("keys.includes = ['10', '2', 'z']", true),
        ("keys.'$[0]' = 'z'", true),
        ("keys.sorted = 'ascending'", false),
        ("'$.z'.keys = []", true),
        ("'$.z'.keys.all.glob = '*'", false),
        ("'$.*'.all.keys.none = 'c'", true),
        ("'$.*'.all.keys.none = 'a'", false),
        ("'$.*'.keys.none = 'c'", false),
        ("'$.*'.not.keys = ['c']", false),
    ] {
        let messages = failures(&format!("json.{matcher}"), &response);
        assert_eq!(messages.is_empty(), passes, "{matcher}: {messages}");
    }
}

#[test]
fn paths_and_variables_work_inside_parsed() {
    let inner =
        json!({ "rows": [{ "id": 1, "body": r#"{"ok":true}"# }, { "id": 2, "body": "null" }] });
    let response = with_string(&inner.to_string());
    let mut fixture = Fixture::new();
    fixture.scope.set("id", 2);
    fixture.scope.set("whole", inner);
    #[rustfmt::skip]
    let cases = [
        (" = '${whole}'", ""),
        (".'$.rows[?@.id == ${id}].body'.all.parsed = '${null}'", ""),
        (".'$.rows[0].body'.parsed.'$.ok' = true", ""),
        (".'$.rows[0].body'.parsed.'$.ok' = false", "parsed(parsed($.v).rows[0].body).ok is the boolean true, expected the boolean false"),
        (".'$.rows[0]'.keys.none = 'body'", r#"keys(parsed($.v).rows[0])[1] is the string "body", expected it not to be the string "body""#),
    ];
    for (rest, message) in cases {
        let toml = format!("json.'$.v'.parsed{rest}");
        assert_eq!(fixture.failures(&toml, &response), message);
    }
    assert_eq!(
        failures("json.'$.v'.not.parsed.'$.rows[0].id' = 1", &response),
        "parsed($.v).rows[0].id is the number 1, expected it not to be the number 1"
    );
}

#[test]
fn a_string_that_cannot_be_read_fails_with_the_reason() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for (inner, reason) in [
        ("", "EOF while parsing a value at line 1 column 0"),
        ("{'a': 1}", "key must be a string at line 1 column 2"),
        ("{} {}", "trailing characters at line 1 column 4"),
        (
            r#"[{"a": 1, "\u0061": 1}]"#,
            r#"duplicate key "a" at line 1"#,
        ),
        ("1e999", "number out of range"),
        (&deep, "recursion limit exceeded"),
    ] {
        for matcher in [
            "parsed.exists = true",
            "not.parsed = 1",
            "parsed.'$.x'.exists = false",
        ] {
            let diagnostic = only_unmet(&format!("json.'$.v'.{matcher}"), &with_string(inner));
            let help = diagnostic.help.unwrap();
            assert!(
                help.starts_with(&format!("it cannot be read as JSON: {reason}")),
                "{help}"
            );
        }
    }
    let distinct = with_string(r#"[{"a": {"a": -1}}, {"a": [1.5, 1, "a", true, null]}]"#);
    assert_eq!(failures("json.'$.v'.parsed.length = 2", &distinct), "");
}

#[test]
fn a_value_of_another_type_fails_under_not_too() {
    for (matcher, v, help) in [
        ("parsed = 1", json!(1), None),
        ("parsed = 2", json!(1), None),
        (
            "parsed.'$.a' = 2",
            json!({ "a": 1 }),
            Some("it is not a string, so check it without `parsed`"),
        ),
        ("keys = ['b']", json!(null), None),
        (
            "keys = ['b']",
            json!("{}"),
            Some("if the string contains JSON, write `parsed.keys`"),
        ),
        (
            "keys = ['b']",
            json!([{}]),
            Some("to check its items, use `all`, `any` or `none`"),
        ),
    ] {
        for not in ["", "not."] {
            let diagnostic = only_unmet(
                &format!("json.'$.v'.{not}{matcher}"),
                &data(json!({ "v": v })),
            );
            assert_eq!(diagnostic.help.as_deref(), help, "{not}{matcher}");
        }
    }
}

#[test]
fn rounding_inside_parsed_is_an_error() {
    let response = with_string("[100000000000000000001, 100000000000000000002, 9007199254740993]");
    for (matcher, message) in [
        ("'$[0]' = 1e20", "does not fit in 64 bits"),
        ("sorted = 'descending'", "does not fit in 64 bits"),
        ("'$[0]'.schema.multipleOf = 2", "does not fit in 64 bits"),
        (
            "'$[?@ == 9007199254740992]'.length = 1",
            "a filter compares numbers as floats",
        ),
    ] {
        let toml = format!("json.'$.v'.parsed.{matcher}");
        let errors = Fixture::new().evaluate(&toml, &response).errors;
        assert!(errors[0].message.contains(message), "{matcher}");
    }
    assert_eq!(
        failures("json.'$.v'.parsed.'$[2]' = 9007199254740993", &response),
        ""
    );
    assert_ne!(
        failures("json.'$.v'.parsed.'$[2]' = 9007199254740992", &response),
        ""
    );
}

#[test]
fn rounding_in_parsed_stderr_is_an_error() {
    let stderr = "[100000000000000000002, 100000000000000000001]".to_owned();
    let response = Response::from_command(Some(0), String::new(), String::new(), stderr, DURATION);
    for matcher in ["sorted = 'ascending'", "'$[0]' = 1e20"] {
        let toml = format!("stderr.parsed.{matcher}");
        let errors = Fixture::new().evaluate(&toml, &response).errors;
        assert!(errors[0].message.contains("64 bits"), "{matcher}");
    }
    assert_eq!(failures("stderr.parsed.all.gt = 0", &response), "");
}

#[test]
fn weak_expectations_are_found_inside_them() {
    let response = text(r#"{"keys": {"keys": "a"}, "v": "{\"user\": {}}"}"#);
    #[rustfmt::skip]
    let cases = [
        ("'$.v'.parsed.'$.usr.password'.exists = false", Some("$.usr is missing")),
        ("'$.v'.parsed.'$.user.password'.exists = false", None),
        ("'$.v'.not.parsed.includes = { usr = 1 }", Some("has the key `usr`")),
        ("keys.length = 2", Some("not its field `keys`")),
        ("'$.keys'.keys.none = 'a'", Some("not its field `keys`")),
        ("keys = ['keys', 'v']", None),
        ("'$.v'.parsed.keys.length = 1", None),
    ];
    for (matcher, reason) in cases {
        let evaluation = Fixture::new().evaluate(&format!("json.{matcher}"), &response);
        assert_eq!(evaluation.unmet, []);
        match (&evaluation.warnings[..], reason) {
            ([], None) => {}
            ([warning], Some(reason)) if warning.message.contains(reason) => {}
            (warnings, _) => panic!("{matcher}: {warnings:?}"),
        }
    }
}

#[test]
fn a_secret_in_a_repeated_key_is_masked_before_truncation() {
    let secret = "s3cr3t-0123456789-abcdefghij";
    let fixture = Fixture::new();
    fixture.secrets.learn("API_KEY", secret);
    let key = "-".repeat(175) + secret;
    let response = text(&format!(r#"{{"{key}": 1, "{key}": 2}}"#));
    let unmet = format!("{:?}", fixture.evaluate("text.parsed = 1", &response).unmet);
    assert!(
        unmet.contains("duplicate key") && !unmet.contains("s3cr"),
        "{unmet}"
    );
}

#[test]
fn a_failure_points_to_a_field_with_the_name_of_the_matcher() {
    for (key, operand, field) in [
        ("keys", "['a']", json!(["a"])),
        ("parsed", "true", json!(true)),
        ("sorted", "'ascending'", json!("ascending")),
        ("unique", "true", json!(true)),
        ("type", "'string'", json!("string")),
    ] {
        let toml = format!("json.{key} = {operand}");
        let has_hint = |value| {
            let help = only_unmet(&toml, &data(value)).help;
            help.is_some_and(|help| help.ends_with(&format!("write `\"$.{key}\"`")))
        };
        assert!(has_hint(json!({ key: field })), "{key}");
        assert!(!has_hint(json!({ "other": field })), "{key}");
    }
}

//! Tests the values that captures extract, and their error messages.

use super::*;

fn read(toml: &str) -> (Captures, Vec<String>) {
    let mut diagnostics = Diagnostics::default();
    let captures = Captures::read(&Node::from_toml(toml), ResponseKind::Tool, &mut diagnostics);
    (
        captures,
        diagnostics
            .into_errors()
            .into_iter()
            .map(|diagnostic| diagnostic.message)
            .collect(),
    )
}

fn take(source: &str) -> Result<Value, String> {
    let mut scope = Scope::default();
    scope.set("word", "c.de");
    let response = data(json!({ "rows": [{ "id": 7 }], "left": null, "note": "code: ab1" }));
    let (mut values, mut diagnostics) = read(&format!("x = {source}")).0.take(&response, &scope);
    values
        .pop()
        .map(|(_, value)| value)
        .ok_or_else(|| diagnostics.remove(0).message)
}

#[test]
fn captures_from_json_text_and_the_raw_result() {
    for (source, value) in [
        ("'$.rows[0].id'", json!(7)),
        ("'$.rows[*].id'", json!([7])),
        ("'$.left'", Value::Null),
        (r"{ text = 'code: (\w+)' }", json!("ab1")),
        (r"{ text = '(zz)|(ab)\d' }", json!("ab")),
        (r"{ text = '\d' }", json!("7")),
        ("{ result = '$.content[0].type' }", json!("text")),
    ] {
        assert_eq!(take(source), Ok(value));
    }
}

#[test]
fn a_capture_without_a_match_fails() {
    for (source, why) in [
        ("'$.rows[1].id'", "the json has no $.rows[1].id"),
        ("'$.rows[*].name'", "the json has no $.rows[*].name"),
        (
            "{ text = 'code(x)?' }",
            "the text does not match `code(x)?`",
        ),
        ("{ text = '${word}' }", "the text does not match `c.de`"),
    ] {
        assert_eq!(
            take(source),
            Err(format!("the capture `x` found nothing: {why}"))
        );
    }
}

#[test]
fn an_invalid_capture_fails_to_load_but_defines_its_name() {
    for (toml, message) in [
        ("x = 'rows'", "invalid JSONPath"),
        ("x.text = '('", "invalid regex"),
        ("x.stderr = 'a'", "a `tool` step has no `stderr`"),
        ("x = { text = 'a', json = '$' }", "a table with one key"),
        ("tmp = '$'", "is built in"),
        ("'a b' = '$'", "invalid variable name"),
    ] {
        let (captures, messages) = read(toml);
        assert!(
            messages.len() == 1 && messages[0].contains(message),
            "{toml}: {messages:?}"
        );
        assert_eq!(captures.names().count(), 1);
    }
}

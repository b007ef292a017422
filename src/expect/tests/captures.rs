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
    let answer = data(json!({ "rows": [{ "id": 7 }], "left": null, "note": "code: ab1" }));
    let (mut values, mut diagnostics) = read(&format!("x = {source}")).0.take(&answer, &scope);
    values
        .pop()
        .map(|(_, value)| value)
        .ok_or_else(|| diagnostics.remove(0).message)
}

#[test]
fn takes_from_json_text_and_the_raw_result() {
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
fn finding_nothing_is_a_problem() {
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
fn mistakes_are_found_at_load_and_leave_the_name_defined() {
    for (toml, message) in [
        ("x = 'rows'", "invalid JSONPath"),
        ("x.text = '('", "invalid regex"),
        ("x.stderr = 'a'", "a `tool` step has no `stderr`"),
        ("x = { text = 'a', json = '$' }", "a table with one key"),
        ("tmp = '$'", "is built in"),
        ("'a b' = '$'", "invalid variable name"),
    ] {
        let (captures, said) = read(toml);
        assert!(
            said.len() == 1 && said[0].contains(message),
            "{toml}: {said:?}"
        );
        assert_eq!(captures.names().count(), 1);
    }
}

//! These tests cover the parsing and expansion of variables.

use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::syntax::document::Node;

fn template(toml_value: &str) -> Template {
    Template::read(
        Node::from_toml(&format!("v = {toml_value}"))
            .get("v")
            .unwrap(),
    )
    .unwrap()
}

fn text(written: &str) -> Result<Text, String> {
    Text::parse(written, &Node::from_toml("").span).map_err(|diagnostic| diagnostic.message)
}

fn scope(env: &[(&str, &str)], vars: &[(&str, &str)]) -> Scope {
    let env = env
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()));
    let mut scope = Scope::new(Arc::new(env.collect()));
    scope.define(&Arc::new(
        vars.iter()
            .map(|(name, value)| (name.to_string(), template(value)))
            .collect(),
    ));
    scope
}

#[test]
fn a_lone_variable_keeps_its_type() {
    let scope = scope(&[], &[("n", "3"), ("alias", "'${n}'")]);
    let filled = scope.value(&template(
        "{ a = '${alias}', b = 'n=${n}', c = '${null}', 'k${n}' = ['$${n}'] }",
    ));
    assert_eq!(
        filled.unwrap(),
        json!({ "a": 3, "b": "n=3", "c": null, "k3": ["${n}"] })
    );
}

#[test]
fn a_default_replaces_unset_and_empty_values() {
    let scope = scope(&[("EMPTY", ""), ("SET", "x")], &[]);
    let filled =
        scope.text(&text("${env.EMPTY:-a}${env.UNSET:-b}${env.SET:-c}${env.EMPTY}").unwrap());
    assert_eq!(filled.unwrap(), "abx");
    let unset = scope.text(&text("${env.UNSET}").unwrap()).unwrap_err();
    assert_eq!(unset.message, "the environment variable UNSET is not set");
}

#[test]
fn cyclic_definitions_are_an_error() {
    let scope = scope(&[], &[("a", "'x${b}'"), ("b", "['${a}']")]);
    assert!(
        scope
            .value(&template("'${a}'"))
            .unwrap_err()
            .message
            .contains("in terms of itself")
    );
}

#[test]
fn invalid_references_are_reported() {
    assert_eq!(text("${a").unwrap_err(), "`${` is never closed");
    assert_eq!(
        text("${a b}").unwrap_err(),
        "invalid variable reference `${a b}`"
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn data_is_never_expanded_again(data in r"(\$\{(n|env\.DATA|null)\}|\$\$\{|[a-z$}{.*\\ ]){0,8}") {
        let mut scope = scope(&[("DATA", &data)], &[("n", "1"), ("through", "'${env.DATA}'")]);
        scope.set("captured", data.as_str());
        let filled = scope.value(&template("['${captured}', '<${through}>']")).unwrap();
        prop_assert_eq!(filled, json!([data, format!("<{data}>")]));
    }

    #[test]
    fn data_matches_itself_inside_a_regex(data in r"\PC{0,12}") {
        let mut scope = scope(&[], &[("digits", r"'\d+'")]);
        scope.set("captured", data.as_str());
        let pattern = scope.pattern(&text("^${captured}-${digits}$").unwrap(), regex::escape).unwrap();
        let subject = format!("{data}-42");
        prop_assert!(regex::Regex::new(&pattern).unwrap().is_match(&subject));
    }

    #[test]
    fn escaping_makes_any_string_literal(literal in r"[a$}{]{0,10}") {
        let escaped = Template::Text(text(&literal.replace("${", "$${")).unwrap());
        prop_assert_eq!(Scope::default().value(&escaped).unwrap(), Value::String(literal));
    }
}

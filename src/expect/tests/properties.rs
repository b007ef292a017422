//! Tests properties that the matchers must have for any value.

use proptest::{collection, prelude::*, sample::select};

use super::*;

/// Generates values from so few scalars and keys that they are often equal.
fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-2..3).prop_map(Value::from),
        (-4..5).prop_map(|halves| Value::from(f64::from(halves) / 2.0)),
        "[ab1é]{0,2}".prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            collection::btree_map("[ab]", inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// Generates one `key = operand` entry of a table of matchers.
fn matcher() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let leaves = [
        "equals = 1", "equals = 'a'", "equals = '${null}'", "includes = [1]", "includes = { a = 1 }",
        "contains = 'a'", "contains-all = ['a', 'b']", "starts-with = 'a'", "ends-with = 'b'", "matches = '^.$'",
        "glob = '?b'", "one-of = [0, 'b']", "gt = 0", "ge = 0", "lt = 1", "le = -1", "type = 'array'",
        "close-to = { value = 0, within = 1 }", "exists = true", "exists = false", "truthy = true",
        "schema = { maxItems = 1 }", "length = 1", "length = { gt = 1 }", "sorted = 'ascending'",
        "parsed = 1", "sorted = 'descending'", "unique = true", "unique = false", "keys = ['a']", "keys = { contains = 'b' }",
    ];
    select(leaves.to_vec())
        .prop_map(str::to_owned)
        .prop_recursive(3, 4, 1, |inner| {
            let keys = vec![
                "all", "any", "none", "not", "'$.a'", "'$[0]'", "'$.*'", "'$..b'",
            ];
            (select(keys), inner).prop_map(|(key, inner)| format!("{key} = {{ {inner} }}"))
        })
}

fn passes_with(matcher: &str, value: &Value, operand: &Value) -> bool {
    let mut fixture = Fixture::new();
    fixture.scope.set("x", operand.clone());
    fixture
        .failures(&format!("json = {{ {matcher} }}"), &data(value.clone()))
        .is_empty()
}

fn passes(matcher: &str, value: &Value) -> bool {
    passes_with(matcher, value, &Value::Null)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_matcher_and_its_negation_never_both_pass(matcher in matcher(), value in value()) {
        let (plain, negated) = (passes(&matcher, &value), passes(&format!("not = {{ {matcher} }}"), &value));
        prop_assert!(!(plain && negated));
        prop_assert_eq!(passes(&format!("not.not = {{ {matcher} }}"), &value), plain);
    }

    #[test]
    fn quantifiers_agree_with_their_items(matcher in matcher(), items in collection::vec(value(), 0..4)) {
        let negation = format!("not = {{ {matcher} }}");
        let on_array = |key: &str| passes(&format!("{key} = {{ {matcher} }}"), &items.clone().into());
        prop_assert_eq!(on_array("all"), !items.is_empty() && items.iter().all(|item| passes(&matcher, item)));
        prop_assert_eq!(on_array("any"), items.iter().any(|item| passes(&matcher, item)));
        prop_assert_eq!(on_array("none"), items.iter().all(|item| passes(&negation, item)));
    }

    #[test]
    fn nesting_under_a_path_preserves_the_outcome(matcher in matcher(), value in value()) {
        let nested = passes(&format!("'$.k[1]' = {{ {matcher} }}"), &json!({ "k": [0, value] }));
        prop_assert_eq!(nested, passes(&matcher, &value));
    }

    #[test]
    fn parsing_a_serialized_value_preserves_the_outcome(matcher in matcher(), value in value()) {
        prop_assume!(matcher != "exists = false");
        let nested = passes(&format!("parsed = {{ {matcher} }}"), &value.to_string().into());
        prop_assert_eq!(nested, passes(&matcher, &value));
    }

    #[test]
    fn unique_agrees_with_comparing_every_pair(items in collection::vec(value(), 1..6)) {
        let has_pair = (1..items.len()).any(|at| items[..at].iter().any(|earlier| equal(earlier, &items[at])));
        prop_assert_eq!(passes("unique = true", &items.into()), !has_pair);
    }

    #[test]
    fn sorted_agrees_with_the_standard_library(base in any::<i64>(), steps in collection::vec(0..3_i64, 1..5)) {
        let items = Vec::from_iter(steps.iter().map(|step| base.saturating_add(*step)));
        prop_assert_eq!(passes("sorted = 'ascending'", &json!(items)), items.is_sorted());
        prop_assert_eq!(passes("sorted = 'descending'", &json!(items)), items.iter().rev().is_sorted());
    }

    #[test]
    fn equality_is_reflexive_and_symmetric(a in value(), b in value()) {
        let equals = "equals = '${x}'";
        prop_assert!(passes_with(equals, &a, &a));
        prop_assert!(!passes_with(equals, &a.to_string().into(), &a));
        prop_assert_eq!(passes_with(equals, &a, &b), passes_with(equals, &b, &a));
    }

    #[test]
    fn an_array_includes_its_items_in_any_order_but_no_more(items in collection::vec(value(), 2..5)) {
        let includes = "includes = '${x}'";
        let fewer: Value = items.iter().skip(1).rev().cloned().collect();
        prop_assert!(passes_with(includes, &items.clone().into(), &fewer));
        prop_assert!(!passes_with(includes, &fewer, &items.into()));
    }

    #[test]
    fn integers_are_ordered_exactly(a in any::<i64>(), step in -1..2_i64) {
        let b = a.saturating_add(step);
        for (key, holds) in [("lt", a < b), ("le", a <= b), ("equals", a == b), ("ge", a >= b), ("gt", a > b)] {
            prop_assert_eq!(passes(&format!("{key} = {b}"), &a.into()), holds);
        }
    }

    #[test]
    fn data_in_a_pattern_or_path_matches_only_itself(data in r#"[a.*?\[\]{},!\\'"/$é\n-]{1,6}"#) {
        let (same, longer) = (Value::from(data.clone()), Value::from(format!("{data}a")));
        for matcher in [r"matches = '\A${x}\z'", "glob = '${x}'"] {
            prop_assert!(passes_with(matcher, &same, &same), "{}", matcher);
            prop_assert!(!passes_with(matcher, &longer, &same), "{}", matcher);
        }
        let path = r#""$['${x}']" = 1"#;
        let object = json!({ data: 1 });
        prop_assert!(passes_with(path, &object, &same));
    }

    #[test]
    fn no_path_makes_the_loader_panic(path in r#"\$[a.*?@\[\]()'"\\ud0:, =-]{0,10}"#) {
        let toml = format!("json.{}.exists = true", Value::from(path));
        match load(&toml, ResponseKind::Tool) {
            Ok(_) => prop_assert_eq!(Fixture::new().evaluate(&toml, &text("[{}]")).errors, []),
            Err(diagnostics) => prop_assert!(diagnostics[0].message.contains("invalid JSONPath")),
        }
    }
}

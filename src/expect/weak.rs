//! Implements the `weak-expectation` rule, which warns about matchers that pass without checking
//! what they refer to.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{
    combinator::{Combinator, Derived},
    compare::{JsonType, equal},
    leaf_matcher::MatcherName,
    matcher::{MatcherKind, Resolved},
    path::{JsonPathQuery, PathMatch, QUOTED, singular_segment},
};
use crate::{
    protocol::{
        json_schema::{entries, items},
        rules::Rule,
    },
    syntax::document::Diagnostic,
};

/// Returns a warning for each of `matchers` that passes vacuously. All of them must pass on
/// `value`.
pub fn warnings(matchers: &[Resolved], value: &Value) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    visit(matchers, &[value], false, &mut warnings);
    warnings
}

/// Collects the warnings for `matchers`, which were applied to `values`: either one value or the
/// items of arrays.
fn visit(
    matchers: &[Resolved],
    values: &[&Value],
    is_negated: bool,
    warnings: &mut Vec<Diagnostic>,
) {
    for matcher in matchers.iter().filter(|_| !values.is_empty()) {
        let reason = match &matcher.kind {
            MatcherKind::Leaf(leaf) if leaf.name == MatcherName::Includes && is_negated => {
                absent_key(values, &leaf.operand)
                    .map(|key| format!("no object at this path has the key `{key}`"))
            }
            MatcherKind::Leaf(leaf)
                if is_negated
                    && [MatcherName::Equals, MatcherName::Contains].contains(&leaf.name) =>
            {
                let inside = values.iter().flat_map(|value| items(value));
                let compared = if leaf.name == MatcherName::Equals {
                    values.to_vec()
                } else {
                    inside.collect()
                };
                has_other_keys(&compared, &leaf.operand).then(|| {
                    "no object at this path has exactly these keys; to match a subset, use `includes`"
                        .to_owned()
                })
            }
            MatcherKind::Leaf(leaf) if leaf.name == MatcherName::Sorted && !is_negated => values
                .iter()
                .all(|value| has_one_value(items(value)))
                .then(|| "there are no two different items, so either order would pass".to_owned()),
            MatcherKind::Leaf(leaf)
                if leaf.schema().is_some_and(|schema| {
                    values.iter().all(|value| schema.skips_type_of(value))
                }) =>
            {
                Some(format!(
                    "the schema has no `type`, so it checks nothing in {}",
                    JsonType::of(values[0]).noun()
                ))
            }
            MatcherKind::Leaf(leaf) => {
                let ignored = leaf
                    .schema()
                    .map(|schema| schema.ignored_parts().join(", "));
                ignored
                    .filter(|parts| !parts.is_empty())
                    .map(|parts| format!("the schema does not check {parts}"))
            }
            MatcherKind::Combinator(Combinator::Derived(Derived::Length), _) => None,
            MatcherKind::Combinator(Combinator::Derived(derived), inner) => {
                let inside = Vec::from_iter(values.iter().filter_map(|value| derived.of(value)));
                visit(inner, &Vec::from_iter(&inside), is_negated, warnings);
                (*derived == Derived::Keys && may_mean_field(inner, values)).then(|| {
                    "it checks the object's keys, not its field `keys`; select that with `\"$.keys\"`"
                        .to_owned()
                })
            }
            MatcherKind::Combinator(Combinator::Not, inner) => {
                visit(inner, values, !is_negated, warnings);
                None
            }
            MatcherKind::Combinator(combinator, inner) => {
                let items = Vec::from_iter(values.iter().flat_map(|value| items(value)));
                visit(
                    inner,
                    &items,
                    is_negated != (*combinator == Combinator::None),
                    warnings,
                );
                None
            }
            // Most paths lead to plain comparisons, which cannot pass on a missing value.
            MatcherKind::Path(path, inner)
                if path.is_singular() && !is_negated && inner.iter().all(is_plain) =>
            {
                None
            }
            MatcherKind::Path(path, inner) => {
                let found = Vec::from_iter(
                    values
                        .iter()
                        .map(|value| path.find(value))
                        .filter(PathMatch::exists),
                );
                let inside = Vec::from_iter(found.iter().filter_map(PathMatch::value));
                visit(inner, &inside, is_negated, warnings);
                // A filter with `!=` also selects the items that do not have the key.
                let is_suspect =
                    found.is_empty() || (!path.is_singular() && path.written.contains("!="));
                is_suspect
                    .then(|| explain_no_match(path, inner, values))
                    .flatten()
            }
        };
        warnings.extend(reason.map(|reason| {
            Diagnostic::at(
                &matcher.span,
                format!("this expectation passes, but {reason}"),
            )
            .with_rule(Rule::WeakExpectation)
        }));
    }
}

fn is_plain(matcher: &Resolved) -> bool {
    matches!(&matcher.kind, MatcherKind::Leaf(leaf) if ![MatcherName::Exists, MatcherName::Schema, MatcherName::Sorted].contains(&leaf.name))
}

fn has_one_value(items: &[Value]) -> bool {
    items.iter().all(|item| equal(item, &items[0]))
}

/// Returns whether the matchers under `keys` may have been meant for a field with that name, as in
/// `keys.length = 1`. Those that spell out the object's keys were not.
fn may_mean_field(inner: &[Resolved], objects: &[&Value]) -> bool {
    let names_keys = |matcher: &Resolved| {
        matches!(&matcher.kind, MatcherKind::Leaf(leaf)
            if leaf.operand == "keys" || items(&leaf.operand).contains(&"keys".into()))
    };
    objects.iter().any(|object| object.get("keys").is_some()) && !inner.iter().any(names_keys)
}

fn has_other_keys(values: &[&Value], operand: &Value) -> bool {
    let mut objects = values
        .iter()
        .filter_map(|value| value.as_object())
        .peekable();
    operand.as_object().is_some_and(|wanted| {
        !wanted.is_empty()
            && objects.peek().is_some()
            && !objects.any(|object| {
                object.len() == wanted.len() && wanted.keys().all(|key| object.contains_key(key))
            })
    })
}

/// Returns a key of `part` that none of `values` has at the same position.
fn absent_key<'a>(values: &[&Value], part: &'a Value) -> Option<&'a str> {
    let inner = Vec::from_iter(values.iter().flat_map(|value| items(value)));
    let in_items = || items(part).iter().find_map(|part| absent_key(&inner, part));
    let has_objects = values.iter().any(|value| value.is_object());
    let in_fields = entries(part)
        .filter(|_| has_objects)
        .find_map(|(key, part)| {
            match Vec::from_iter(values.iter().filter_map(|value| value.get(key)))[..] {
                [] => Some(key.as_str()),
                ref fields => absent_key(fields, part),
            }
        });
    in_fields.or_else(in_items)
}

/// Explains why the path matches nothing, unless that is the absence it was written to check.
fn explain_no_match(path: &JsonPathQuery, inner: &[Resolved], values: &[&Value]) -> Option<String> {
    let mut reasons = values.iter().map(|value| match path.search_start(value) {
        Some((start, rest)) if start.is_array() || start.is_object() => {
            explain_absent_key(start, rest, inner)
        }
        _ => explain_missing_prefix(path, value),
    });
    let first = reasons.next()??;
    reasons.all(|reason| reason.is_some()).then_some(first)
}

/// Explains a path that fails before its last segment, or whose last segment is applied to a value
/// of the wrong type.
fn explain_missing_prefix(path: &JsonPathQuery, root: &Value) -> Option<String> {
    static SEGMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&singular_segment()).expect("a valid regex"));
    let (reached, value) = path.longest_existing_prefix(root)?;
    let rest = &path.written[reached.len()..];
    let next = SEGMENT
        .find(rest)
        .filter(|next| next.start() == 0)
        .map_or(rest, |next| next.as_str());
    let is_index = next
        .trim_start_matches([' ', '['])
        .starts_with(|c: char| c == '-' || c.is_ascii_digit());
    if JsonType::of(value)
        != if is_index {
            JsonType::Array
        } else {
            JsonType::Object
        }
    {
        return Some(format!("{reached} is {}", JsonType::of(value).noun()));
    }
    (next != rest).then(|| format!("{reached}{next} is missing"))
}

/// Reports a key that the rest of a path depends on, if no object in `start` has it with a suitable
/// type.
fn explain_absent_key(start: &Value, rest: &str, inner: &[Resolved]) -> Option<String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(
            r#"(?:\.([\pL_]\w*)|\['([^'\\]*)'\]|\["([^"\\]*)"\])\s*|{QUOTED}"#
        ))
        .expect("a valid regex")
    });
    let checks_items = inner.iter().any(|matcher| {
        matches!(
            matcher.kind,
            MatcherKind::Combinator(Combinator::None | Combinator::Not, _)
        )
    });
    let has_members = entries(start).next().is_some() || !items(start).is_empty();
    NAME.captures_iter(rest)
        .filter(|_| has_members)
        .find_map(|token| {
            let name = token.iter().skip(1).flatten().next()?.as_str();
            let after = &rest[token.get(0)?.end()..];
            let is_needed = match after.chars().next() {
                None => checks_items,
                // In any other position, the name is an existence test.
                Some(next) => ".[=!<>,".contains(next),
            };
            if is_needed && !has_field(start, name, &|_| true) {
                return Some(format!("no object at this path has the key `{name}`"));
            }
            let compared = compared_type(after)?;
            let never_has_type = !has_field(start, name, &|field| {
                field.is_null() || JsonType::of(field) == compared
            });
            never_has_type.then(|| format!("`{name}` is never {} at this path", compared.noun()))
        })
}

/// Returns the type of the literal in `comparison`, which must start with the operator.
fn compared_type(comparison: &str) -> Option<JsonType> {
    let literal = comparison
        .strip_prefix(['=', '!', '<', '>'])?
        .trim_start_matches(['=', ' ']);
    match literal.chars().next()? {
        '\'' | '"' => Some(JsonType::String),
        '-' | '0'..='9' => Some(JsonType::Number),
        _ => None,
    }
}

fn has_field(value: &Value, name: &str, test: &dyn Fn(&Value) -> bool) -> bool {
    entries(value).any(|(key, field)| (key == name && test(field)) || has_field(field, name, test))
        || items(value).iter().any(|item| has_field(item, name, test))
}

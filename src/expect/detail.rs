//! Adds the help and diffs that show why a value fails one matcher.

use serde_json::Value;

use super::{
    combinator::{COMBINATORS, Derived},
    compare::{JsonType, first_difference},
    diff,
    explain::{LabelledValue, with_help},
    leaf_matcher::{LEAF_MATCHERS, LeafMatcher, MatcherName},
    matcher::{MatcherKind, Resolved},
    messages::{MessageFormatter, VALUE_LIMIT},
    path::PathMatch,
    sequence::{self, DIRECTIONS},
    strict_json,
    table::{key_name, lookup},
};
use crate::{syntax::document::Diagnostic, util::text};

const MAX_SCHEMA_ERRORS: usize = 3;

/// Adds help or a diff for differences that are hard to see from the two values alone.
pub fn with_detail(
    mut diagnostic: Diagnostic,
    leaf: &LeafMatcher,
    value: &Value,
    target: &LabelledValue,
    formatter: MessageFormatter,
) -> Diagnostic {
    let detail = match leaf.name {
        MatcherName::Equals | MatcherName::Includes
            if JsonType::of(value) == JsonType::of(&leaf.operand) =>
        {
            let partial = leaf.name == MatcherName::Includes;
            if !partial {
                diagnostic.diff = diff_of(&leaf.operand, value, formatter);
            }
            describe_difference(value, &leaf.operand, partial, target, formatter)
        }
        MatcherName::ContainsAll => leaf
            .missing_items(value)
            .map(|missing| format!("it does not contain {}", formatter.json(&missing.into()))),
        MatcherName::Sorted | MatcherName::Unique => describe_items(leaf, target, formatter),
        MatcherName::Schema => leaf.schema().map(|schema| {
            schema.describe_errors(value, MAX_SCHEMA_ERRORS, |error| {
                let why = error
                    .masked_with(formatter.json(error.instance()))
                    .to_string();
                let why = text::abbreviate(&formatter.0.mask(&why), 3 * VALUE_LIMIT).into_owned();
                match error.instance_path().as_str() {
                    "" => why,
                    pointer => format!("at {pointer}, {why}"),
                }
            })
        }),
        _ => None,
    };
    with_help(diagnostic, detail)
}

/// Describes the first difference between two values of the same type, unless the message already
/// shows it.
fn describe_difference(
    actual: &Value,
    expected: &Value,
    partial: bool,
    target: &LabelledValue,
    formatter: MessageFormatter,
) -> Option<String> {
    let difference = first_difference(actual, expected, partial);
    let name = target.child_name(&difference.path);
    if let (Some(Value::String(actual)), Some(Value::String(expected))) =
        (difference.actual, difference.expected)
        && actual.len().max(expected.len()) > VALUE_LIMIT
    {
        let difference_note = diff::describe_first_difference(
            &formatter.0.mask(expected),
            &formatter.0.mask(actual),
        )?;
        return Some(format!("in {name}, {difference_note}"));
    }
    let state = formatter.describe_match(
        &difference
            .actual
            .map_or(PathMatch::Missing, PathMatch::from),
    );
    let expectation = match difference.expected {
        Some(part @ Value::Array(items)) if partial && !items.is_empty() => {
            format!("it to include {}", formatter.json(part))
        }
        Some(value) => formatter.typed_value(value),
        None => "nothing there".to_owned(),
    };
    (!difference.path.is_empty()).then(|| format!("{name} {state}, expected {expectation}"))
}

fn diff_of(expected: &Value, actual: &Value, formatter: MessageFormatter) -> Option<String> {
    let is_hard_to_compare = |value: &Value| match value {
        Value::String(text) => text.trim_end().contains('\n'),
        other => other.to_string().len() > VALUE_LIMIT / 2,
    };
    let lines = |value: &Value| {
        let mut value = value.clone();
        value.sort_all_objects();
        let text = value
            .as_str()
            .map_or_else(|| format!("{value:#}\n"), str::to_owned);
        formatter.0.mask(&text).into_owned()
    };
    (is_hard_to_compare(expected) || is_hard_to_compare(actual))
        .then(|| diff::unified(&lines(expected), &lines(actual)))
        .filter(|diff| !diff.is_empty())
}

/// Describes the first items on which `sorted` or `unique` fails, or cannot be evaluated.
pub fn describe_items(
    leaf: &LeafMatcher,
    target: &LabelledValue,
    formatter: MessageFormatter,
) -> Option<String> {
    let items = target.found.value()?.as_array()?;
    let name = |index| target.item(index).name;
    let shown = |index| {
        format!(
            "{} is {}",
            name(index),
            formatter.typed_value(&items[index])
        )
    };
    if items.is_empty() {
        return Some("`sorted` and `unique` fail if there are no items to compare".to_owned());
    }
    if leaf.name == MatcherName::Unique {
        let mut duplicates = sequence::duplicates(items);
        let (first, repeat) = duplicates.next()?;
        let total = total_note(1 + duplicates.count(), "items repeat an earlier one");
        return Some(format!(
            "{}, and so is {}{total}",
            shown(first),
            name(repeat)
        ));
    }
    match sequence::first_incomparable(items) {
        Some(0) if items[0].is_object() => Some(format!(
            "{} is an object, which has no order; select a field of each item, as in `\"$[*].id\".sorted`",
            name(0)
        )),
        Some(0) => Some(format!(
            "{}; only numbers and strings have an order",
            shown(0)
        )),
        Some(index) => Some(format!(
            "{}, but {}; the items must be all numbers or all strings",
            shown(0),
            shown(index)
        )),
        None => {
            let violation = lookup(DIRECTIONS, leaf.operand.as_str()?)?;
            let mut pairs = sequence::neighbours(items, violation);
            let first = pairs.next()?;
            let total = total_note(1 + pairs.count(), "pairs are out of order");
            let rule = match items[0] {
                Value::String(_) => "; strings are compared by Unicode code point",
                _ => "",
            };
            Some(format!(
                "{}, and {}{total}{rule}",
                shown(first),
                shown(first + 1)
            ))
        }
    }
}

/// Returns the number of offenders in parentheses, or nothing if the one shown is the only one.
fn total_note(total: usize, what: &str) -> String {
    match total {
        1 => String::new(),
        _ => format!(" ({total} {what})"),
    }
}

/// Explains why `keys` or `parsed` yields nothing for `value`, unless its type says it all.
pub fn describe_underivable(
    derived: Derived,
    value: &Value,
    formatter: MessageFormatter,
) -> Option<String> {
    match (derived, value) {
        (Derived::Length, _) => None,
        (_, Value::Array(_)) => Some("to check its items, use `all`, `any` or `none`".to_owned()),
        (Derived::Keys, Value::String(_)) => {
            Some("if the string contains JSON, write `parsed.keys`".to_owned())
        }
        (Derived::Parsed, Value::String(text)) => strict_json::parse(text).err().map(|error| {
            format!(
                "it cannot be read as JSON: {}",
                formatter.truncate(&error.to_string())
            )
        }),
        (Derived::Parsed, Value::Object(_)) => {
            Some("it is not a string, so check it without `parsed`".to_owned())
        }
        _ => None,
    }
}

/// Suggests a path if the checked object has a field with the matcher's name.
pub fn suggest_field(matcher: &Resolved, target: &LabelledValue) -> Option<String> {
    let key = match &matcher.kind {
        MatcherKind::Leaf(leaf) => key_name(LEAF_MATCHERS, leaf.name),
        MatcherKind::Combinator(combinator, _) => key_name(COMBINATORS, *combinator),
        MatcherKind::Path(..) => return None,
    };
    target.found.value()?.get(key)?;
    Some(format!(
        "`{key}` is a matcher: to check the field with that name, write `\"$.{key}\"`"
    ))
}

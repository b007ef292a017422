//! Rejects comparisons whose outcome would depend on how a large integer was rounded.

use std::{cmp::Ordering, collections::HashMap};

use serde_json::Value;

use super::{
    Response,
    combinator::{Combinator, Derived},
    leaf_matcher::MatcherName,
    matcher::{MatcherKind, Resolved},
    path::PathMatch,
    sequence,
};
use crate::{protocol::json_schema::items, syntax::document::Diagnostic, util::numbers};

/// Fails if rounding could affect `matchers` on `value`, which is the part of `response` they
/// check.
pub fn check(matchers: &[Resolved], value: &Value, response: &Response) -> Result<(), Diagnostic> {
    let check_exact = |value: &Value| check_value(value, response);
    visit(matchers, value, &[value], &check_exact)
}

/// Checks `matchers`, which are applied to `values`. Those are somewhere in `document`, and are
/// looked up only for the matchers that need them. `check_exact` fails on the numbers that were
/// rounded when `document` was read.
fn visit(
    matchers: &[Resolved],
    document: &Value,
    values: &[&Value],
    check_exact: &dyn Fn(&Value) -> Result<(), String>,
) -> Result<(), Diagnostic> {
    for matcher in matchers {
        let at_matcher = |message| Diagnostic::at(&matcher.span, message);
        let values = if needs_values(matcher) { values } else { &[] };
        match &matcher.kind {
            MatcherKind::Leaf(leaf)
                if leaf
                    .schema()
                    .is_some_and(|schema| schema.depends_on_rounding(document)) =>
            {
                check_exact(document).map_err(at_matcher)?;
            }
            MatcherKind::Leaf(leaf) if leaf.name.compares_items() => {
                check_exact(&ties(leaf.name, values)).map_err(at_matcher)?;
            }
            MatcherKind::Leaf(leaf) => check_exact(&leaf.operand).map_err(at_matcher)?,
            MatcherKind::Combinator(Combinator::Derived(derived), inner)
                if *derived != Derived::Length =>
            {
                let all = Value::from_iter(values.iter().filter_map(|value| derived.of(value)));
                visit(
                    inner,
                    &all,
                    &Vec::from_iter(items(&all)),
                    &checker_for(values),
                )?;
            }
            MatcherKind::Combinator(Combinator::Not, inner) => {
                visit(inner, document, values, check_exact)?;
            }
            MatcherKind::Combinator(_, inner) => {
                let items = Vec::from_iter(values.iter().flat_map(|value| items(value)));
                visit(inner, document, &items, check_exact)?;
            }
            MatcherKind::Path(path, inner) => {
                path.check_precision(document).map_err(at_matcher)?;
                let found = Vec::from_iter(values.iter().map(|value| path.find(value)));
                let inside = Vec::from_iter(found.iter().filter_map(PathMatch::value));
                visit(inner, document, &inside, check_exact)?;
            }
        }
    }
    Ok(())
}

/// Returns whether the matcher, or one inside it, compares items with each other or reads numbers
/// from a string.
fn needs_values(matcher: &Resolved) -> bool {
    match &matcher.kind {
        MatcherKind::Leaf(leaf) => leaf.name.compares_items(),
        MatcherKind::Combinator(Combinator::Derived(Derived::Parsed), _) => true,
        MatcherKind::Combinator(_, inner) | MatcherKind::Path(_, inner) => {
            inner.iter().any(needs_values)
        }
    }
}

/// Returns the items of `arrays` that `sorted` or `unique` finds equal to another. Rounding can make
/// two numbers equal, but cannot reverse their order.
fn ties(name: MatcherName, arrays: &[&Value]) -> Value {
    let mut ties = Vec::new();
    for items in arrays.iter().map(|array| items(array)) {
        let item = |index: usize| items[index].clone();
        if name == MatcherName::Sorted {
            ties.extend(sequence::neighbours(items, Ordering::Equal).map(item));
        } else {
            ties.extend(sequence::duplicates(items).map(|(_, index)| item(index)));
        }
    }
    ties.into()
}

/// Returns a function like `check_value` for the JSON in `strings`. They may come from a part of the
/// response that `check_value` does not search, such as `stderr`.
fn checker_for<'a>(strings: &[&'a Value]) -> impl Fn(&Value) -> Result<(), String> + use<'a> {
    let rounded: HashMap<u64, &str> = strings
        .iter()
        .filter_map(|string| string.as_str())
        .flat_map(numbers::rounded_in_text)
        .map(|(written, float)| (float.to_bits(), written))
        .collect();
    move |value| {
        let mut written = None;
        numbers::any_number(value, &mut |number| {
            written = number
                .as_f64()
                .and_then(|float| rounded.get(&float.to_bits()));
            written.is_some()
        });
        written.map_or(Ok(()), |written| Err(inexact(written)))
    }
}

/// Fails if a number in `value` is indistinguishable from a rounded integer in the response.
pub fn check_value(value: &Value, response: &Response) -> Result<(), String> {
    let rounded = response.rounded_integers_in(value);
    rounded
        .first()
        .map_or(Ok(()), |written| Err(inexact(written)))
}

fn inexact(written: &str) -> String {
    format!(
        "{}; match or capture its digits in `text`",
        numbers::too_large(written)
    )
}

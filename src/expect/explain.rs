//! Explains why a matcher failed, pointing as closely as possible at the offending value.

use std::slice;

use serde_json::Value;

use super::{
    compare::{JsonType, first_difference},
    diff,
    leaf_matcher::{LeafMatcher, MatcherName},
    matcher::{Combinator, MatcherKind, Resolved},
    messages::{MessageFormatter, VALUE_LIMIT},
    path::{JsonPathQuery, PathMatch},
    predicate::{eval, eval_all, length_of},
};
use crate::{syntax::document::Diagnostic, util::text};

const MAX_SCHEMA_ERRORS: usize = 3;

/// A value, with the name that messages use for it.
pub struct LabelledValue<'a> {
    pub name: String,
    pub found: PathMatch<'a>,
    /// A note to show when the value is missing or derived.
    pub note: Option<String>,
    /// Whether the value is the list of matches of a non-singular path, rather than an array in the
    /// response.
    is_matches: bool,
}

impl<'a> LabelledValue<'a> {
    pub fn new(name: impl Into<String>, found: PathMatch<'a>) -> Self {
        Self {
            name: name.into(),
            found,
            note: None,
            is_matches: false,
        }
    }

    /// Returns the name of the value at the relative path `steps`, such as `.rows[0]`.
    fn child_name(&self, steps: &str) -> String {
        match self.name.as_str() {
            name if steps.is_empty() => name.to_owned(),
            "json" => format!("${steps}"),
            name if self.is_matches => format!("({name}){steps}"),
            name => format!("{name}{steps}"),
        }
    }

    fn follow<'v>(
        &self,
        path: &JsonPathQuery,
        root: &'v Value,
        formatter: MessageFormatter,
    ) -> LabelledValue<'v> {
        let name = |written: &str| self.child_name(written.trim_start_matches('$'));
        let found = path.find(root);
        let reached = (!found.exists())
            .then(|| path.longest_existing_prefix(root))
            .flatten();
        LabelledValue {
            name: name(&path.written),
            note: reached
                .map(|(at, value)| format!("{} is {}", name(at), formatter.typed_value(value))),
            is_matches: !path.is_singular(),
            found,
        }
    }

    fn items(&self) -> &[Value] {
        self.found
            .value()
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    fn item(&self, index: usize) -> LabelledValue<'_> {
        LabelledValue::new(
            self.child_name(&format!("[{index}]")),
            (&self.items()[index]).into(),
        )
    }
}

/// Returns the diagnostics for each of `matchers` that fails.
pub fn unmet(
    matchers: &[Resolved],
    target: &LabelledValue,
    formatter: MessageFormatter,
) -> Vec<Diagnostic> {
    let failing = matchers
        .iter()
        .filter(|matcher| eval(matcher, &target.found) != Some(true));
    failing
        .flat_map(|matcher| explain_failure(matcher, target, formatter))
        .collect()
}

fn explain_failure(
    matcher: &Resolved,
    target: &LabelledValue,
    formatter: MessageFormatter,
) -> Vec<Diagnostic> {
    let plain_mismatch = || mismatch(slice::from_ref(matcher), true, target, formatter);
    match (&matcher.kind, target.found.value()) {
        (MatcherKind::Combinator(Combinator::Not, inner), _) => (inner.iter())
            .filter(|matcher| eval(matcher, &target.found) != Some(false))
            .map(|matcher| explain_negated_failure(slice::from_ref(matcher), target, formatter))
            .collect(),
        (MatcherKind::Path(path, inner), Some(root)) => {
            unmet(inner, &target.follow(path, root, formatter), formatter)
        }
        (MatcherKind::Leaf(leaf), Some(value)) => {
            vec![with_detail(
                plain_mismatch(),
                leaf,
                value,
                target,
                formatter,
            )]
        }
        (MatcherKind::Combinator(Combinator::Length, inner), _)
            if let Some(length) = length_of(&target.found) =>
        {
            let mut length = LabelledValue::new(format!("the length of {}", target.name), length);
            length.note = Some(format!(
                "{} {}",
                target.name,
                formatter.describe_match(&target.found)
            ));
            unmet(inner, &length, formatter)
        }
        (MatcherKind::Combinator(combinator @ (Combinator::All | Combinator::None), inner), _) => {
            let wanted = *combinator == Combinator::All;
            let items = target.items();
            let mut offenders = (0..items.len())
                .filter(|&index| eval_all(inner, &(&items[index]).into()) != Some(wanted));
            let Some(first) = offenders.next() else {
                return vec![plain_mismatch()];
            };
            let mut diagnostics = if wanted {
                unmet(inner, &target.item(first), formatter)
            } else {
                vec![explain_negated_failure(
                    inner,
                    &target.item(first),
                    formatter,
                )]
            };
            if let (more @ 1.., Some(last)) = (offenders.count(), diagnostics.last_mut()) {
                last.message += &format!(" ({} of {} items fail)", more + 1, items.len());
            }
            diagnostics
        }
        _ => vec![plain_mismatch()],
    }
}

/// Explains negated `matchers` that all matched, or could not be evaluated.
fn explain_negated_failure(
    matchers: &[Resolved],
    target: &LabelledValue,
    formatter: MessageFormatter,
) -> Diagnostic {
    if let ([only], Some(root)) = (matchers, target.found.value())
        && let MatcherKind::Path(path, inner) = &only.kind
    {
        return explain_negated_failure(inner, &target.follow(path, root, formatter), formatter);
    }
    let mut diagnostic = mismatch(matchers, false, target, formatter);
    if eval_all(matchers, &target.found).is_none() {
        diagnostic.message +=
            "; a value that is missing or of another type fails under `not` and `none` too";
    }
    diagnostic
}

fn mismatch(
    matchers: &[Resolved],
    wanted: bool,
    target: &LabelledValue,
    formatter: MessageFormatter,
) -> Diagnostic {
    let (state, expectation) = (
        formatter.describe_match(&target.found),
        formatter.expectation(matchers, wanted),
    );
    let message = format!("{} {state}, expected {expectation}", target.name);
    Diagnostic {
        help: target.note.clone(),
        ..Diagnostic::at(&matchers[0].span, message)
    }
}

/// Adds help or a diff for differences that are hard to see from the two values alone.
fn with_detail(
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
    Diagnostic {
        help: detail.or(diagnostic.help),
        ..diagnostic
    }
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

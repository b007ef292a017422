//! Explains why a matcher failed, pointing as closely as possible at the offending value.

use std::slice;

use serde_json::Value;

use super::{
    compare::{JsonType, first_difference},
    diff,
    leaf_matcher::{LeafMatcher, MatcherName},
    matcher::{Combinator, MatcherKind, Resolved},
    messages::{MessageFormatter, VALUE_LIMIT},
    path::{Path, PathMatch},
    predicate::{all_hold, holds, length_of},
};
use crate::{syntax::document::Diagnostic, util::text};

const MISFITS_SHOWN: usize = 3;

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
    fn below(&self, steps: &str) -> String {
        match self.name.as_str() {
            name if steps.is_empty() => name.to_owned(),
            "json" => format!("${steps}"),
            name if self.is_matches => format!("({name}){steps}"),
            name => format!("{name}{steps}"),
        }
    }

    fn follow<'v>(
        &self,
        path: &Path,
        root: &'v Value,
        wording: MessageFormatter,
    ) -> LabelledValue<'v> {
        let name = |written: &str| self.below(written.trim_start_matches('$'));
        let found = path.find(root);
        let reached = (!found.exists()).then(|| path.last_reached(root)).flatten();
        LabelledValue {
            name: name(&path.written),
            note: reached.map(|(at, value)| format!("{} is {}", name(at), wording.typed(value))),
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
            self.below(&format!("[{index}]")),
            (&self.items()[index]).into(),
        )
    }
}

/// Returns the diagnostics for each of `matchers` that fails.
pub fn unmet(
    matchers: &[Resolved],
    place: &LabelledValue,
    wording: MessageFormatter,
) -> Vec<Diagnostic> {
    let failing = matchers
        .iter()
        .filter(|matcher| holds(matcher, &place.found) != Some(true));
    failing
        .flat_map(|matcher| why_not(matcher, place, wording))
        .collect()
}

fn why_not(
    matcher: &Resolved,
    place: &LabelledValue,
    wording: MessageFormatter,
) -> Vec<Diagnostic> {
    let plainly = || mismatch(slice::from_ref(matcher), true, place, wording);
    match (&matcher.test, place.found.value()) {
        (MatcherKind::Branch(Combinator::Not, inner), _) => (inner.iter())
            .filter(|matcher| holds(matcher, &place.found) != Some(false))
            .map(|matcher| why_not_false(slice::from_ref(matcher), place, wording))
            .collect(),
        (MatcherKind::Path(path, inner), Some(root)) => {
            unmet(inner, &place.follow(path, root, wording), wording)
        }
        (MatcherKind::Leaf(leaf), Some(value)) => {
            vec![with_detail(plainly(), leaf, value, place, wording)]
        }
        (MatcherKind::Branch(Combinator::Length, inner), _)
            if let Some(length) = length_of(&place.found) =>
        {
            let mut length = LabelledValue::new(format!("the length of {}", place.name), length);
            length.note = Some(format!("{} {}", place.name, wording.state(&place.found)));
            unmet(inner, &length, wording)
        }
        (MatcherKind::Branch(branch @ (Combinator::All | Combinator::None), inner), _) => {
            let wanted = *branch == Combinator::All;
            let items = place.items();
            let mut offenders = (0..items.len())
                .filter(|&index| all_hold(inner, &(&items[index]).into()) != Some(wanted));
            let Some(first) = offenders.next() else {
                return vec![plainly()];
            };
            let mut diagnostics = match wanted {
                true => unmet(inner, &place.item(first), wording),
                false => vec![why_not_false(inner, &place.item(first), wording)],
            };
            if let (more @ 1.., Some(last)) = (offenders.count(), diagnostics.last_mut()) {
                last.message += &format!(" ({} of {} items fail)", more + 1, items.len());
            }
            diagnostics
        }
        _ => vec![plainly()],
    }
}

/// Explains negated `matchers` that all matched, or could not be evaluated.
fn why_not_false(
    matchers: &[Resolved],
    place: &LabelledValue,
    wording: MessageFormatter,
) -> Diagnostic {
    if let ([only], Some(root)) = (matchers, place.found.value())
        && let MatcherKind::Path(path, inner) = &only.test
    {
        return why_not_false(inner, &place.follow(path, root, wording), wording);
    }
    let mut diagnostic = mismatch(matchers, false, place, wording);
    if all_hold(matchers, &place.found).is_none() {
        diagnostic.message +=
            "; a value that is missing or of another type fails under `not` and `none` too";
    }
    diagnostic
}

fn mismatch(
    matchers: &[Resolved],
    wanted: bool,
    place: &LabelledValue,
    wording: MessageFormatter,
) -> Diagnostic {
    let (state, expectation) = (
        wording.state(&place.found),
        wording.expectation(matchers, wanted),
    );
    let message = format!("{} {state}, expected {expectation}", place.name);
    Diagnostic {
        help: place.note.clone(),
        ..Diagnostic::at(&matchers[0].span, message)
    }
}

/// Adds help or a diff for differences that are hard to see from the two values alone.
fn with_detail(
    mut diagnostic: Diagnostic,
    leaf: &LeafMatcher,
    value: &Value,
    place: &LabelledValue,
    wording: MessageFormatter,
) -> Diagnostic {
    let detail = match leaf.name {
        MatcherName::Equals | MatcherName::Includes
            if JsonType::of(value) == JsonType::of(&leaf.operand) =>
        {
            let partial = leaf.name == MatcherName::Includes;
            if !partial {
                diagnostic.diff = diff_of(&leaf.operand, value, wording);
            }
            parting(value, &leaf.operand, partial, place, wording)
        }
        MatcherName::ContainsAll => leaf
            .lacking(value)
            .map(|lacking| format!("it does not contain {}", wording.json(&lacking.into()))),
        MatcherName::Schema => leaf.schema().map(|schema| {
            schema.describe_errors(value, MISFITS_SHOWN, |error| {
                let why = error
                    .masked_with(wording.json(error.instance()))
                    .to_string();
                let why = text::abbreviate(&wording.0.mask(&why), 3 * VALUE_LIMIT).into_owned();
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
fn parting(
    actual: &Value,
    expected: &Value,
    partial: bool,
    place: &LabelledValue,
    wording: MessageFormatter,
) -> Option<String> {
    let difference = first_difference(actual, expected, partial);
    let name = place.below(&difference.path);
    if let (Some(Value::String(actual)), Some(Value::String(expected))) =
        (difference.actual, difference.expected)
        && actual.len().max(expected.len()) > VALUE_LIMIT
    {
        let close_up = diff::close_up(&wording.0.mask(expected), &wording.0.mask(actual))?;
        return Some(format!("in {name}, {close_up}"));
    }
    let state = wording.state(
        &difference
            .actual
            .map_or(PathMatch::Missing, PathMatch::from),
    );
    let expectation = match difference.expected {
        Some(part @ Value::Array(items)) if partial && !items.is_empty() => {
            format!("it to include {}", wording.json(part))
        }
        Some(value) => wording.typed(value),
        None => "nothing there".to_owned(),
    };
    (!difference.path.is_empty()).then(|| format!("{name} {state}, expected {expectation}"))
}

fn diff_of(expected: &Value, actual: &Value, wording: MessageFormatter) -> Option<String> {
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
        wording.0.mask(&text).into_owned()
    };
    (is_hard_to_compare(expected) || is_hard_to_compare(actual))
        .then(|| diff::unified(&lines(expected), &lines(actual)))
        .filter(|diff| !diff.is_empty())
}

//! Explains why a matcher failed, pointing as closely as possible at the offending value.

use std::{borrow::Cow, slice};

use serde_json::Value;

use super::{
    combinator::{Combinator, Derived},
    detail::{describe_items, describe_underivable, suggest_field, with_detail},
    matcher::{MatcherKind, Resolved},
    messages::MessageFormatter,
    path::{JsonPathQuery, PathMatch},
    predicate::{eval, eval_all},
};
use crate::syntax::document::Diagnostic;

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
    pub(super) fn child_name(&self, steps: &str) -> String {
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

    fn derive(&self, derived: Derived, formatter: MessageFormatter) -> Option<LabelledValue<'_>> {
        let found = PathMatch::Value(Cow::Owned(derived.of(self.found.value()?)?));
        let name = &self.name;
        Some(match derived {
            Derived::Length => LabelledValue {
                note: Some(format!("{name} {}", formatter.describe_match(&self.found))),
                ..LabelledValue::new(format!("the length of {name}"), found)
            },
            Derived::Keys => LabelledValue::new(format!("keys({name})"), found),
            Derived::Parsed => LabelledValue::new(format!("parsed({name})"), found),
        })
    }

    fn items(&self) -> &[Value] {
        self.found
            .value()
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    pub(super) fn item(&self, index: usize) -> LabelledValue<'_> {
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
        .flat_map(|matcher| {
            let mut diagnostics = explain_failure(matcher, target, formatter);
            if let (Some(hint), Some(first)) =
                (suggest_field(matcher, target), diagnostics.first_mut())
            {
                first.help = Some(match &first.help {
                    Some(help) => format!("{help}; {hint}"),
                    None => hint,
                });
            }
            diagnostics
        })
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
        (MatcherKind::Combinator(Combinator::Derived(derived), inner), Some(value)) => {
            match target.derive(*derived, formatter) {
                Some(inside) => unmet(inner, &inside, formatter),
                None => vec![with_help(
                    plain_mismatch(),
                    describe_underivable(*derived, value, formatter),
                )],
            }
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
    let mut help = None;
    if let ([only], Some(value)) = (matchers, target.found.value()) {
        match &only.kind {
            MatcherKind::Path(path, inner) => {
                let inside = target.follow(path, value, formatter);
                return explain_negated_failure(inner, &inside, formatter);
            }
            MatcherKind::Combinator(Combinator::Derived(derived), inner)
                if *derived != Derived::Length =>
            {
                if let Some(inside) = target.derive(*derived, formatter) {
                    return explain_negated_failure(inner, &inside, formatter);
                }
                help = describe_underivable(*derived, value, formatter);
            }
            MatcherKind::Leaf(leaf) if leaf.name.compares_items() => {
                help = describe_items(leaf, target, formatter);
            }
            _ => {}
        }
    }
    let mut diagnostic = with_help(mismatch(matchers, false, target, formatter), help);
    if eval_all(matchers, &target.found).is_none() {
        diagnostic.message +=
            "; a value that is missing or of another type fails under `not` and `none` too";
    }
    diagnostic
}

/// Replaces the diagnostic's help, if there is a more specific one.
pub(super) fn with_help(diagnostic: Diagnostic, help: Option<String>) -> Diagnostic {
    Diagnostic {
        help: help.or(diagnostic.help),
        ..diagnostic
    }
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

//! Evaluates matchers in three-valued logic.
//!
//! `None` is the third value, and means that the checked value is missing or has the wrong type. It
//! fails like `Some(false)`, but negation leaves it unchanged, so nothing passes by accident.

use super::{
    combinator::Combinator,
    matcher::{MatcherKind, Resolved},
    path::PathMatch,
};

pub fn eval(matcher: &Resolved, found: &PathMatch) -> Option<bool> {
    let (combinator, inner) = match &matcher.kind {
        MatcherKind::Leaf(leaf) => return leaf.eval(found),
        MatcherKind::Path(path, inner) => return eval_all(inner, &path.find(found.value()?)),
        MatcherKind::Combinator(combinator, inner) => (combinator, inner),
    };
    let item_outcomes = || {
        let items = found.value()?.as_array()?.iter();
        Some(items.map(|item| eval_all(inner, &item.into())))
    };
    match combinator {
        Combinator::Not => negate(any_true(inner.iter().map(|matcher| eval(matcher, found)))),
        Combinator::Derived(derived) => eval_all(inner, &(&derived.of(found.value()?)?).into()),
        Combinator::All => all_true(item_outcomes().filter(|items| items.len() > 0)?),
        Combinator::Any => any_true(item_outcomes()?),
        Combinator::None => negate(any_true(item_outcomes()?)),
    }
}

pub fn eval_all(matchers: &[Resolved], found: &PathMatch) -> Option<bool> {
    all_true(matchers.iter().map(|matcher| eval(matcher, found)))
}

fn negate(outcome: Option<bool>) -> Option<bool> {
    outcome.map(|holds| !holds)
}

fn any_true(outcomes: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut so_far = Some(false);
    for outcome in outcomes {
        match outcome {
            Some(true) => return outcome,
            Some(false) => {}
            None => so_far = None,
        }
    }
    so_far
}

fn all_true(outcomes: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    negate(any_true(outcomes.map(negate)))
}

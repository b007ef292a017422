//! Evaluates matchers in three-valued logic.
//!
//! `None` is the third value, and means that the checked value is missing or has the wrong type. It
//! fails like `Some(false)`, but negation leaves it unchanged, so nothing passes by accident.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    leaf_matcher::length,
    matcher::{Combinator, MatcherKind, Resolved},
    path::PathMatch,
};

pub fn holds(matcher: &Resolved, found: &PathMatch) -> Option<bool> {
    let (branch, inner) = match &matcher.test {
        MatcherKind::Leaf(leaf) => return leaf.holds(found),
        MatcherKind::Path(path, inner) => return all_hold(inner, &path.find(found.value()?)),
        MatcherKind::Branch(branch, inner) => (branch, inner),
    };
    let of_items = || {
        let items = found.value()?.as_array()?.iter();
        Some(items.map(|item| all_hold(inner, &item.into())))
    };
    match branch {
        Combinator::Not => negate(some(inner.iter().map(|matcher| holds(matcher, found)))),
        Combinator::Length => all_hold(inner, &length_of(found)?),
        Combinator::All => every(of_items().filter(|items| items.len() > 0)?),
        Combinator::Any => some(of_items()?),
        Combinator::None => negate(some(of_items()?)),
    }
}

pub fn all_hold(matchers: &[Resolved], found: &PathMatch) -> Option<bool> {
    every(matchers.iter().map(|matcher| holds(matcher, found)))
}

pub fn length_of(found: &PathMatch) -> Option<PathMatch<'static>> {
    let length = Value::from(length(found.value()?)?);
    Some(PathMatch::Value(Cow::Owned(length)))
}

fn negate(outcome: Option<bool>) -> Option<bool> {
    outcome.map(|holds| !holds)
}

fn some(outcomes: impl Iterator<Item = Option<bool>>) -> Option<bool> {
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

fn every(outcomes: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    negate(some(outcomes.map(negate)))
}

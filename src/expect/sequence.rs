//! Compares the items of an array with each other, for `sorted` and `unique`.

use std::{
    cmp::Ordering,
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde_json::Value;

use super::{
    compare::{self, JsonType},
    table::KeySpec,
};

/// The operands of `sorted`, each with the result of comparing two neighbours that violate it.
#[rustfmt::skip]
pub const DIRECTIONS: &[KeySpec<Ordering>] = &[
    (Ordering::Greater, "ascending", "No item is greater than the next."),
    (Ordering::Less, "descending", "No item is less than the next."),
];

/// Returns the index of the first item that is neither a number nor a string, or whose type differs
/// from that of the first item.
pub fn first_incomparable(items: &[Value]) -> Option<usize> {
    let kind = JsonType::of(items.first()?);
    let has_order = matches!(kind, JsonType::Number | JsonType::String);
    items
        .iter()
        .position(|item| !has_order || JsonType::of(item) != kind)
}

/// Returns the index of each item whose comparison with the next item gives `ordering`.
pub fn neighbours(items: &[Value], ordering: Ordering) -> impl Iterator<Item = usize> {
    let compare = |pair: &[Value]| match pair {
        [Value::Number(a), Value::Number(b)] => Some(compare::order(a, b)),
        [Value::String(a), Value::String(b)] => Some(a.cmp(b)),
        _ => None,
    };
    let pairs = items.windows(2).enumerate();
    pairs.filter_map(move |(index, pair)| (compare(pair) == Some(ordering)).then_some(index))
}

/// Returns a pair for each item that equals an earlier one: the index of its first occurrence, and
/// its own index.
pub fn duplicates(items: &[Value]) -> impl Iterator<Item = (usize, usize)> {
    let mut seen = HashMap::with_capacity(items.len());
    items.iter().enumerate().filter_map(move |(index, item)| {
        let first = *seen.entry(Hashable(item)).or_insert(index);
        (first != index).then_some((first, index))
    })
}

/// A value whose equality and hash agree with the `equals` matcher.
struct Hashable<'a>(&'a Value);

impl PartialEq for Hashable<'_> {
    fn eq(&self, other: &Self) -> bool {
        compare::equal(self.0, other.0)
    }
}

impl Eq for Hashable<'_> {}

impl Hash for Hashable<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self.0).hash(state);
        match self.0 {
            Value::Null => {}
            Value::Bool(flag) => flag.hash(state),
            // As floats, thousands of neighbouring 64-bit integers would share a hash.
            Value::Number(number) => match compare::as_integer(number) {
                Some(integer) => integer.hash(state),
                None => number.as_f64().map(f64::to_bits).hash(state),
            },
            Value::String(text) => text.hash(state),
            Value::Array(items) => {
                items.len().hash(state);
                items.iter().for_each(|item| Hashable(item).hash(state));
            }
            Value::Object(fields) => {
                let hashes = fields.iter().map(|(key, field)| {
                    let mut hasher = DefaultHasher::new();
                    (key, Hashable(field)).hash(&mut hasher);
                    hasher.finish()
                });
                // A sum does not depend on the order of the keys.
                hashes.fold(0, u64::wrapping_add).hash(state);
            }
        }
    }
}

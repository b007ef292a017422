//! This module shrinks a value by proposing slightly simpler ones.

use serde_json::{Number, Value};

use super::strings::split_placeholder;

/// Yields simpler versions of `value`, largest reduction first. Each is strictly simpler, so
/// repeated shrinking terminates.
pub fn shrink_candidates(value: &Value) -> Box<dyn Iterator<Item = Value> + '_> {
    match value {
        Value::Null | Value::Bool(_) => Box::new(std::iter::empty()),
        Value::Number(number) => {
            let whole = number.as_i128();
            let smaller = [0, 1, whole.unwrap_or(0) / 65_536, whole.unwrap_or(0) / 2].into_iter();
            let smaller = smaller.filter(move |smaller: &i128| {
                whole.is_none_or(|whole| smaller.abs() < whole.abs())
            });
            Box::new(
                unique(smaller)
                    .filter_map(Number::from_i128)
                    .map(Value::Number),
            )
        }
        Value::String(text) => {
            let (prefix, rest) = split_placeholder(text);
            let rest = Vec::from_iter(rest.chars());
            Box::new(subranges(rest.len()).map(move |kept| {
                prefix
                    .chars()
                    .chain(rest[kept].iter().copied())
                    .collect::<String>()
                    .into()
            }))
        }
        Value::Array(items) => {
            let within = items.iter().enumerate().flat_map(move |(index, item)| {
                shrink_candidates(item).map(move |item| replace_at(value, index, item))
            });
            Box::new(
                subranges(items.len())
                    .map(|kept| items[kept].into())
                    .chain(within),
            )
        }
        Value::Object(fields) => {
            let without = |name| {
                fields
                    .iter()
                    .filter(|(other, _)| *other != name)
                    .map(|(other, field)| (other, field.clone()))
                    .collect()
            };
            let within = fields.iter().flat_map(move |(name, field)| {
                shrink_candidates(field).map(move |field| replace_at(value, name, field))
            });
            Box::new(fields.keys().map(without).chain(within))
        }
    }
}

/// Yields the subranges of a sequence that are worth trying.
fn subranges(length: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let parts = [
        0..0,
        0..length / 2,
        length / 2..length,
        0..length - length / 8,
        0..length.saturating_sub(1),
        1..length,
    ];
    unique(parts.into_iter().filter(move |part| part.len() < length))
}

fn unique<T: Eq + std::hash::Hash>(all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    indexmap::IndexSet::<T>::from_iter(all).into_iter()
}

fn replace_at(whole: &Value, key: impl serde_json::value::Index, part: Value) -> Value {
    let mut whole = whole.clone();
    whole[key] = part;
    whole
}

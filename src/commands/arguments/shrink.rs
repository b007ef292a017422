//! This module shrinks a value by proposing slightly simpler ones.

use serde_json::{Number, Value};

use super::strings::split_place;

/// Yields simpler versions of `value`, largest reduction first. Each is strictly simpler, so
/// repeated shrinking terminates.
pub fn simpler(value: &Value) -> Box<dyn Iterator<Item = Value> + '_> {
    match value {
        Value::Null | Value::Bool(_) => Box::new(std::iter::empty()),
        Value::Number(number) => {
            let whole = number.as_i128();
            let smaller = [0, 1, whole.unwrap_or(0) / 65_536, whole.unwrap_or(0) / 2].into_iter();
            let smaller = smaller.filter(move |smaller: &i128| {
                whole.is_none_or(|whole| smaller.abs() < whole.abs())
            });
            Box::new(
                once_each(smaller)
                    .filter_map(Number::from_i128)
                    .map(Value::Number),
            )
        }
        Value::String(text) => {
            let (place, rest) = split_place(text);
            let rest = Vec::from_iter(rest.chars());
            Box::new(shorter(rest.len()).map(move |kept| {
                place
                    .chars()
                    .chain(rest[kept].iter().copied())
                    .collect::<String>()
                    .into()
            }))
        }
        Value::Array(items) => {
            let within = items.iter().enumerate().flat_map(move |(index, item)| {
                simpler(item).map(move |item| with(value, index, item))
            });
            Box::new(
                shorter(items.len())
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
                simpler(field).map(move |field| with(value, name, field))
            });
            Box::new(fields.keys().map(without).chain(within))
        }
    }
}

/// Yields the subranges of a sequence that are worth trying.
fn shorter(length: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let parts = [
        0..0,
        0..length / 2,
        length / 2..length,
        0..length - length / 8,
        0..length.saturating_sub(1),
        1..length,
    ];
    once_each(parts.into_iter().filter(move |part| part.len() < length))
}

fn once_each<T: Eq + std::hash::Hash>(all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    indexmap::IndexSet::<T>::from_iter(all).into_iter()
}

fn with(whole: &Value, place: impl serde_json::value::Index, part: Value) -> Value {
    let mut whole = whole.clone();
    whole[place] = part;
    whole
}

//! This module adds one mistake to valid arguments, of a kind that language models make.

use rand::{RngExt, seq::IndexedRandom};
use serde_json::{Number, Value, json};

use super::{
    rng::Rng,
    strings::{PATH, split_placeholder},
};

/// Makes one random change that is likely to invalidate `value`.
pub fn mutate(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(fields) => {
            let names = Vec::from_iter(fields.keys().cloned());
            match (names.choose(rng), rng.random_range(0..8)) {
                (None, _) | (_, 0) => drop(fields.insert("unknown".to_owned(), true.into())),
                (Some(name), 1 | 2) => drop(fields.shift_remove(name)),
                (Some(name), 3 | 4) => fields[name] = wrong_type(&fields[name], rng),
                (Some(name), _) => mutate(&mut fields[name], rng),
            }
        }
        Value::Array(items) if !items.is_empty() => match rng.random_range(0..4) {
            0 => items.clear(),
            1 => items.push(items[0].clone()),
            2 => items[0] = wrong_type(&items[0], rng),
            _ => mutate(&mut items[0], rng),
        },
        Value::Number(number) => {
            // The number is likely to be at a bound, so one step may cross it.
            let stepped = number.as_i128().and_then(|whole| {
                Number::from_i128(whole + if rng.random_bool(0.5) { 1 } else { -1 })
            });
            let choices = [
                json!(stepped),
                json!(stepped),
                json!(-1),
                json!(0),
                json!(0.5),
                json!(u64::MAX),
                json!(1e30),
            ];
            *value = choices.choose(rng).cloned().unwrap_or_default();
        }
        Value::String(text) => match split_placeholder(text) {
            ("", _) if rng.random_bool(0.4) => text.clear(),
            _ => text.push('é'),
        },
        _ => *value = wrong_type(value, rng),
    }
}

fn wrong_type(value: &Value, rng: &mut Rng) -> Value {
    // The string is a harmless path, because it may replace a list of paths or URLs.
    let mut others = vec![
        json!(null),
        json!(true),
        json!(-7),
        json!(PATH),
        json!([]),
        json!({}),
        json!([value]),
    ];
    others.retain(|other| std::mem::discriminant(other) != std::mem::discriminant(value));
    others.choose(rng).cloned().unwrap_or_default()
}

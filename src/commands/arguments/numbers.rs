//! This module generates numbers within a schema's bounds.

use rand::{RngExt, seq::IndexedRandom};
use serde_json::{Number, Value};

use super::rng::Rng;
use crate::protocol::json_schema::integer_range;

/// The bit widths at the limits of Rust's integer types and of JavaScript's exact integers.
const EDGE_BITS: [u32; 9] = [7, 8, 15, 16, 31, 32, 53, 63, 64];
const FRACTIONS: [f64; 9] = [
    0.0,
    -1.0,
    0.5,
    -0.5,
    1e-300,
    1e19,
    -1e19,
    f64::MAX,
    f64::MIN,
];

pub fn integer(schema: &Value, is_edge_case: bool, rng: &mut Rng) -> Value {
    let range = schema["format"].as_str().and_then(integer_range);
    let (mut low, mut high) = range.unwrap_or((i64::MIN.into(), u64::MAX.into()));
    let bound = |keyword, round: fn(f64) -> f64| {
        let number = schema[keyword].as_number()?;
        number.as_i128().or(Some(round(number.as_f64()?) as i128))
    };
    let above = bound("exclusiveMinimum", f64::floor).map(|bound| bound.saturating_add(1));
    let below = bound("exclusiveMaximum", f64::ceil).map(|bound| bound.saturating_sub(1));
    low = [bound("minimum", f64::ceil), above]
        .into_iter()
        .flatten()
        .fold(low, i128::max);
    high = [bound("maximum", f64::floor), below]
        .into_iter()
        .flatten()
        .fold(high, i128::min);

    let wanted = match is_edge_case.then(|| rng.random_range(0..8)) {
        None => 1,
        Some(0) => low,
        Some(1 | 2) => high,
        Some(3 | 4) => rng.random_range(-1..=12),
        Some(5) => -(1 << EDGE_BITS.choose(rng).unwrap_or(&0)),
        Some(_) => (1 << EDGE_BITS.choose(rng).unwrap_or(&0)) - 1,
    };
    let mut chosen = wanted.min(high).max(low);
    if let Some(step @ 1..) = schema["multipleOf"].as_i64().map(i128::from) {
        let lower = chosen - chosen.rem_euclid(step);
        chosen = if lower < low {
            lower.saturating_add(step)
        } else {
            lower
        };
    }
    Number::from_i128(chosen).map_or_else(|| (chosen as f64).into(), Value::Number)
}

pub fn number(schema: &Value, is_edge_case: bool, rng: &mut Rng) -> Value {
    if schema.get("multipleOf").is_some() || (is_edge_case && rng.random_bool(0.3)) {
        return integer(schema, is_edge_case, rng);
    }
    let bound = |keyword| schema[keyword].as_f64();
    let low = bound("exclusiveMinimum")
        .map(f64::next_up)
        .or(bound("minimum"))
        .unwrap_or(f64::MIN);
    let high = bound("exclusiveMaximum")
        .map(f64::next_down)
        .or(bound("maximum"))
        .unwrap_or(f64::MAX);
    let wanted = FRACTIONS
        .choose(rng)
        .filter(|_| is_edge_case)
        .unwrap_or(&1.0);
    wanted.min(high).max(low).into()
}

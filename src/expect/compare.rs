//! Compares JSON values for equality, order and inclusion.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::table::KeySpec;

/// A type that the `type` matcher accepts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JsonType {
    Null,
    Boolean,
    Number,
    Integer,
    String,
    Array,
    Object,
}

/// Every type, with its name in a suite and its name in a message.
pub const TYPES: &[KeySpec<JsonType>] = &[
    (JsonType::Null, "null", "null"),
    (JsonType::Boolean, "boolean", "a boolean"),
    (JsonType::Number, "number", "a number"),
    (JsonType::Integer, "integer", "an integer"),
    (JsonType::String, "string", "a string"),
    (JsonType::Array, "array", "an array"),
    (JsonType::Object, "object", "an object"),
];

impl JsonType {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    pub fn accepts(self, value: &Value) -> bool {
        match self {
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            other => other == Self::of(value),
        }
    }

    pub fn noun(self) -> &'static str {
        let known = TYPES.iter().find(|known| known.0 == self);
        known.expect("every type is in the table").2
    }
}

/// Converts the number to an integer, if that is lossless.
pub fn as_integer(number: &Number) -> Option<i128> {
    let float = || {
        number
            .as_f64()
            .filter(|float| float.fract() == 0.0 && float.abs() < 1e30)
    };
    number
        .as_i128()
        .or_else(|| float().map(|float| float as i128))
}

fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or(f64::NAN)
}

/// Compares two numbers exactly. As floats, neighbouring integers above 2^53 would be equal.
pub fn order(a: &Number, b: &Number) -> Ordering {
    match (as_integer(a), as_integer(b)) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => float(a).total_cmp(&float(b)),
    }
}

pub fn is_close(a: &Number, b: &Number, within: &Number) -> bool {
    if let (Some(a), Some(b)) = (as_integer(a), as_integer(b)) {
        return (a - b).abs() <= as_integer(within).unwrap_or(float(within) as i128);
    }
    // In floating point, 1.1 - 1.0 is slightly more than 0.1.
    (float(a) - float(b)).abs() <= float(within) * (1.0 + 1e-9)
}

pub fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => order(a, b).is_eq(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}

/// Returns whether `actual` includes `part`: objects may have extra keys, and arrays may have extra
/// items in any order.
///
/// An empty array or object matches only an empty one, because it would otherwise match every one.
pub fn includes(actual: &Value, part: &Value) -> bool {
    match (actual, part) {
        (Value::Object(actual), Value::Object(part)) if !part.is_empty() => part
            .iter()
            .all(|(key, part)| actual.get(key).is_some_and(|actual| includes(actual, part))),
        (Value::Array(actual), Value::Array(parts)) if !parts.is_empty() => {
            let fits = |item: usize, part: usize| includes(&actual[item], &parts[part]);
            has_distinct_matches(actual.len(), parts.len(), &fits)
        }
        _ => equal(actual, part),
    }
}

/// Like `equal`, or `includes` if `partial` is set, but treats every type mismatch as a match. Null
/// never counts as a type mismatch.
pub fn matches_ignoring_types(actual: &Value, expected: &Value, partial: bool) -> bool {
    let fits = |actual, expected| matches_ignoring_types(actual, expected, partial);
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            (actual.len() == expected.len() || (partial && !expected.is_empty()))
                && expected.iter().all(|(key, expected)| {
                    actual.get(key).is_some_and(|actual| fits(actual, expected))
                })
        }
        (Value::Array(items), Value::Array(parts)) if partial && !parts.is_empty() => {
            let has_its_type = |part| {
                items
                    .iter()
                    .any(|item| JsonType::of(item) == JsonType::of(part))
            };
            let has_its_type = Vec::from_iter(parts.iter().map(has_its_type));
            has_distinct_matches(items.len(), parts.len(), &|item, part| {
                let same_type = JsonType::of(&items[item]) == JsonType::of(&parts[part]);
                (same_type || !has_its_type[part]) && fits(&items[item], &parts[part])
            })
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| fits(a, b))
        }
        _ if actual.is_null() || expected.is_null() => actual == expected,
        _ => JsonType::of(actual) != JsonType::of(expected) || equal(actual, expected),
    }
}

/// Returns whether each part can be assigned a distinct item. This uses bipartite matching, because
/// a greedy choice could take the only item that matches a later part.
fn has_distinct_matches(items: usize, parts: usize, fits: &dyn Fn(usize, usize) -> bool) -> bool {
    fn assign(
        part: usize,
        fits: &dyn Fn(usize, usize) -> bool,
        owners: &mut [Option<usize>],
        tried: &mut [bool],
    ) -> bool {
        let free = (0..owners.len()).find(|&item| owners[item].is_none() && fits(item, part));
        let item = free.or_else(|| {
            (0..owners.len()).find(|&item| {
                fits(item, part)
                    && !std::mem::replace(&mut tried[item], true)
                    && owners[item].is_some_and(|owner| assign(owner, fits, owners, tried))
            })
        });
        item.inspect(|&item| owners[item] = Some(part)).is_some()
    }
    let mut owners = vec![None; items];
    parts <= items
        && (0..parts).all(|part| assign(part, fits, &mut owners, &mut vec![false; items]))
}

/// The first position at which two values differ.
pub struct Difference<'a> {
    /// The relative path, such as `.rows[0]`.
    pub path: String,
    pub actual: Option<&'a Value>,
    pub expected: Option<&'a Value>,
}

/// Finds the first difference between values for which `equal`, or `includes` if `partial` is set,
/// returned false.
pub fn first_difference<'a>(
    actual: &'a Value,
    expected: &'a Value,
    partial: bool,
) -> Difference<'a> {
    let agree = if partial { includes } else { equal };
    let differ = |(_, a, b): &(String, Option<&Value>, Option<&Value>)| {
        !a.zip(*b).is_some_and(|(a, b)| agree(a, b))
    };
    let child = match (actual, expected) {
        (Value::Object(a), Value::Object(b)) => (b.keys().chain(a.keys().filter(|_| !partial)))
            .map(|key| (key_segment(key), a.get(key), b.get(key)))
            .find(differ),
        (Value::Array(a), Value::Array(b)) if !partial => (0..a.len().max(b.len()))
            .map(|index| (format!("[{index}]"), a.get(index), b.get(index)))
            .find(differ),
        _ => None,
    };
    match child {
        Some((step, Some(actual), Some(expected))) => {
            let below = first_difference(actual, expected, partial);
            Difference {
                path: step + &below.path,
                ..below
            }
        }
        Some((path, actual, expected)) => Difference {
            path,
            actual,
            expected,
        },
        None => Difference {
            path: String::new(),
            actual: Some(actual),
            expected: Some(expected),
        },
    }
}

fn key_segment(key: &str) -> String {
    let is_plain = key.starts_with(|c: char| !c.is_numeric())
        && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain {
        format!(".{key}")
    } else {
        format!("[{}]", Value::from(key))
    }
}

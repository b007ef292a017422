//! This module detects integers that do not fit in 64 bits, which the JSON parser rounds to the
//! nearest float.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

/// An integer as it was written, and the float that it was parsed as.
pub type RoundedInteger<'a> = (&'a str, f64);

/// This regex matches the numbers and strings in a JSON text.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).expect("a valid regex")
});

/// Returns the byte ranges of the integers in `json` that parsing would round.
pub fn rounded_in_json(json: &str) -> impl Iterator<Item = Range<usize>> {
    let tokens = TOKEN.find_iter(json);
    tokens
        .filter(|token| rounded(token.as_str()).is_some())
        .map(|token| token.range())
}

/// Returns the rounded integers anywhere in `text`, because a string in a response may itself
/// contain JSON.
pub fn rounded_in_text(text: &str) -> impl Iterator<Item = RoundedInteger<'_>> {
    static LONG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"-?[0-9]{19,}[0-9.eE+-]*").expect("a valid regex"));
    LONG.find_iter(text)
        .filter_map(|digits| rounded(digits.as_str()))
}

fn rounded(written: &str) -> Option<RoundedInteger<'_>> {
    let is_integer = written
        .trim_start_matches('-')
        .bytes()
        .all(|byte| byte.is_ascii_digit());
    if !is_integer || written.parse::<i64>().is_ok() || written.parse::<u64>().is_ok() {
        return None;
    }
    let float: f64 = written.parse().ok()?;
    (float.to_string() != written).then_some((written, float))
}

/// Fails if `json` contains an integer that cannot be sent or compared exactly as written.
pub fn check_exact(json: &str) -> Result<(), String> {
    rounded_in_json(json)
        .next()
        .map_or(Ok(()), |range| Err(too_large(&json[range])))
}

pub fn too_large(written: &str) -> String {
    format!("the integer {written} does not fit in 64 bits, so it cannot be represented exactly")
}

/// Returns whether any number in `value` satisfies `test`.
pub fn any_number(value: &Value, test: &mut impl FnMut(&serde_json::Number) -> bool) -> bool {
    match value {
        Value::Number(number) => test(number),
        Value::Array(items) => items.iter().any(|item| any_number(item, test)),
        Value::Object(fields) => fields.values().any(|field| any_number(field, test)),
        _ => false,
    }
}

/// Returns whether a number is near or beyond the limits of a 64-bit integer.
pub fn is_large(number: &serde_json::Number) -> bool {
    number.as_f64().is_some_and(|float| float.abs() > 9e18)
}

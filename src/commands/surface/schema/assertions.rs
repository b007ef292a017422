//! This module decides whether a conjunction implies an assertion keyword, such as `maximum`.

use std::cmp::Ordering;

use serde_json::{Value, json};

use super::{
    conjunction::{Conjunction, TypeSlice},
    json_kind::JsonKind,
};
use crate::protocol::json_schema::integer_range;
use crate::protocol::validator::Validator;

/// Whether all values of a slice satisfy a keyword.
#[derive(Clone, Copy, PartialEq)]
pub enum Implication {
    Yes,
    No,
    Unknown,
}

/// Returns whether every value of the slice satisfies the keyword, or `None` if the keyword is
/// unknown or contains a schema.
pub fn follows(
    keyword: &str,
    operand: &Value,
    conjunction: &Conjunction,
    slice: TypeSlice,
) -> Option<Implication> {
    if follows_from_keywords(keyword, operand, conjunction, slice.kind)? {
        return Some(Implication::Yes);
    }
    Some(match slice.value {
        // The validator does not check formats.
        Some(value) if keyword != "format" => {
            match Validator::lenient(&json!({ keyword: operand })) {
                Some(validator) if validator.is_valid(value) => Implication::Yes,
                Some(_) => Implication::No,
                None => Implication::Unknown,
            }
        }
        _ if certainly_narrows(keyword, operand, conjunction, slice) => Implication::No,
        _ => Implication::Unknown,
    })
}

/// Returns whether the conjunction's own keywords imply this one, or `None` if it is unknown or
/// contains a schema.
fn follows_from_keywords(
    keyword: &str,
    operand: &Value,
    conjunction: &Conjunction,
    kind: JsonKind,
) -> Option<bool> {
    let declared = || conjunction.operands(keyword);
    let bounds = |keyword, beyond: Ordering| {
        conjunction
            .operands(keyword)
            .filter_map(move |own| order(own, operand))
            .map(move |order| {
                if beyond.is_gt() {
                    order
                } else {
                    order.reverse()
                }
            })
    };
    let within = |inclusive, exclusive, beyond| {
        bounds(exclusive, beyond).any(Ordering::is_ge)
            || bounds(inclusive, beyond)
                .any(|order| order.is_gt() || (order.is_eq() && keyword == inclusive))
    };
    Some(match keyword {
        // In draft 4 these are flags that modify the adjacent bound.
        "exclusiveMinimum" | "exclusiveMaximum" if operand.is_boolean() => {
            *operand == false || declared().any(|own| own == operand)
        }
        "minimum" | "exclusiveMinimum" => {
            within("minimum", "exclusiveMinimum", Ordering::Greater)
                || (kind == JsonKind::Integer && integers_are_within(keyword, operand, conjunction))
        }
        "maximum" | "exclusiveMaximum" => {
            within("maximum", "exclusiveMaximum", Ordering::Less)
                || (kind == JsonKind::Integer && integers_are_within(keyword, operand, conjunction))
        }
        "minLength" | "minItems" | "minProperties" => {
            *operand == 0 || bounds(keyword, Ordering::Greater).any(Ordering::is_ge)
        }
        "maxLength" | "maxItems" | "maxProperties" => {
            bounds(keyword, Ordering::Less).any(Ordering::is_ge)
        }
        "multipleOf" if kind == JsonKind::Integer && *operand == 1 => true,
        "multipleOf" => declared().any(|own| {
            own == operand
                || own
                    .as_u64()
                    .zip(operand.as_u64())
                    .is_some_and(|(own, divisor)| own.is_multiple_of(divisor))
        }),
        "uniqueItems" => *operand == false || declared().any(|own| *own == true),
        "pattern" => declared().any(|own| own == operand),
        "format" => declared().any(|own| own == operand || is_narrower_format(own, operand)),
        _ => return None,
    })
}

/// Returns whether a keyword that the conjunction does not imply is certain to reject some value.
fn certainly_narrows(
    keyword: &str,
    operand: &Value,
    conjunction: &Conjunction,
    slice: TypeSlice,
) -> bool {
    let has = |keyword| conjunction.operands(keyword).next().is_some();
    let is_integer_format = |format: &Value| format.as_str().and_then(integer_range).is_some();
    match keyword {
        "pattern" | "minProperties" | "maxProperties" => false,
        "minLength" | "maxLength" => !has("pattern") && !has("format"),
        "multipleOf" => operand.is_u64() && conjunction.operands(keyword).all(Value::is_u64),
        "format" if has("format") => {
            is_integer_format(operand) && conjunction.operands(keyword).all(is_integer_format)
        }
        "format" => slice.value.is_none() && !conjunction.restricts(slice.kind),
        _ => operand.is_number() || (keyword == "uniqueItems" && *operand == true),
    }
}

/// Returns whether the conjunction's integers satisfy a bound. For integers, `exclusiveMinimum: 0`
/// equals `minimum: 1`, and `format: uint8` sets both bounds.
fn integers_are_within(keyword: &str, operand: &Value, conjunction: &Conjunction) -> bool {
    let is_lower = matches!(keyword, "minimum" | "exclusiveMinimum");
    // An upper bound is negated, so that a greater number is always the stricter bound.
    let (sign, keywords) = if is_lower {
        (1, ["minimum", "exclusiveMinimum"])
    } else {
        (-1, ["maximum", "exclusiveMaximum"])
    };
    let least = |keyword: &str, bound: &Value| {
        let is_exclusive = keyword.starts_with("exclusive");
        if let Some(whole) = bound.as_number()?.as_i128() {
            return Some(sign * whole + i128::from(is_exclusive));
        }
        let real = bound.as_f64().filter(|real| real.abs() < 1e15)? * sign as f64;
        Some(if is_exclusive {
            real.floor() + 1.0
        } else {
            real.ceil()
        } as i128)
    };
    let Some(wanted) = least(keyword, operand) else {
        return false;
    };
    let declared = keywords.into_iter().flat_map(|own| {
        conjunction
            .operands(own)
            .filter_map(move |bound| least(own, bound))
    });
    let ranges = conjunction
        .operands("format")
        .filter_map(|format| integer_range(format.as_str()?));
    declared
        .chain(ranges.map(|(low, high)| if is_lower { low } else { -high }))
        .any(|own| own >= wanted)
}

fn order(one: &Value, other: &Value) -> Option<Ordering> {
    Some(crate::expect::order(one.as_number()?, other.as_number()?))
}

fn is_narrower_format(narrow: &Value, wide: &Value) -> bool {
    let range = |format: &Value| integer_range(format.as_str()?);
    match (range(narrow), range(wide)) {
        (Some(narrow), Some(wide)) => wide.0 <= narrow.0 && narrow.1 <= wide.1,
        (Some(_), None) => *wide == "double",
        _ => *narrow == "float" && *wide == "double",
    }
}

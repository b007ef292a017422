//! Implements the matchers that compare a value with an operand.

use std::{path::Path, sync::Arc};

use regex::Regex;
use serde_json::{Map, Value};

use super::{
    compare::{self, JsonType, TYPES},
    operand::{read_schema, tolerance, validate_operand},
    path::PathMatch,
    pattern,
    sequence::{self, DIRECTIONS},
    table::{KeySpec, lookup},
};
use crate::{
    protocol::validator::Validator,
    syntax::document::{Diagnostic, Span},
};

/// The name of a matcher that takes an operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MatcherName {
    Equals,
    Includes,
    Contains,
    ContainsAll,
    StartsWith,
    EndsWith,
    Matches,
    Glob,
    OneOf,
    Gt,
    Ge,
    Lt,
    Le,
    CloseTo,
    Type,
    Exists,
    Truthy,
    Sorted,
    Unique,
    Schema,
}

impl MatcherName {
    /// Returns whether the matcher compares the items of an array with each other.
    pub fn compares_items(self) -> bool {
        matches!(self, Self::Sorted | Self::Unique)
    }
}

#[rustfmt::skip]
pub const LEAF_MATCHERS: &[KeySpec<MatcherName>] = &[
    (MatcherName::Equals, "equals", "Equals this value, which may be a table."),
    (MatcherName::Includes, "includes", "Has at least these keys or items, at any depth."),
    (MatcherName::Contains, "contains", "A string has this substring, or an array has this element."),
    (MatcherName::ContainsAll, "contains-all", "Contains each of these."),
    (MatcherName::StartsWith, "starts-with", "A string starts with this."),
    (MatcherName::EndsWith, "ends-with", "A string ends with this."),
    (MatcherName::Matches, "matches", "This regex matches somewhere in a string."),
    (MatcherName::Glob, "glob", "This glob matches the whole of a string."),
    (MatcherName::OneOf, "one-of", "Equals one of these."),
    (MatcherName::Gt, "gt", "A number is greater than this."),
    (MatcherName::Ge, "ge", "A number is at least this."),
    (MatcherName::Lt, "lt", "A number is less than this."),
    (MatcherName::Le, "le", "A number is at most this."),
    (MatcherName::CloseTo, "close-to", "A number is at most `within` away from `value`."),
    (MatcherName::Type, "type", "Has this JSON type."),
    (MatcherName::Exists, "exists", "Is present, even if null. With `false`, is absent."),
    (MatcherName::Truthy, "truthy", "Is anything but `false`, 0, \"\" or null. With `false`, is one of them."),
    (MatcherName::Sorted, "sorted", "An array of numbers, or of strings, is in this order. It must not be empty."),
    (MatcherName::Unique, "unique", "An array has no two equal items. With `false`, it has. It must not be empty."),
    (MatcherName::Schema, "schema", "Matches this JSON Schema: a table, or the path of a JSON file."),
];

/// A matcher with a validated operand.
#[derive(Clone, Debug)]
pub struct LeafMatcher {
    pub name: MatcherName,
    pub operand: Value,
    compiled: Option<CompiledOperand>,
}

#[derive(Clone, Debug)]
enum CompiledOperand {
    Pattern(Arc<Regex>),
    Schema(Arc<Validator>),
}

impl LeafMatcher {
    pub fn new(
        name: MatcherName,
        operand: Value,
        root: &Path,
        span: &Span,
    ) -> Result<Self, Diagnostic> {
        let error = |message| Diagnostic::at(span, message);
        validate_operand(name, &operand).map_err(error)?;
        let compiled = match (name, &operand) {
            (MatcherName::Matches, Value::String(source)) => {
                Some(pattern::regex(source).map(CompiledOperand::Pattern))
            }
            (MatcherName::Glob, Value::String(source)) => {
                Some(pattern::glob(source).map(CompiledOperand::Pattern))
            }
            (MatcherName::Schema, Value::String(file)) => {
                Some(pattern::schema(&read_schema(root, file, span)?).map(CompiledOperand::Schema))
            }
            (MatcherName::Schema, inline) => {
                Some(pattern::schema(inline).map(CompiledOperand::Schema))
            }
            _ => None,
        };
        let compiled = compiled.transpose().map_err(error)?;
        Ok(Self {
            name,
            operand,
            compiled,
        })
    }

    /// Evaluates the matcher. Returns `None` if the value is missing or has the wrong type, which
    /// fails even under `not`.
    pub fn eval(&self, found: &PathMatch) -> Option<bool> {
        let operand = &self.operand;
        if self.name == MatcherName::Exists {
            return (found.exists() || *operand == false).then(|| *operand == found.exists());
        }
        let value = found.value()?;
        let order = || Some(compare::order(value.as_number()?, operand.as_number()?));
        let items = || value.as_array().filter(|items| !items.is_empty());
        Some(match self.name {
            MatcherName::Equals => equals_any(value, std::slice::from_ref(operand))?,
            MatcherName::OneOf => equals_any(value, operand.as_array()?)?,
            MatcherName::Includes if JsonType::of(value) != JsonType::of(operand) => return None,
            MatcherName::Includes if compare::includes(value, operand) => true,
            MatcherName::Includes if compare::matches_ignoring_types(value, operand, true) => {
                return None;
            }
            MatcherName::Includes => false,
            MatcherName::Contains => contains(value, operand)?,
            MatcherName::ContainsAll => self.missing_items(value)?.is_empty(),
            MatcherName::StartsWith => value.as_str()?.starts_with(operand.as_str()?),
            MatcherName::EndsWith => value.as_str()?.ends_with(operand.as_str()?),
            MatcherName::Gt => order()?.is_gt(),
            MatcherName::Ge => order()?.is_ge(),
            MatcherName::Lt => order()?.is_lt(),
            MatcherName::Le => order()?.is_le(),
            MatcherName::CloseTo => {
                let (target, within) = tolerance(operand)?;
                compare::is_close(value.as_number()?, target, within)
            }
            MatcherName::Type => lookup(TYPES, operand.as_str()?)?.accepts(value),
            MatcherName::Truthy => *operand == is_truthy(value),
            MatcherName::Sorted if sequence::first_incomparable(items()?).is_some() => return None,
            MatcherName::Sorted => {
                let violation = lookup(DIRECTIONS, operand.as_str()?)?;
                sequence::neighbours(items()?, violation).next().is_none()
            }
            MatcherName::Unique => *operand == sequence::duplicates(items()?).next().is_none(),
            MatcherName::Matches
            | MatcherName::Glob
            | MatcherName::Schema
            | MatcherName::Exists => match self.compiled.as_ref()? {
                CompiledOperand::Pattern(regex) => regex.is_match(value.as_str()?),
                CompiledOperand::Schema(schema) => schema.is_valid(value),
            },
        })
    }

    /// Returns the operands of `contains-all` that `value` does not contain.
    pub fn missing_items(&self, value: &Value) -> Option<Vec<Value>> {
        let mut missing = Vec::new();
        for wanted in self.operand.as_array()? {
            if !contains(value, wanted)? {
                missing.push(wanted.clone());
            }
        }
        Some(missing)
    }

    /// Returns whether the matcher can be evaluated on a value of this type.
    pub fn applies_to(&self, kind: JsonType) -> bool {
        let sample = match kind {
            JsonType::String => Value::from(""),
            JsonType::Array if self.name.compares_items() => return true,
            JsonType::Array => Value::Array(Vec::new()),
            JsonType::Object => Value::Object(Map::new()),
            _ => Value::from(0),
        };
        self.eval(&(&sample).into()).is_some()
    }

    /// Returns whether the matcher owns a compiled pattern or schema for which the cache had no
    /// room.
    pub fn is_uncached(&self) -> bool {
        match &self.compiled {
            Some(CompiledOperand::Pattern(regex)) => Arc::strong_count(regex) == 1,
            Some(CompiledOperand::Schema(schema)) => Arc::strong_count(schema) == 1,
            None => false,
        }
    }

    pub fn schema(&self) -> Option<&Validator> {
        match &self.compiled {
            Some(CompiledOperand::Schema(schema)) => Some(schema),
            _ => None,
        }
    }
}

/// Returns whether `value` equals a candidate, or `None` on a type mismatch, so that `not = 500`
/// fails on "500". Only null is comparable with every type.
fn equals_any(value: &Value, candidates: &[Value]) -> Option<bool> {
    let is_comparable = candidates
        .iter()
        .any(|candidate| JsonType::of(candidate) == JsonType::of(value))
        || candidates.iter().all(Value::is_null);
    if candidates
        .iter()
        .any(|candidate| compare::equal(value, candidate))
    {
        return Some(true);
    }
    let has_nested_type_mismatch = candidates.iter().any(|candidate| {
        JsonType::of(candidate) == JsonType::of(value)
            && compare::matches_ignoring_types(value, candidate, false)
    });
    (is_comparable && !has_nested_type_mismatch).then_some(false)
}

fn contains(value: &Value, wanted: &Value) -> Option<bool> {
    match value {
        Value::String(text) => Some(text.contains(wanted.as_str()?)),
        Value::Array(items) if items.is_empty() || wanted.is_null() => Some(items.contains(wanted)),
        // `not.contains = "drop"` must not pass on an array of objects.
        Value::Array(items) => equals_any(wanted, items),
        _ => None,
    }
}

fn is_truthy(value: &Value) -> bool {
    !(value.is_null() || *value == false || *value == "" || value.as_f64() == Some(0.0))
}

pub fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.chars().count()),
        Value::Array(items) => Some(items.len()),
        Value::Object(fields) => Some(fields.len()),
        _ => None,
    }
}

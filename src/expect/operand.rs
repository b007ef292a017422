//! Validates and reads the operands of matchers.

use std::path::Path;

use serde_json::{Number, Value};

use super::{
    compare::{JsonType, TYPES},
    leaf_matcher::{LEAF_MATCHERS, MatcherName, length},
    sequence::DIRECTIONS,
    table::{key_name, key_names, lookup},
};
use crate::{
    syntax::document::{Diagnostic, JsonDialect, Source, Span, parse_json},
    util::text,
};

/// Rejects an operand that has the wrong type, or that makes the outcome independent of the value.
pub fn validate_operand(name: MatcherName, operand: &Value) -> Result<(), String> {
    let key = key_name(LEAF_MATCHERS, name);
    let (has_right_type, wanted) = match name {
        MatcherName::Equals => return Ok(()),
        MatcherName::Contains => (true, "a value"),
        MatcherName::Includes => (
            operand.is_object() || operand.is_array(),
            "a table or an array",
        ),
        MatcherName::ContainsAll | MatcherName::OneOf => (operand.is_array(), "an array"),
        MatcherName::StartsWith
        | MatcherName::EndsWith
        | MatcherName::Matches
        | MatcherName::Glob
        | MatcherName::Type => (operand.is_string(), "a string"),
        MatcherName::Gt | MatcherName::Ge | MatcherName::Lt | MatcherName::Le => {
            (operand.is_number(), "a number")
        }
        MatcherName::Sorted => (operand.is_string(), "\"ascending\" or \"descending\""),
        MatcherName::Exists | MatcherName::Truthy | MatcherName::Unique => {
            (operand.is_boolean(), "`true` or `false`")
        }
        MatcherName::Schema => (
            operand.is_object() || operand.is_string(),
            "a table or the path of a file",
        ),
        MatcherName::CloseTo => {
            let error = "`close-to` takes `{ value, within }`: both must be numbers, and `within` must not be negative";
            return tolerance(operand).map(drop).ok_or_else(|| error.to_owned());
        }
    };
    if !has_right_type {
        return Err(format!(
            "`{key}` takes {wanted}, not {}",
            JsonType::of(operand).noun()
        ));
    }
    match (name, operand) {
        (MatcherName::Type, Value::String(word)) if lookup(TYPES, word).is_none() => Err(format!(
            "unknown type `{word}`: {}",
            text::suggest(word, key_names(TYPES))
        )),
        (MatcherName::Sorted, Value::String(word)) if lookup(DIRECTIONS, word).is_none() => {
            Err(format!(
                "unknown order `{word}`: {}",
                text::suggest(word, key_names(DIRECTIONS))
            ))
        }
        (MatcherName::ContainsAll, Value::Array(items)) if items.iter().any(|item| item == "") => {
            Err(format!("`{key}` checks nothing with an empty string"))
        }
        (MatcherName::Contains, Value::Array(_) | Value::Object(_)) => Ok(()),
        _ if length(operand) == Some(0) => Err(format!("`{key}` checks nothing when it is empty")),
        _ => Ok(()),
    }
}

pub fn read_schema(root: &Path, file: &str, span: &Span) -> Result<Value, Diagnostic> {
    let source = Source::read(&root.join(file), file).map_err(|diagnostic| Diagnostic {
        excerpt: Some(Box::new(span.excerpt())),
        ..diagnostic
    })?;
    Ok(parse_json(&source, JsonDialect::Strict)?.to_json())
}

pub fn tolerance(operand: &Value) -> Option<(&Number, &Number)> {
    let within = operand["within"].as_number()?;
    let is_valid = length(operand) == Some(2) && within.as_f64()? >= 0.0;
    is_valid.then_some((operand["value"].as_number()?, within))
}

//! This module parses JSON text into a tree.

use std::{collections::HashSet, sync::Arc};

use jsonc_parser::{CollectOptions, ParseOptions, ast::Value, common::Ranged};

use super::{Diagnostic, Entry, MAX_DEPTH, Node, NodeKind, Source, too_deep};
use crate::util::numbers;

/// The variant of JSON to accept.
#[derive(Clone, Copy, PartialEq)]
pub enum JsonDialect {
    Strict,
    /// This dialect allows comments and trailing commas, as editors' settings files do.
    Editor,
}

pub fn parse_json(source: &Arc<Source>, dialect: JsonDialect) -> Result<Node, Diagnostic> {
    let options = ParseOptions {
        allow_comments: dialect == JsonDialect::Editor,
        allow_trailing_commas: dialect == JsonDialect::Editor,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let parsed = jsonc_parser::parse_to_ast(&source.text, &CollectOptions::default(), &options)
        .map_err(|error| {
            let span = source.span(error.range().start..error.range().end);
            match error.kind() {
                jsonc_parser::errors::ParseErrorKind::NestingDepthExceeded => too_deep(&span),
                kind => Diagnostic::unparsed(&span, format!("invalid JSON: {kind}")),
            }
        })?;
    let root = parsed
        .value
        .ok_or_else(|| Diagnostic::new(format!("{} contains no JSON value", source.name)))?;
    convert(root, source, 0)
}

/// Parses strict JSON and rejects integers that would be rounded. Use it for values that are sent
/// or compared exactly.
pub fn parse_exact_json(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    let node = parse_json(source, JsonDialect::Strict)?;
    match numbers::rounded_in_json(&source.text).next() {
        Some(range) => Err(Diagnostic::at(
            &source.span(range.clone()),
            numbers::too_large(&source.text[range]),
        )),
        None => Ok(node),
    }
}

fn convert(value: Value, source: &Arc<Source>, depth: usize) -> Result<Node, Diagnostic> {
    let span = source.span(value.start()..value.end());
    if depth > MAX_DEPTH {
        return Err(too_deep(&span));
    }
    let kind = match value {
        Value::NullKeyword(_) => NodeKind::Null,
        Value::BooleanLit(flag) => NodeKind::Bool(flag.value),
        Value::StringLit(text) => NodeKind::String(text.value.into_owned()),
        Value::NumberLit(number) => {
            let parsed = number.value.parse();
            NodeKind::Number(parsed.map_err(|_| {
                Diagnostic::at(&span, format!("`{}` is out of range", number.value))
            })?)
        }
        Value::Array(array) => {
            let items = array
                .elements
                .into_iter()
                .map(|item| convert(item, source, depth + 1));
            NodeKind::Array(items.collect::<Result<_, _>>()?)
        }
        Value::Object(object) => {
            let mut seen = HashSet::new();
            let entries = object.properties.into_iter().map(|property| {
                let span = source.span(property.start()..property.end());
                let key = property.name.into_string();
                // Keeping only the last one would silently drop cases.
                if !seen.insert(key.clone()) {
                    return Err(Diagnostic::at(&span, format!("duplicate key `{key}`")));
                }
                Ok(Entry {
                    key,
                    span,
                    value: convert(property.value, source, depth + 1)?,
                })
            });
            NodeKind::Table(entries.collect::<Result<_, _>>()?)
        }
    };
    Ok(Node { kind, span })
}

//! This module classifies keywords by the values they apply to and the keywords they depend on.

use super::json_kind::JsonKind;

pub fn is_annotation(keyword: &str) -> bool {
    matches!(
        keyword,
        "title"
            | "description"
            | "default"
            | "examples"
            | "deprecated"
            | "readOnly"
            | "writeOnly"
            | "$comment"
    ) || is_structural(keyword)
}

/// Returns whether the keyword only organizes a schema, and says nothing about its values.
pub fn is_structural(keyword: &str) -> bool {
    matches!(
        keyword,
        "$schema" | "$id" | "$anchor" | "$defs" | "definitions"
    )
}

/// Returns whether the keyword is fully handled by expanding a schema into conjunctions.
pub fn is_expanded(keyword: &str) -> bool {
    matches!(
        keyword,
        "type" | "nullable" | "enum" | "const" | "allOf" | "anyOf" | "oneOf"
    )
}

/// Returns whether the keyword applies in only one of draft 7 and 2020-12.
pub fn depends_on_dialect(keyword: &str) -> bool {
    matches!(
        keyword,
        "prefixItems"
            | "additionalItems"
            | "unevaluatedItems"
            | "unevaluatedProperties"
            | "dependencies"
            | "dependentRequired"
            | "dependentSchemas"
            | "minContains"
            | "maxContains"
    )
}

pub fn applies_to(keyword: &str, kind: JsonKind) -> bool {
    let is_number = matches!(kind, JsonKind::Integer | JsonKind::Fraction);
    match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => is_number,
        "minLength" | "maxLength" | "pattern" => kind == JsonKind::String,
        "format" => is_number || kind == JsonKind::String,
        "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "minItems"
        | "maxItems" | "uniqueItems" | "contains" | "minContains" | "maxContains" => {
            kind == JsonKind::Array
        }
        "properties"
        | "required"
        | "additionalProperties"
        | "patternProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "minProperties"
        | "maxProperties"
        | "dependencies"
        | "dependentRequired"
        | "dependentSchemas" => kind == JsonKind::Object,
        _ => true,
    }
}

/// Returns the keywords that determine this one's meaning, including itself. The list is empty if
/// all keywords do.
pub fn related_keywords(keyword: &str) -> Vec<&str> {
    match keyword {
        "if" | "then" | "else" => vec!["if", "then", "else"],
        "contains" | "minContains" | "maxContains" => {
            vec!["contains", "minContains", "maxContains"]
        }
        "prefixItems" | "items" | "additionalItems" => {
            vec!["prefixItems", "items", "additionalItems"]
        }
        "unevaluatedItems" | "unevaluatedProperties" => Vec::new(),
        alone => vec![alone],
    }
}

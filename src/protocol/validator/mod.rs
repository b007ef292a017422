//! Compiles a JSON Schema as a client would, and describes validation errors in bounded time.

mod cost;
mod ecmascript;

use jsonschema::{Draft, ValidationError};
use serde_json::Value;

use super::json_schema;
use crate::util::{numbers, text};

/// The keywords that validate nothing in any draft.
#[rustfmt::skip]
const ANNOTATIONS: &[&str] = &[
    "$comment", "$defs", "$id", "$schema", "default", "definitions", "deprecated", "description",
    "examples", "readOnly", "title", "writeOnly",
];

const TOO_MANY_ALTERNATIVES: &str =
    "the schema has too many nested alternatives to locate the error";

/// A compiled JSON Schema.
#[derive(Debug)]
pub struct Validator {
    compiled: jsonschema::Validator,
    schema: Value,
}

/// The options for compiling a schema.
#[derive(Clone, Copy, Default)]
pub struct ValidatorOptions {
    pub checks_formats: bool,
    /// Whether a schema without `$schema` may use a draft earlier than 2020-12.
    pub allows_earlier_drafts: bool,
}

impl Validator {
    /// Compiles a schema. Fails if it is invalid, uses an unknown dialect, or refers to another
    /// document.
    pub fn new(schema: &Value, options: ValidatorOptions) -> Result<Self, String> {
        let schema = ecmascript::with_strict_patterns(schema);
        let builder = || jsonschema::options().should_validate_formats(options.checks_formats);
        let mut compiled = builder().build(&schema);
        if options.allows_earlier_drafts && schema.get("$schema").is_none() {
            for draft in [Draft::Draft7, Draft::Draft4] {
                compiled = compiled.or_else(|error| {
                    builder()
                        .with_draft(draft)
                        .build(&schema)
                        .map_err(|_| error)
                });
            }
        }
        let compiled = compiled.map_err(|error| match error.instance_path().as_str() {
            "" => error.to_string(),
            path => format!("at {path}, {error}"),
        })?;
        Ok(Self { compiled, schema })
    }

    /// Compiles a server's schema without checking formats. They are only annotations unless a
    /// validator opts in, so a mismatch violates no MUST.
    pub fn lenient(schema: &Value) -> Option<Self> {
        let options = ValidatorOptions {
            checks_formats: false,
            allows_earlier_drafts: true,
        };
        Self::new(schema, options).ok()
    }

    pub fn is_valid(&self, value: &Value) -> bool {
        self.compiled.is_valid(value)
    }

    /// Returns whether the outcome for `value` may depend on how an integer beyond 64 bits was
    /// rounded.
    pub fn depends_on_rounding(&self, value: &Value) -> bool {
        let has_large = |value| numbers::any_number(value, &mut numbers::is_large);
        let needs_every_digit = || {
            let subschemas = json_schema::subschemas(&self.schema);
            subschemas.iter().any(|found| {
                !found.schema["multipleOf"].is_null() || found.schema["uniqueItems"] == true
            })
        };
        let may_be_rounded = numbers::any_number(value, &mut |number| {
            number.is_f64() && numbers::is_large(number)
        });
        may_be_rounded && (has_large(&self.schema) || needs_every_digit())
    }

    /// Returns whether the schema only constrains objects or arrays, and so accepts `value` without
    /// checking it.
    pub fn skips_type_of(&self, value: &Value) -> bool {
        let has = |keyword| self.schema.get(keyword).is_some();
        let is_for_objects = has("properties") || has("required");
        !has("type")
            && (is_for_objects || has("items"))
            && !(is_for_objects && value.is_object())
            && !(has("items") && value.is_array())
    }

    /// Describes up to `limit` validation errors in `value`.
    pub fn describe_errors(
        &self,
        value: &Value,
        limit: usize,
        describe: impl Fn(ValidationError) -> String,
    ) -> String {
        if !cost::is_affordable(&self.schema, value) {
            return TOO_MANY_ALTERNATIVES.to_owned();
        }
        Vec::from_iter(self.compiled.iter_errors(value).take(limit).map(describe)).join("; ")
    }

    /// Describes the keywords and formats that have no effect, such as misspelled ones.
    pub fn ignored_parts(&self) -> Vec<String> {
        let draft = self.compiled.draft();
        let formats = jsonschema::options();
        let formats = formats.known_formats(draft);
        let mut ignored = Vec::new();
        for subschema in json_schema::subschemas(&self.schema) {
            for (keyword, operand) in json_schema::entries(subschema.schema) {
                let is_annotation =
                    keyword.starts_with("x-") || ANNOTATIONS.contains(&keyword.as_str());
                if !is_annotation && !draft.is_known_keyword(keyword) {
                    ignored.push(format!("the keyword `{keyword}`"));
                } else if let ("format", Some(format)) = (keyword.as_str(), operand.as_str())
                    && !formats.contains(&format)
                    && json_schema::integer_range(format).is_none()
                    && !["float", "double"].contains(&format)
                {
                    let near = text::nearest(format, formats.iter().copied());
                    let hint = near.map(|near| format!(" (did you mean `{near}`?)"));
                    ignored.push(format!("the format `{format}`{}", hint.unwrap_or_default()));
                }
            }
        }
        ignored
    }
}

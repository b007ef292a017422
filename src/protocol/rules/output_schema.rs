//! Implements the `output-schema` rule, which checks a tool's results against its declared schema.

use serde_json::Value;

use super::{Rule, Violation, quote};
use crate::protocol::{
    Revision, is_task_handle,
    validator::{Validator, ValidatorOptions},
};

const MAX_SCHEMA_ERRORS: usize = 5;

/// A tool's `outputSchema`, compiled once for all its calls.
#[derive(Debug)]
pub struct OutputSchema {
    /// The compiled schema, or the reason why it failed to compile.
    validator: Result<Validator, String>,
    revision: Revision,
}

impl OutputSchema {
    /// Compiles the schema. Returns `None` if the tool declares none, or the revision predates
    /// output schemas.
    pub fn compile(schema: &Value, revision: Revision) -> Option<Self> {
        if schema.is_null() || revision < Revision::V2025_06_18 {
            return None;
        }
        // Draft 2020-12 has been the default only since 2025-11-25.
        let options = ValidatorOptions {
            checks_formats: false,
            allows_earlier_drafts: revision < Revision::V2025_11_25,
        };
        Some(Self {
            validator: Validator::new(schema, options),
            revision,
        })
    }

    pub fn check(&self, tool: &str, result: &Value) -> Option<Violation> {
        let is_unfinished =
            result["resultType"] == "input_required" || is_task_handle(result, self.revision);
        if result["isError"] == true || is_unfinished {
            return None;
        }
        let unchecked = |reason| {
            let message = format!(
                "a result of `{tool}` is not checked against its outputSchema: {}",
                quote(reason)
            );
            Some(Violation::new(Rule::SchemaUnchecked, message).about(tool))
        };
        let problem = match (result.get("structuredContent"), &self.validator) {
            (None, _) => "its result has no structuredContent".to_owned(),
            (Some(_), Err(reason)) => return unchecked(reason),
            (Some(content), Ok(validator)) if validator.depends_on_rounding(content) => {
                return unchecked(
                    "a number in it exceeds 64 bits and cannot be represented exactly",
                );
            }
            (Some(content), Ok(validator)) if validator.is_valid(content) => return None,
            (Some(content), Ok(validator)) => {
                let errors = validator.describe_errors(content, MAX_SCHEMA_ERRORS, |error| {
                    format!("at structuredContent{}, {error}", error.instance_path())
                });
                format!("its result does not match it: {errors}")
            }
        };
        let message = format!("`{tool}` declares an outputSchema, but {problem}");
        Some(Violation::new(Rule::OutputSchema, message).about(tool))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_successful_results_are_validated() {
        let schema =
            json!({ "properties": { "n": { "type": "integer" }, "at": { "format": "date" } } });
        let schema = OutputSchema::compile(&schema, Revision::LATEST).unwrap();
        let check = |result| schema.check("count", &result).map(|it| it.message);
        assert_eq!(
            check(json!({ "structuredContent": { "n": 1, "at": "now" } })),
            None
        );
        assert_eq!(check(json!({ "content": [], "isError": true })), None);
        assert!(
            check(json!({ "content": [] }))
                .unwrap()
                .contains("no structuredContent")
        );
        let mismatch = check(json!({ "structuredContent": { "n": "1" } })).unwrap();
        assert!(mismatch.contains("structuredContent/n"), "{mismatch}");
    }

    #[test]
    fn the_declared_draft_is_honoured_and_nothing_is_fetched() {
        let draft7 = "http://json-schema.org/draft-07/schema#";
        let tuple = json!({ "$schema": draft7, "items": [{ "type": "string" }] });
        let tuple = OutputSchema::compile(&tuple, Revision::LATEST).unwrap();
        assert!(
            tuple
                .check("pair", &json!({ "structuredContent": [1] }))
                .is_some()
        );
        let remote =
            OutputSchema::compile(&json!({ "$ref": "file:///absent.json" }), Revision::LATEST)
                .unwrap();
        let unchecked = remote
            .check("far", &json!({ "structuredContent": 1 }))
            .unwrap();
        assert_eq!(unchecked.rule, Rule::SchemaUnchecked);
    }
}

//! Checks a tool's input or output schema against the `schema-*` rules.

use std::collections::HashSet;

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::{Rule, Violation, quote};
use crate::protocol::{
    Revision,
    json_schema::{self, Subschema},
};

const FORMATS: &[&str] = &[
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "idn-email",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "time",
    "uri",
    "uri-reference",
    "uri-template",
    "uuid",
];
const DRAFT_2020: &str = "https://json-schema.org/draft/2020-12/schema";
const EARLIER_DRAFTS: [&str; 2] = [
    "http://json-schema.org/draft-07/schema#",
    "http://json-schema.org/draft-04/schema#",
];

/// A tool's input or output schema.
pub struct ToolSchema<'a> {
    /// The schema's key in the tool definition: `inputSchema` or `outputSchema`.
    pub key: &'static str,
    pub root: &'a Value,
    pub revision: Revision,
}

/// Checks only the `x-mcp-header` keywords of an input schema.
pub fn check_header_marks(root: &Value) -> Vec<Violation> {
    let schema = ToolSchema {
        key: "inputSchema",
        root,
        revision: Revision::LATEST,
    };
    schema.check_headers(&json_schema::subschemas(root))
}

impl ToolSchema<'_> {
    pub fn check(&self) -> Vec<Violation> {
        if !self.is_input() && self.revision < Revision::V2025_06_18 {
            return Vec::new();
        }
        let all = json_schema::subschemas(self.root);
        let mut found = self.check_root();
        found.extend(self.check_validity());
        found.extend(all.iter().flat_map(|each| self.check_subschema(each)));
        if self.is_input() && !self.revision.has_handshake() {
            found.extend(self.check_headers(&all));
        }
        found
    }

    fn is_input(&self) -> bool {
        self.key == "inputSchema"
    }

    fn violation(&self, rule: Rule, path: &str, detail: impl AsRef<str>) -> Violation {
        Violation::new(
            rule,
            quote(&format!("{}{path} {}", self.key, detail.as_ref())),
        )
    }

    fn check_root(&self) -> Vec<Violation> {
        let mut found = Vec::new();
        if self.root["type"] != "object" && (self.is_input() || self.revision.has_handshake()) {
            let detail = match self.root.get("type") {
                Some(other) => format!("has the type {other}, not \"object\""),
                None => "is missing \"type\": \"object\"".to_owned(),
            };
            found.push(self.violation(Rule::SchemaRoot, "", detail));
        }
        let unions = ["oneOf", "anyOf", "allOf"]
            .into_iter()
            .filter(|keyword| self.is_input() && self.root.get(keyword).is_some());
        found.extend(unions.map(|keyword| {
            self.violation(
                Rule::SchemaRootUnion,
                "",
                format!("has `{keyword}` at its root"),
            )
        }));
        found
    }

    fn check_validity(&self) -> Vec<Violation> {
        if !self.root.is_object() {
            return Vec::new();
        }
        if self.root.get("$schema").is_some() {
            return self.meta_schema_violations(self.root);
        }
        let violations_under = |draft: &str| {
            let mut schema = self.root.clone();
            schema["$schema"] = draft.into();
            self.meta_schema_violations(&schema)
        };
        // Draft 2020-12 has been the default only since 2025-11-25.
        let is_valid_in_earlier_draft = self.revision < Revision::V2025_11_25
            && EARLIER_DRAFTS
                .iter()
                .any(|draft| violations_under(draft).is_empty());
        if is_valid_in_earlier_draft {
            Vec::new()
        } else {
            violations_under(DRAFT_2020)
        }
    }

    /// Validates `schema` against its meta-schema. The meta-schema of an unknown dialect is never
    /// fetched.
    fn meta_schema_violations(&self, schema: &Value) -> Vec<Violation> {
        let Ok(meta) = jsonschema::meta::validator_for(schema) else {
            let detail = format!(
                "is not checked, because its dialect {} is unknown",
                schema["$schema"]
            );
            return vec![self.violation(Rule::SchemaUnchecked, "", detail)];
        };
        let mut seen_paths = HashSet::new();
        meta.iter_errors(schema)
            .filter(|error| !matches!(error.kind(), ValidationErrorKind::Format { .. }))
            .filter(|error| seen_paths.insert(error.instance_path().to_string()))
            .map(|error| {
                let detail = match error.kind() {
                    ValidationErrorKind::AnyOf { .. } => format!("cannot be {}", error.instance()),
                    _ => format!("is invalid: {error}"),
                };
                self.violation(Rule::SchemaInvalid, error.instance_path().as_str(), detail)
            })
            .collect()
    }

    fn check_subschema(
        &self,
        Subschema {
            schema,
            path,
            keyword,
            base,
        }: &Subschema,
    ) -> Vec<Violation> {
        let mut found = Vec::new();
        let mut add = |rule, detail: String| found.push(self.violation(rule, path, detail));
        if let Some(reference) = schema["$ref"].as_str()
            && reference.starts_with('#')
            && json_schema::resolve(base, reference).is_none()
        {
            add(
                Rule::SchemaInvalid,
                format!("refers to \"{reference}\", which does not exist"),
            );
        }
        if **schema == true && ["properties", "items", "prefixItems"].contains(keyword) {
            add(Rule::SchemaBoolean, "is just `true`".to_owned());
        }
        if let Some(format) = schema["format"]
            .as_str()
            .filter(|format| !FORMATS.contains(format))
        {
            add(Rule::SchemaFormat, format!("has the format \"{format}\""));
        }
        // Nullable types only affect model APIs, which never see output schemas.
        let types = json_schema::types(schema);
        if self.is_input() && types.len() > 1 && types.contains(&"null") {
            add(
                Rule::SchemaNullable,
                format!("has the type {}", schema["type"]),
            );
        } else if self.is_input() && schema["nullable"] == true {
            add(Rule::SchemaNullable, "has \"nullable\": true".to_owned());
        }
        found
    }

    fn check_headers(&self, all: &[Subschema]) -> Vec<Violation> {
        let mut names = HashSet::new();
        let check_header = |Subschema { schema, path, .. }: &Subschema| {
            let header = schema.get("x-mcp-header")?;
            let name = header.as_str().unwrap_or_default();
            let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
            let is_unsupported = |kind: &&str| ["number", "array", "object"].contains(kind);
            let types = json_schema::types(schema);
            let problem = if name.is_empty() || !name.chars().all(is_token) {
                "which is not a valid header name"
            } else if !names.insert(name.to_ascii_lowercase()) {
                "which another property also uses"
            } else if types.iter().any(is_unsupported) || types == ["null"] {
                "but is not a string, integer or boolean"
            } else if path
                .split('/')
                .skip(1)
                .step_by(2)
                .any(|step| step != "properties")
            {
                "but is not reached through `properties` alone"
            } else {
                return None;
            };
            Some(self.violation(
                Rule::SchemaHeader,
                path,
                format!("has the x-mcp-header {header}, {problem}"),
            ))
        };
        all.iter().filter_map(check_header).collect()
    }
}

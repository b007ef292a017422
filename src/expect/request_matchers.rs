//! Matches the HTTP requests that a mock receives.

use std::{borrow::Cow, path::Path};

use serde_json::{Value, json};

use super::{
    compare::JsonType,
    explain::{self, LabelledValue},
    http_checks::{check_header_case, check_string_values},
    matcher::Matchers,
    messages::MessageFormatter,
    path::PathMatch,
    predicate::eval_all,
};
use crate::{
    secrets::Secrets,
    syntax::{
        document::{Diagnostic, Fields, Node, NodeKind},
        vars::{Scope, Text},
    },
};

/// The parts of a request that a route can match, each with its type if that is fixed.
const PARTS: [(&str, Option<JsonType>); 6] = [
    ("method", Some(JsonType::String)),
    ("path", Some(JsonType::String)),
    ("query", Some(JsonType::Object)),
    ("headers", Some(JsonType::Object)),
    ("text", Some(JsonType::String)),
    ("json", None),
];

/// The `request` table of a route. If it is empty, every request matches.
#[derive(Debug, Default)]
pub struct RequestMatchers(Vec<(&'static str, Matchers)>);

/// A part of a request that does not match, and the reasons.
pub struct Mismatch {
    pub part: &'static str,
    pub diagnostics: Vec<Diagnostic>,
}

impl RequestMatchers {
    pub fn read(fields: &mut Fields, root: &Path) -> Self {
        let matchers = PARTS.into_iter().filter_map(|(part, fixed_type)| {
            let node = fields.get(part, |node| normalize(part, node))?;
            Some((
                part,
                Matchers::read(&node, fixed_type, root, fields.diagnostics)?,
            ))
        });
        Self(matchers.collect())
    }

    /// Visits every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.0
            .iter()
            .for_each(|(_, matchers)| matchers.visit(visit));
    }

    /// Returns whether `request` matches. It does not while a variable has no value.
    pub fn accepts(&self, request: &Value, scope: &Scope) -> bool {
        self.0.iter().all(|(part, matchers)| {
            matchers
                .fill(scope)
                .is_ok_and(|filled| eval_all(&filled, &find(request, part)) == Some(true))
        })
    }

    /// Explains why `request` does not match.
    pub fn mismatches(&self, request: &Value, scope: &Scope, secrets: &Secrets) -> Vec<Mismatch> {
        let mismatches = self.0.iter().filter_map(|(part, matchers)| {
            let found = find(request, part);
            let diagnostics = match matchers.fill(scope) {
                Err(diagnostic) => vec![diagnostic],
                Ok(filled) if eval_all(&filled, &found) == Some(true) => return None,
                Ok(filled) => {
                    let mut place = LabelledValue::new(format!("request.{part}"), found);
                    place.note = (!place.found.exists()).then(|| "the body is not JSON".to_owned());
                    explain::unmet(&filled, &place, MessageFormatter(secrets))
                }
            };
            Some(Mismatch { part, diagnostics })
        });
        mismatches.collect()
    }
}

fn find<'a>(request: &'a Value, part: &str) -> PathMatch<'a> {
    request.get(part).map(Cow::Borrowed).into()
}

/// Returns the matchers that a part stands for: a method ignores case, and a path is a glob.
fn normalize<'a>(part: &str, node: &'a Node) -> Result<Cow<'a, Node>, Diagnostic> {
    let error = |message, help| Err(Diagnostic::at(&node.span, message).help(help));
    let value = match (part, &node.kind) {
        ("method", NodeKind::String(method)) if !method.contains("${") => {
            json!(method.to_ascii_uppercase())
        }
        ("path", NodeKind::String(path)) if !path.starts_with(['/', '*', '$', '{']) => {
            return error(
                "a path must start with `/`",
                "leave out the scheme and the host, as in `/issues/*`",
            );
        }
        ("path", NodeKind::String(path))
            if path
                .split_once('?')
                .is_some_and(|(_, query)| query.contains('=')) =>
        {
            return error(
                "a path has no query",
                r#"match it separately, as in `query."$.page" = "2"`"#,
            );
        }
        ("path", NodeKind::String(path)) if !path.is_ascii() || path.contains(' ') => {
            return error(
                "a path is matched as it is sent, so percent-encoded",
                "write a space as `%20`, and `é` as `%C3%A9`",
            );
        }
        ("path", NodeKind::String(path)) if path.contains(['*', '?', '[', '{']) => {
            json!({ "glob": path })
        }
        ("query" | "headers", _) => {
            if part == "headers" {
                check_header_case(node)?;
            }
            return check_string_values(node).map(|()| Cow::Borrowed(node));
        }
        _ => return Ok(Cow::Borrowed(node)),
    };
    Ok(Cow::Owned(Node::from_json(value, &node.span)))
}

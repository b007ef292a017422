//! Replaces the values at a list of paths, because they differ from run to run.

use std::borrow::Cow;

use serde_json::Value;

use super::path::{JsonPathQuery, JsonPathTemplate};
use crate::syntax::{
    document::{Diagnostic, Fields},
    vars::{Scope, Text},
};

pub const REDACTED: &str = "[redacted]";

/// The paths of a `redact` key.
#[derive(Debug, Default)]
pub struct Redactions(Vec<JsonPathTemplate>);

impl Redactions {
    pub fn read(fields: &mut Fields) -> Self {
        let paths = fields.list("redact", |node| {
            JsonPathTemplate::read(node.str()?, &node.span)
        });
        Self(paths.unwrap_or_default())
    }

    /// Visits every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.0.iter().for_each(|path| path.visit(visit));
    }

    pub(super) fn fill(&self, scope: &Scope) -> Result<Vec<Cow<'_, JsonPathQuery>>, Diagnostic> {
        self.0.iter().map(|path| path.fill(scope)).collect()
    }

    /// Returns each path, with whether it selects anything in `value`.
    pub fn uses(&self, value: &Value, scope: &Scope) -> Vec<(String, bool)> {
        let paths = self.fill(scope).unwrap_or_default();
        let is_used = |path: &JsonPathQuery| !path.pointers(value).is_empty();
        paths
            .iter()
            .map(|path| (path.written.to_string(), is_used(path)))
            .collect()
    }

    /// Returns a copy of `value` with [`REDACTED`] at each path.
    pub fn apply(&self, value: &Value, scope: &Scope) -> Result<Value, Diagnostic> {
        Ok(redacted(value, &self.fill(scope)?))
    }
}

pub(super) fn redacted(value: &Value, paths: &[Cow<JsonPathQuery>]) -> Value {
    let mut copy = value.clone();
    for pointer in paths.iter().flat_map(|path| path.pointers(value)) {
        // The value no longer exists if one of its ancestors was redacted first.
        if let Some(found) = copy.pointer_mut(&pointer) {
            *found = REDACTED.into();
        }
    }
    copy
}

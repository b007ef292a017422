//! This module reads a `[[mock]]` table.

use std::{path::Path, sync::Arc};

use serde_json::Value;

use super::{
    NamePattern, Route,
    keys::{self, Key},
    route, server, shared_keys, value_schemas,
};
use crate::{
    expect::Redactions,
    syntax::{
        document::{Diagnostic, Diagnostics, Node, Span},
        vars::{self, Definitions, Text},
    },
};

#[rustfmt::skip]
const KEYS: &[Key] = &[
    Key::new("name", value_schemas::string, "The name in `${mock.NAME.url}`."),
    Key::new("route", route::mock_schema, "The routes. The first that matches a request answers it."),
    Key::new("issuer", value_schemas::boolean, "Also be an OAuth authorization server for tests."),
    Key::new("record", value_schemas::string, "The URL of the real API. Requests that no route matches go there under `--record`, and are replayed otherwise."),
    Key::new("record-headers", value_schemas::names, "Further response headers to record: names or globs."),
    Key::new("redact", value_schemas::names, "JSONPaths into a recorded `{request, response}`, of values that differ from run to run."),
];

/// Returns the schema of the `[[mock]]` tables.
pub(super) fn schema() -> Value {
    value_schemas::array(keys::named_schema(&[KEYS]))
}

/// An HTTP server that stands in for an API.
#[derive(Debug)]
pub struct Mock {
    pub name: Arc<str>,
    pub span: Span,
    pub routes: Arc<[Route]>,
    pub is_issuer: bool,
    /// The URL of the real API.
    pub record: Option<Text>,
    pub record_headers: Vec<NamePattern>,
    pub redact: Redactions,
    /// The `[vars]` of the declaring file, which let any suite use the mock.
    pub vars: Vec<Arc<Definitions>>,
}

impl Mock {
    pub(super) fn read(
        table: &Node,
        vars: &[Arc<Definitions>],
        root: &Path,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let mut fields = keys::open(table, "[[mock]]", &[KEYS], diagnostics)?;
        let name = fields.require("name", read_name);
        if !fields.has("record") {
            fields.forbid(&["record-headers", "redact"], "requires `record`");
        }
        let routes = fields.get("route", |node| {
            node.array()
                .map_err(|_| shared_keys::not_an_array(node, "mock.route"))
        });
        let routes = routes.unwrap_or_default().iter();
        let header = |node: &Node| {
            NamePattern::parse(&node.str()?.to_ascii_lowercase())
                .map_err(|message| Diagnostic::at(&node.span, message))
        };
        Some(Self {
            span: table.span.clone(),
            routes: routes
                .filter_map(|table| Route::read_of_mock(table, root, fields.diagnostics))
                .collect(),
            is_issuer: fields.get("issuer", Node::bool).unwrap_or(false),
            record: fields.get("record", server::read_url),
            record_headers: fields.list("record-headers", header).unwrap_or_default(),
            redact: Redactions::read(&mut fields),
            vars: vars.to_vec(),
            name: name?.into(),
        })
    }

    /// Calls `visit` with every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.routes.iter().for_each(|route| route.visit(visit));
        self.redact.visit(visit);
        self.record.iter().for_each(visit);
    }
}

fn read_name(node: &Node) -> Result<String, Diagnostic> {
    let name = node.name()?.value;
    if vars::is_name(&name) {
        return Ok(name);
    }
    let message = format!("`{name}` cannot be used in `${{mock.NAME.url}}`");
    Err(Diagnostic::at(&node.span, message).help("use letters, digits, `_` and `-`"))
}

//! This module reads the options that both `[suite]` and `[[case]]` accept.

use std::time::Duration;

use serde_json::{Value, json};

use super::{NamePattern, keys::Key, value_schemas};
use crate::{
    expect::ErrorDetection,
    syntax::document::{Diagnostic, Fields, Node, NodeKind, Span},
};

/// The keys of [`CaseOptions`].
#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    Key::new("server", value_schemas::names, "The servers to run against: names or globs."),
    Key::new("profiles", value_schemas::names, "Run only under these profiles: names or globs."),
    Key::new("exclude-profiles", value_schemas::names, "Do not run under these profiles: names or globs."),
    Key::new("tags", value_schemas::names, "Tags that `--tag`, `--exclude-tag` and profiles select by."),
    Key::new("description", value_schemas::string, "What is being tested."),
    Key::new("timeout", value_schemas::duration, "How long each step may take."),
    Key::new("require-env", value_schemas::names, "Environment variables that must be set, or the case is skipped."),
    Key::new("retries", || json!({ "type": "integer", "minimum": 0 }), "How many times to retry after a failure."),
    Key::new("skip", || json!({ "type": ["boolean", "string"] }), "Skips the case: `true`, or a reason."),
    Key::new("xfail", || json!({ "anyOf": [value_schemas::string(), { "const": false }] }), "Names a known bug. A failure is reported as a skip, and a pass as a failure."),
    Key::new("only", value_schemas::boolean, "Run only the cases marked with this. It is an error when CI is set."),
    Key::new("parallel", value_schemas::boolean, "Whether cases run in parallel. By default, read-only cases do."),
    Key::new("isolated", value_schemas::boolean, "Give each case a server process and a `${tmp}` of its own."),
    Key::new("missing-tool", MissingTool::schema, "What happens if the server does not list the tool."),
    Key::new("verdict", || value_schemas::choice(VERDICTS), "What counts as an error response."),
];

const VERDICTS: &[(&str, ErrorDetection)] = &[
    ("protocol", ErrorDetection::Protocol),
    ("keywords", ErrorDetection::Keywords),
    ("envelope", ErrorDetection::Envelope),
];

/// The policy for a case whose tool the server does not list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MissingTool {
    Skip,
    Fail,
    Call,
}

impl MissingTool {
    const CHOICES: &[(&str, Self)] = &[
        ("skip", Self::Skip),
        ("fail", Self::Fail),
        ("call", Self::Call),
    ];

    pub(super) fn read(node: &Node) -> Result<Self, Diagnostic> {
        node.choice(Self::CHOICES)
    }

    pub(super) fn schema() -> Value {
        value_schemas::choice(Self::CHOICES)
    }
}

/// The options of a case, or the defaults that a suite sets for its cases.
#[derive(Clone, Debug, Default)]
pub struct CaseOptions {
    /// The servers to run against. The list is empty if none is named.
    pub servers: Vec<NamePattern>,
    /// The profiles to run under. An empty list selects every profile.
    pub profiles: Vec<NamePattern>,
    pub exclude_profiles: Vec<NamePattern>,
    pub tags: Vec<String>,
    pub description: Option<String>,
    pub timeout: Option<Duration>,
    pub require_env: Vec<String>,
    pub retries: Option<usize>,
    pub skip: Option<String>,
    pub xfail: Option<String>,
    pub only: Option<Span>,
    pub parallel: Option<bool>,
    pub isolated: Option<Span>,
    pub missing_tool: Option<MissingTool>,
    pub verdict: ErrorDetection,
}

impl CaseOptions {
    /// Returns a copy of these options, with the keys in `fields` applied.
    pub(super) fn with_overrides(&self, fields: &mut Fields) -> Self {
        let outer = self.clone();
        let added = |fields: &mut Fields, key| fields.list(key, Node::string).unwrap_or_default();
        Self {
            servers: patterns(fields, "server").unwrap_or(outer.servers),
            profiles: patterns(fields, "profiles").unwrap_or(outer.profiles),
            exclude_profiles: (fields.list("exclude-profiles", NamePattern::read))
                .unwrap_or(outer.exclude_profiles),
            tags: [outer.tags, added(fields, "tags")].concat(),
            description: fields
                .get("description", Node::string)
                .or(outer.description),
            timeout: fields.get("timeout", Node::duration).or(outer.timeout),
            require_env: [outer.require_env, added(fields, "require-env")].concat(),
            retries: fields.get("retries", Node::count).or(outer.retries),
            skip: fields.get("skip", read_skip).unwrap_or(outer.skip),
            xfail: fields.get("xfail", read_xfail).unwrap_or(outer.xfail),
            only: fields.get("only", read_flag).unwrap_or(outer.only),
            parallel: fields.get("parallel", Node::bool).or(outer.parallel),
            isolated: fields.get("isolated", read_flag).unwrap_or(outer.isolated),
            missing_tool: fields
                .get("missing-tool", MissingTool::read)
                .or(outer.missing_tool),
            verdict: fields
                .get("verdict", |node| node.choice(VERDICTS))
                .unwrap_or(outer.verdict),
        }
    }
}

fn patterns(fields: &mut Fields, key: &str) -> Option<Vec<NamePattern>> {
    let node = fields.node(key)?;
    if node.one_or_many().is_empty() {
        let message = format!("`{key}` is empty, so nothing would run");
        let diagnostic = Diagnostic::at(&node.span, message).help("to exclude cases, use `skip`");
        return fields.diagnostics.reject(diagnostic);
    }
    fields.list(key, NamePattern::read)
}

fn read_skip(node: &Node) -> Result<Option<String>, Diagnostic> {
    match &node.kind {
        NodeKind::Bool(skip) => Ok(skip.then(|| "skip = true".to_owned())),
        NodeKind::String(reason) => Ok(Some(reason.clone())),
        _ => Err(node.mismatch("`true` or a reason")),
    }
}

fn read_xfail(node: &Node) -> Result<Option<String>, Diagnostic> {
    match &node.kind {
        NodeKind::Bool(false) => Ok(None),
        NodeKind::String(reason) => Ok(Some(reason.clone())),
        _ => Err(node.mismatch("a reason that names the known bug")),
    }
}

/// Reads a boolean. Returns its span if it is `true`, so that messages can point to it.
fn read_flag(node: &Node) -> Result<Option<Span>, Diagnostic> {
    Ok(node.bool()?.then(|| node.span.clone()))
}

//! This module holds what a server's `tools/list` says about each tool.

use std::{cell::OnceCell, collections::BTreeMap};

use serde_json::Value;

use crate::{
    client::CallReport,
    protocol::{self, Reply, Revision, rules::OutputSchema},
};

/// The tools of a server, by name.
pub type ToolIndex = BTreeMap<String, ToolInfo>;

/// The parts of a tool's definition that the runner uses.
pub struct ToolInfo {
    pub is_read_only: bool,
    /// Whether the tool can be called only as a task.
    pub requires_task: bool,
    output_schema: Value,
    compiled_schema: OnceCell<Option<OutputSchema>>,
}

impl ToolInfo {
    /// Returns the name and details of a listed tool, or `None` if it has no name.
    pub fn from_definition(mut definition: Value) -> Option<(String, Self)> {
        let name = definition["name"].as_str()?.to_owned();
        let tool = Self {
            is_read_only: protocol::is_read_only(&definition),
            requires_task: definition["execution"]["taskSupport"] == "required",
            output_schema: definition["outputSchema"].take(),
            compiled_schema: OnceCell::new(),
        };
        Some((name, tool))
    }

    /// Adds a violation to `exchange` if its result does not match the tool's output schema.
    pub fn check_output(&self, name: &str, exchange: &mut CallReport, revision: Revision) {
        let compile = || OutputSchema::compile(&self.output_schema, revision);
        if let Ok(Reply::Result(result)) = &exchange.outcome
            && let Some(schema) = self.compiled_schema.get_or_init(compile)
        {
            exchange.violations.extend(schema.check(name, result));
        }
    }
}

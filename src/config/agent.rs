//! This module reads `agent` steps, which give a task to coding agents that use the server's tools.

use regex::Regex;
use serde_json::{Value, json};

use super::{keys::Key, value_schemas};
use crate::{
    agents::{AgentRuntime, RUNTIMES},
    syntax::{
        document::{Diagnostic, Fields, Node},
        vars::Text,
    },
};

/// The keys that an `agent` step accepts in addition to `agent`.
#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    Key::new("task", value_schemas::string, "What the agent is to do."),
    Key::new("skill", value_schemas::string, "A skill file for the agent to follow."),
    Key::new("allow-commands", value_schemas::names, "The first words of the commands that the agent may run."),
    Key::new("skip-permissions", value_schemas::boolean, "Let the agent do anything."),
    Key::new("skip-on", value_schemas::names, "`timeout`, or regexes for the agent's output. A match skips the case."),
];

/// Returns the schema of the value of `agent`.
pub(super) fn runtimes_schema() -> Value {
    value_schemas::one_or_many(json!({ "enum": RUNTIMES.each_ref().map(|runtime| runtime.name) }))
}

/// The settings of an `agent` step.
#[derive(Debug)]
pub struct AgentStep {
    /// The agents to run the case with, once each. The list is never empty.
    pub runtimes: Vec<&'static AgentRuntime>,
    pub task: Text,
    pub skill: Option<Text>,
    pub allow_commands: Vec<String>,
    pub skip_permissions: bool,
    /// The failures that skip the case. `None` selects the known failures of each runtime.
    pub skip_on: Option<Vec<SkipCondition>>,
}

/// A failure that skips the case, because it is caused by the agent and not by the server.
#[derive(Clone, Debug)]
pub enum SkipCondition {
    Timeout,
    Output(Regex),
}

impl AgentStep {
    pub(super) fn read(fields: &mut Fields) -> Option<Self> {
        let choices = Vec::from_iter(RUNTIMES.iter().map(|runtime| (runtime.name, runtime)));
        let runtimes = fields.get("agent", |node| match node.one_or_many() {
            [] => Err(Diagnostic::at(
                &node.span,
                "`agent` is empty, so the case would never run",
            )),
            names => names.iter().map(|name| name.choice(&choices)).collect(),
        });
        let task = fields.require("task", Text::read);
        Some(Self {
            skill: fields.get("skill", Text::read),
            allow_commands: fields
                .list("allow-commands", read_command)
                .unwrap_or_default(),
            skip_permissions: fields.get("skip-permissions", Node::bool).unwrap_or(false),
            skip_on: fields.list("skip-on", |node| {
                SkipCondition::parse(&node.name()?.value)
                    .map_err(|error| Diagnostic::at(&node.span, error.to_string()))
            }),
            runtimes: runtimes?,
            task: task?,
        })
    }

    /// Returns the failures that skip the case when it runs with `runtime`.
    pub fn skip_conditions(&self, runtime: &AgentRuntime) -> Vec<SkipCondition> {
        let known = || {
            runtime
                .default_skip_on
                .iter()
                .flat_map(|written| SkipCondition::parse(written))
                .collect()
        };
        self.skip_on.clone().unwrap_or_else(known)
    }
}

impl SkipCondition {
    fn parse(written: &str) -> Result<Self, regex::Error> {
        match written {
            "timeout" => Ok(Self::Timeout),
            pattern => Regex::new(pattern).map(Self::Output),
        }
    }
}

/// Reads an item of `allow-commands`. It is inserted into each runtime's own pattern syntax, so
/// characters that could widen the pattern are rejected.
fn read_command(node: &Node) -> Result<String, Diagnostic> {
    let command = node.name()?.value;
    if command
        .chars()
        .all(|c| c.is_alphanumeric() || " -_./=@".contains(c))
    {
        Ok(command.trim().to_owned())
    } else {
        Err(Diagnostic::at(
            &node.span,
            "invalid command prefix: special characters are not allowed",
        )
        .help("use only the first words, such as `git status`; any arguments may follow them"))
    }
}

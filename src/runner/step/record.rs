//! This module defines the record of what a step did.

use serde_json::Value;

use crate::{expect::Response, runner::error::CaseError, syntax::document::Diagnostic};

/// The record of one run of a step: its response, and what a failure shows next to it.
pub struct StepRecord {
    pub request: RequestSummary,
    pub response: Response,
    pub stderr: String,
    /// The error-level protocol violations that occurred during the step.
    pub violations: Vec<Diagnostic>,
}

/// The request or command that a step made. It is formatted only if the step fails.
pub struct RequestSummary {
    label: &'static str,
    name: String,
    args: Value,
}

impl RequestSummary {
    /// Describes a request. `args` is null if there are none to show.
    pub fn new(name: impl Into<String>, args: Value) -> Self {
        Self {
            label: "request",
            name: name.into(),
            args,
        }
    }

    /// Describes a command by its command line.
    pub fn command(line: String) -> Self {
        Self {
            label: "command",
            name: line,
            args: Value::Null,
        }
    }

    /// Adds this description to `error`.
    pub fn add_to(&self, error: CaseError) -> CaseError {
        match &self.args {
            Value::Null => error.with(self.label, &self.name),
            args => error.with(self.label, format!("{} {args}", self.name)),
        }
    }
}

//! This module reports a fuzzing failure as a finding, with a case that reproduces it.

use std::sync::Arc;

use serde_json::Value;

use super::client::FuzzFailure;
use crate::{
    commands::draft,
    events::{Event, Finding},
    protocol::rules::Rule,
    runner::StandaloneServer,
    util::text::abbreviate,
};

/// A failure and the arguments that caused it.
pub struct Reproducer {
    pub arguments: Value,
    /// Whether the arguments are valid under the tool's schema.
    pub is_valid: bool,
    pub failure: FuzzFailure,
    /// Whether these arguments alone cause the failure in a fresh server.
    pub is_reproducible: bool,
}

impl Reproducer {
    pub fn report(self, context: &StandaloneServer, tool: &str, seed: u64) {
        if context
            .server
            .allows_violation(&self.failure.violation.clone().about(tool))
        {
            return;
        }
        let case = self.is_reproducible.then(|| self.case(context, tool, seed));
        let mut violation = self.failure.violation.about(tool);
        let kind = if self.is_valid { "valid" } else { "invalid" };
        let caveat = if self.is_reproducible {
            ""
        } else {
            ", but only after earlier calls"
        };
        let arguments = context
            .launcher
            .emitter
            .secrets
            .mask(&self.arguments.to_string())
            .into_owned();
        violation.message = format!(
            "with the {kind} arguments {}{caveat}:\n{}",
            abbreviate(&arguments, 300),
            violation.message
        );
        let finding = Finding::new(
            Arc::clone(&context.profile.name),
            Arc::clone(&context.server.name),
            violation,
        );
        context
            .launcher
            .emitter
            .emit(Event::Finding(Finding { case, ..finding }));
    }

    fn case(&self, context: &StandaloneServer, tool: &str, seed: u64) -> String {
        let rule = self.failure.violation.rule;
        let is_response_failure = ![Rule::FuzzCrash, Rule::FuzzHang].contains(&rule);
        // The case must fail until the bug is fixed. A panic that is caught and returned as an
        // error would satisfy `expect.error`.
        let expectation = match self.failure.reply_is_error {
            None if !self.is_valid => "expect.error = true\n",
            Some(true) if is_response_failure => "expect.error = true\n",
            Some(false) if is_response_failure => "",
            Some(false) => "# The reply is a success, so look for the panic with `-v`.\n",
            _ => "# If the fix is to refuse these arguments, add `expect.error = true`.\n",
        };
        let name = format!("{tool} is free of {rule} (seed {seed})");
        let head = draft::tool_case(
            &name,
            context.server_key(),
            tool,
            &crate::syntax::vars::escape_all(self.arguments.clone()),
        );
        format!("{head}{expectation}")
    }
}

//! Requests that belong to no case: for what a server offers, and for one tool's answer.

use serde_json::Value;

use super::server::RunningServer;
use crate::{
    client::{Call, Exchange},
    protocol::{ListKind, METHOD_NOT_FOUND, Reply, rules::Level},
    runner::{
        emitter,
        error::{CaseError, CaseErrorKind},
    },
    syntax::document::Diagnostic,
};

impl RunningServer<'_> {
    /// The items of every page. `None` if the server has no such list.
    pub async fn list(&self, kind: ListKind) -> Result<Option<Vec<Value>>, CaseError> {
        let is_declared = self.session.offers(kind.capability());
        // Cases call the tools of a server that forgot to declare them.
        if !is_declared && kind != ListKind::Tools {
            return Ok(None);
        }
        let exchange = self.session.list(kind, self.list_timeout).await;
        self.note(&exchange.outcome);
        let Exchange {
            outcome,
            violations,
            transcript,
            stderr,
            ..
        } = exchange;
        self.report(violations);
        let span = &self.server.span;
        let mut case_error = match outcome {
            Ok(Reply::Result(mut result)) => {
                return Ok(result[kind.field()].as_array_mut().map(std::mem::take));
            }
            Ok(Reply::Error(refusal)) if !is_declared || refusal["code"] == METHOD_NOT_FOUND => {
                return Ok(None);
            }
            Ok(Reply::Error(refusal)) => Diagnostic::at(
                span,
                format!("the server answered with the error {refusal}"),
            )
            .into(),
            Err(fault) => CaseError::of_fault(&fault, self.server, span),
        };
        case_error.explanation.transcript = transcript.iter().map(emitter::format_line).collect();
        Err(case_error
            .with("stderr", stderr)
            .during(&format!("the {} could not be listed", kind.name())))
    }

    /// A call that gets no reply, or breaks a rule, is a setback.
    pub async fn call_tool(&self, call: Call) -> Result<Reply, CaseError> {
        let tool = call.params["name"].as_str().unwrap_or_default().to_owned();
        let mut exchange = self.session.call(call).await;
        self.note(&exchange.outcome);
        exchange.reject_task_handle(self.session.revision());
        self.check_output(&tool, &mut exchange);
        let warnings = exchange
            .violations
            .iter()
            .filter(|each| each.level == Level::Warning);
        self.report(warnings.cloned());
        let broken = exchange
            .violations
            .iter()
            .filter(|each| each.level == Level::Error && !self.server.allow.contains(&each.rule));
        let broken = Vec::from_iter(broken.map(|each| {
            Diagnostic::new(format!("{}: {}", each.rule, each.message)).help(each.rule.advice())
        }));
        let case_error = match exchange.outcome {
            Ok(reply) if broken.is_empty() => return Ok(reply),
            Ok(Reply::Result(raw) | Reply::Error(raw)) => {
                CaseError::new(CaseErrorKind::BrokeRule, broken).with("response", raw.to_string())
            }
            Err(fault) => CaseError::of_fault(&fault, self.server, &self.server.span),
        };
        Err(case_error.with("stderr", exchange.stderr))
    }

    /// Adds what the `output-schema` rule finds.
    pub fn check_output(&self, tool: &str, exchange: &mut Exchange) {
        if let Ok(tools) = self.tools()
            && let Some(listed) = tools.get(tool)
        {
            listed.check_output(tool, exchange, self.session.revision());
        }
    }
}

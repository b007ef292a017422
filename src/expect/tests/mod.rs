//! Tests expectations written in suite syntax against responses in wire format.

mod answers;
mod captures;
mod loading;
mod matchers;
mod properties;
mod snapshots;

use std::{path::Path, sync::Arc, time::Duration};

use serde_json::{Value, json};

use super::{evaluate::Evaluation, *};
use crate::{
    protocol::Reply,
    secrets::Secrets,
    syntax::{
        document::{Diagnostic, Diagnostics, Node},
        vars::Scope,
    },
};

const TOOK: Duration = Duration::from_millis(20);

fn result(subject: ResponseKind, result: Value) -> Response {
    Response::of_reply(subject, Reply::Result(result), Vec::new(), TOOK)
}

fn text(text: &str) -> Response {
    result(
        ResponseKind::Tool,
        json!({ "content": [{ "type": "text", "text": text }] }),
    )
}

fn data(value: Value) -> Response {
    text(&value.to_string())
}

fn refusal(code: i64) -> Response {
    let error = json!({ "code": code, "message": "no such thing", "data": { "uri": "a://b" } });
    Response::of_reply(ResponseKind::Tool, Reply::Error(error), Vec::new(), TOOK)
}

fn command(exit: Option<i32>, stdout: &str) -> Response {
    let ending = exit.map_or("signal 9".to_owned(), |code| format!("exit status {code}"));
    Response::of_command(exit, ending, stdout.to_owned(), "careful".to_owned(), TOOK)
}

fn subject_of(answer: &Response) -> ResponseKind {
    match answer.origin {
        response::ResponseSource::Server { subject, .. } => subject,
        response::ResponseSource::Command { .. } => ResponseKind::Run,
        response::ResponseSource::Agent { .. } => ResponseKind::Agent,
    }
}

fn load(toml: &str, subject: ResponseKind) -> Result<Expect, Vec<Diagnostic>> {
    let mut diagnostics = Diagnostics::default();
    let expect = Expect::read(
        &Node::from_toml(toml),
        subject,
        Path::new("."),
        &mut diagnostics,
    );
    if diagnostics.has_errors() {
        Err(diagnostics.into_errors())
    } else {
        Ok(expect)
    }
}

/// The context in which a test evaluates a step.
struct Bench {
    scope: Scope,
    secrets: Arc<Secrets>,
    verdict: ToolOutcomeRule,
    unknown_method_is_refusal: bool,
    snapshots: Snapshots,
    key: SnapshotKey,
}

impl Bench {
    fn new() -> Self {
        Self {
            scope: Scope::new(Arc::default()),
            secrets: Arc::default(),
            verdict: ToolOutcomeRule::default(),
            unknown_method_is_refusal: false,
            snapshots: Snapshots::new(false),
            key: SnapshotKey::default(),
        }
    }

    /// Evaluates `toml` as the contents of `expect`. An empty string means that there is no
    /// `expect`.
    fn evaluate(&self, toml: &str, answer: &Response) -> Evaluation {
        let expect = match toml {
            "" => Expect::default(),
            _ => load(toml, subject_of(answer))
                .unwrap_or_else(|diagnostics| panic!("{toml}: {diagnostics:?}")),
        };
        let context = EvaluationContext {
            scope: &self.scope,
            secrets: &self.secrets,
            verdict: self.verdict,
            unknown_method_is_refusal: self.unknown_method_is_refusal,
            expects_failure: false,
            step: &Node::from_toml("").span,
            snapshots: &self.snapshots,
            snapshot_key: &|| {
                let site = SnapshotContext {
                    secrets: self.secrets.child(),
                    tmp: "/p/t1".into(),
                    root: "/p".into(),
                    ports: vec![4123],
                };
                (self.key.clone(), site)
            },
        };
        evaluate(&expect, answer, &context)
    }

    /// Returns the message of each unmet expectation on its own line, or nothing if the step
    /// passes.
    fn says(&self, toml: &str, answer: &Response) -> String {
        let judgement = self.evaluate(toml, answer);
        assert_eq!(judgement.errors, [], "{toml}");
        let messages: Vec<_> = judgement
            .unmet
            .into_iter()
            .map(|diagnostic| diagnostic.message)
            .collect();
        messages.join("\n")
    }
}

fn says(toml: &str, answer: &Response) -> String {
    Bench::new().says(toml, answer)
}

fn only_unmet(toml: &str, answer: &Response) -> Diagnostic {
    let [diagnostic] = Bench::new()
        .evaluate(toml, answer)
        .unmet
        .try_into()
        .expect("exactly one diagnostic");
    diagnostic
}

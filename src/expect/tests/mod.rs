//! Tests expectations written in suite syntax against responses in wire format.

mod captures;
mod derived;
mod loading;
mod matchers;
mod properties;
mod responses;
mod sequences;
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

const DURATION: Duration = Duration::from_millis(20);

fn result(response_kind: ResponseKind, result: Value) -> Response {
    Response::from_reply(response_kind, Reply::Result(result), Vec::new(), DURATION)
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

fn protocol_error(code: i64) -> Response {
    let error = json!({ "code": code, "message": "no such thing", "data": { "uri": "a://b" } });
    Response::from_reply(
        ResponseKind::Tool,
        Reply::Error(error),
        Vec::new(),
        DURATION,
    )
}

fn command(exit: Option<i32>, stdout: &str) -> Response {
    let ending = exit.map_or("signal 9".to_owned(), |code| format!("exit status {code}"));
    Response::from_command(
        exit,
        ending,
        stdout.to_owned(),
        "careful".to_owned(),
        DURATION,
    )
}

fn kind_of(response: &Response) -> ResponseKind {
    match response.source {
        response::ResponseSource::Server { response_kind, .. } => response_kind,
        response::ResponseSource::Command { .. } => ResponseKind::Run,
        response::ResponseSource::Agent { .. } => ResponseKind::Agent,
        response::ResponseSource::Other { .. } => ResponseKind::File,
    }
}

fn load(toml: &str, response_kind: ResponseKind) -> Result<Expect, Vec<Diagnostic>> {
    let mut diagnostics = Diagnostics::default();
    let expect = Expect::read(
        &Node::from_toml(toml),
        response_kind,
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
struct Fixture {
    scope: Scope,
    secrets: Arc<Secrets>,
    verdict: ErrorDetection,
    accepts_method_not_found: bool,
    snapshots: Snapshots,
    key: SnapshotKey,
}

impl Fixture {
    fn new() -> Self {
        Self {
            scope: Scope::new(Arc::default()),
            secrets: Arc::default(),
            verdict: ErrorDetection::default(),
            accepts_method_not_found: false,
            snapshots: Snapshots::new(false),
            key: SnapshotKey::default(),
        }
    }

    /// Evaluates `toml` as the contents of `expect`. An empty string means that there is no
    /// `expect`.
    fn evaluate(&self, toml: &str, response: &Response) -> Evaluation {
        let expect = match toml {
            "" => Expect::default(),
            _ => load(toml, kind_of(response))
                .unwrap_or_else(|diagnostics| panic!("{toml}: {diagnostics:?}")),
        };
        let context = EvaluationContext {
            scope: &self.scope,
            secrets: &self.secrets,
            verdict: self.verdict,
            accepts_method_not_found: self.accepts_method_not_found,
            expects_failure: false,
            step: &Node::from_toml("").span,
            snapshots: &self.snapshots,
            snapshot_key: &|| {
                let context = SnapshotContext {
                    secrets: self.secrets.child(),
                    tmp: "/p/t1".into(),
                    root: "/p".into(),
                    ports: vec![4123],
                };
                (self.key.clone(), context)
            },
        };
        evaluate(&expect, response, &context)
    }

    /// Returns the message of each unmet expectation on its own line, or nothing if the step
    /// passes.
    fn failures(&self, toml: &str, response: &Response) -> String {
        let evaluation = self.evaluate(toml, response);
        assert_eq!(evaluation.errors, [], "{toml}");
        let messages: Vec<_> = evaluation
            .unmet
            .into_iter()
            .map(|diagnostic| diagnostic.message)
            .collect();
        messages.join("\n")
    }
}

fn failures(toml: &str, response: &Response) -> String {
    Fixture::new().failures(toml, response)
}

fn only_unmet(toml: &str, response: &Response) -> Diagnostic {
    let [diagnostic] = Fixture::new()
        .evaluate(toml, response)
        .unmet
        .try_into()
        .expect("exactly one diagnostic");
    diagnostic
}

//! One call, and all that came of it.

use std::time::Duration;

use serde_json::Value;

use super::{error::CallError, traffic::TrafficLine};
use crate::protocol::{
    Reply, Revision, is_task_handle,
    rules::{Violation, quote},
};

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// An object, or null for none.
    pub params: Value,
    pub timeout: Duration,
    pub answers: Answers,
    /// Ask for logs, and collect notifications.
    pub listen: bool,
    pub overlap: Overlap,
    /// Whether the call only reads, so that it is safe to send it again.
    pub is_repeatable: bool,
}

/// Whether a call may be in flight together with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Never,
    /// Until the server turns out to take one request at a time.
    Allowed,
    Required,
}

impl Call {
    /// One that has no answers, and does not listen.
    pub fn plain(method: &str, params: Value, timeout: Duration) -> Self {
        Self {
            method: method.to_owned(),
            params,
            timeout,
            answers: Answers::default(),
            listen: false,
            overlap: Overlap::Allowed,
            is_repeatable: false,
        }
    }

    pub fn tool(name: &str, arguments: &Value, timeout: Duration) -> Self {
        Self::plain(
            "tools/call",
            serde_json::json!({ "name": name, "arguments": arguments }),
            timeout,
        )
    }
}

/// What to say if the server asks back.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// The whole result: `{action, content}`.
    pub elicitation: Option<Value>,
    pub sampling: Option<String>,
}

pub type CallResult = Result<Reply, CallError>;

#[derive(Clone, Debug)]
pub struct Exchange {
    pub outcome: Result<Reply, CallError>,
    /// Each is `{method, params}`.
    pub notifications: Vec<Value>,
    /// Only those that belong to this call.
    pub violations: Vec<Violation>,
    pub transcript: Vec<TrafficLine>,
    /// What the server wrote meanwhile or, if it gave no answer, the whole tail.
    pub stderr: String,
    /// How long the server took. The runner's own work between requests is not counted.
    pub duration: Duration,
    /// The methods with which the server asked back.
    pub asked: Vec<&'static str>,
}

impl Exchange {
    /// Turns a task handle into a fault, for a caller that needs the result itself.
    pub fn reject_task_handle(&mut self, revision: Revision) {
        if let Ok(Reply::Result(result)) = &self.outcome
            && is_task_handle(result, revision)
        {
            self.outcome = Err(CallError::TaskHandle(quote(&result.to_string())));
        }
    }
}

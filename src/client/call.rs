//! These types describe a call to a server and its result.

use std::time::Duration;

use serde_json::Value;

use super::{error::CallError, traffic::TrafficLine};
use crate::protocol::{
    Reply, Revision, is_task_handle,
    rules::{Violation, quote},
};

/// A call to make. It may take several requests, such as one for each page of a list.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// The params as an object, or null if there are none.
    pub params: Value,
    pub timeout: Duration,
    pub answers: Answers,
    /// Whether to request log messages and collect notifications.
    pub listen: bool,
    pub overlap: Overlap,
    /// Whether the call only reads, so that it is safe to send it again.
    pub is_repeatable: bool,
}

/// Whether a call may be in flight together with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Never,
    /// The call may overlap, unless the server has been found to handle one request at a time.
    Allowed,
    Required,
}

impl Call {
    /// Creates a call that has no answers and collects no notifications.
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

/// The answers to send if the server requests input.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// The whole result of an elicitation, as `{action, content}`.
    pub elicitation: Option<Value>,
    pub sampling: Option<String>,
}

/// The server's reply, or the reason why there is none.
pub type CallResult = Result<Reply, CallError>;

/// The result of a call, with everything that was observed while it ran.
#[derive(Clone, Debug)]
pub struct CallReport {
    pub outcome: Result<Reply, CallError>,
    /// The collected notifications, each as `{method, params}`.
    pub notifications: Vec<Value>,
    /// The violations that belong to this call.
    pub violations: Vec<Violation>,
    pub transcript: Vec<TrafficLine>,
    /// The server's stderr during the call, or the whole tail if it did not reply.
    pub stderr: String,
    /// The time that the server took, excluding the runner's own work between requests.
    pub duration: Duration,
    /// The methods with which the server requested input.
    pub asked: Vec<&'static str>,
}

impl CallReport {
    /// Turns a task handle into an error, for a caller that needs the result itself.
    pub fn reject_task_handle(&mut self, revision: Revision) {
        if let Ok(Reply::Result(result)) = &self.outcome
            && is_task_handle(result, revision)
        {
            self.outcome = Err(CallError::TaskHandle(quote(&result.to_string())));
        }
    }
}

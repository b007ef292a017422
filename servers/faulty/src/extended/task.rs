//! This module defines a task's states. Polls move a task on, so that no test depends on timing.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::{questions, subscriptions};
use crate::call::{Call, notification};
use crate::faults::Fault;
use crate::server::Server;
use crate::session::Session;
use crate::tools::{failure, structured, text};

/// An outcome is a tool's result, or the `error` member of a reply.
pub type Outcome = Result<Value, Value>;

pub struct Task {
    pub id: String,
    pub tool: String,
    pub arguments: Value,
    pub faults: Vec<Fault>,
    /// The session that owns the task under 2025-11-25. A task of the extension has none.
    pub session: Option<Arc<Session>>,
    pub interval_ms: u64,
    pub questions: Vec<Value>,
    pub answers: Vec<Value>,
    /// The outcome, once the status is terminal.
    pub outcome: Option<Outcome>,
    server: &'static Server,
    status: &'static str,
    polls_left: u64,
    created: SystemTime,
    updated: SystemTime,
}

impl Task {
    pub fn new(call: &Call, id: String, questions: Vec<Value>) -> Self {
        let now = SystemTime::now();
        Self {
            id,
            tool: call.tool().unwrap_or_default().to_owned(),
            arguments: call.params["arguments"].clone(),
            faults: call.faults.clone(),
            session: (!call.is_new()).then(|| Arc::clone(&call.session)),
            interval_ms: call.number_arg("interval", 10),
            questions,
            answers: Vec::new(),
            outcome: None,
            server: call.server,
            status: "working",
            polls_left: call.number_arg("polls", 2),
            created: now,
            updated: now,
        }
    }

    /// Moves a working task on by one poll.
    pub fn advance(&mut self) {
        if self.status != "working" {
            return;
        }
        if self.polls_left > 0 {
            self.polls_left -= 1;
        } else if self.faults.contains(&Fault::UnknownStatus) {
            self.set_status("paused");
        } else if self.answers.len() < self.questions.len() {
            self.set_status("input_required");
        } else if self.arguments["end"] == "cancelled" {
            self.cancel("the server cancelled the task");
        } else if self.arguments["end"] != "never" {
            self.finish(planned_outcome(&self.arguments, &self.answers));
        }
    }

    /// Returns the question that the task is waiting on.
    pub fn open_question(&self) -> Option<&Value> {
        let next = self.questions.get(self.answers.len());
        next.filter(|_| self.status == "input_required")
    }

    pub fn answer(&mut self, answer: Value) {
        self.answers.push(answer);
        self.set_status("working");
    }

    pub fn finish(&mut self, outcome: Outcome) {
        // A tool error fails a task under 2025-11-25, but completes one in the extension.
        let has_failed = match &outcome {
            Ok(_) if self.faults.contains(&Fault::WrongStatus) => true,
            Ok(result) => result["isError"] == true && self.session.is_some(),
            Err(_) => true,
        };
        self.outcome = Some(outcome);
        self.set_status(if has_failed { "failed" } else { "completed" });
    }

    pub fn cancel(&mut self, message: &str) {
        self.outcome = Some(Err(json!({ "code": -32603, "message": message })));
        self.set_status("cancelled");
    }

    fn set_status(&mut self, status: &'static str) {
        self.status = status;
        self.updated = SystemTime::now();
        self.log();
        match &self.session {
            Some(session) => {
                let message = notification("notifications/tasks/status", self.to_json());
                session.notify(self.server, &message);
            }
            None => {
                let message = notification("notifications/tasks", self.to_json());
                subscriptions::publish(self.server, &message);
            }
        }
    }

    pub fn log(&self) {
        let details = || json!({ "task": self.id, "status": self.status });
        self.server.log("task", details);
    }

    pub fn to_json(&self) -> Value {
        let timestamp = |time| humantime::format_rfc3339_millis(time).to_string();
        let (ttl, interval) = match self.session {
            Some(_) => ("ttl", "pollInterval"),
            None => ("ttlMs", "pollIntervalMs"),
        };
        let mut task = json!({
            "taskId": self.id,
            "status": self.status,
            "createdAt": timestamp(self.created),
            "lastUpdatedAt": timestamp(self.updated),
            ttl: null,
            interval: self.interval_ms,
        });
        if let Some(Err(error)) = &self.outcome {
            task["statusMessage"] = error["message"].clone();
        }
        if self.session.is_some() {
            return task;
        }
        if let Some(question) = self.open_question() {
            task["inputRequests"] = json!({ questions::key(self.answers.len()): question });
        }
        match &self.outcome {
            Some(Ok(result)) => {
                task["result"] = result.clone();
                task["result"]["resultType"] = "complete".into();
            }
            Some(Err(error)) if self.status == "failed" => task["error"] = error.clone(),
            _ => {}
        }
        task
    }
}

/// Returns the outcome that the tool's arguments ask for.
pub fn planned_outcome(arguments: &Value, answers: &[Value]) -> Outcome {
    let text_or = |default| arguments["text"].as_str().unwrap_or(default);
    match arguments["end"].as_str() {
        Some("failed" | "cancelled") => {
            Err(json!({ "code": -32603, "message": text_or("the task failed") }))
        }
        Some("tool-error") => Ok(failure(text_or("it went wrong"))),
        _ if answers.is_empty() => Ok(text(text_or("done"))),
        _ => Ok(structured(json!({ "answers": answers }))),
    }
}

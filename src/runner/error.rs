//! Why a step, a hook or a start did not succeed.

use std::sync::Arc;

use crate::{
    client::CallError,
    config::Server,
    events::Explanation,
    syntax::document::{Diagnostic, Span},
};

#[derive(Clone, Debug)]
pub struct CaseError {
    pub kind: CaseErrorKind,
    pub explanation: Box<Explanation>,
    /// The server that gave no answer, if that is what happened.
    pub server: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CaseErrorKind {
    /// An answer came, and is not as expected.
    Unmet,
    /// An answer came, and breaks a rule. Waiting for a better one must not hide that.
    BrokeRule,
    /// There is nothing to judge.
    Error,
    /// The server cannot be used any more.
    Lost(ServerLoss),
    /// An agent had a trouble that `skip-on` covers.
    Excused,
    /// `--bail` or an interrupt came first.
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ServerLoss {
    Crash,
    Timeout,
    /// It stopped answering while several calls were in flight.
    Stall,
    /// It was gone before the request left.
    Earlier,
}

impl CaseError {
    pub fn new(kind: CaseErrorKind, diagnostics: Vec<Diagnostic>) -> Self {
        let explanation = Box::new(Explanation {
            diagnostics,
            ..Explanation::default()
        });
        Self {
            kind,
            explanation,
            server: None,
        }
    }

    pub fn stopped() -> Self {
        Self::new(
            CaseErrorKind::Stopped,
            vec![Diagnostic::new("the run was stopped")],
        )
    }

    pub fn of_fault(fault: &CallError, server: &Server, span: &Span) -> Self {
        let kind = match fault {
            CallError::Crashed(_) => CaseErrorKind::Lost(ServerLoss::Crash),
            CallError::TimedOut(_) => CaseErrorKind::Lost(ServerLoss::Timeout),
            CallError::Stalled(_) => CaseErrorKind::Lost(ServerLoss::Stall),
            CallError::NotSent(_) => CaseErrorKind::Lost(ServerLoss::Earlier),
            CallError::Malformed(_)
            | CallError::Http(_)
            | CallError::Rejected(_)
            | CallError::Unanswered(_)
            | CallError::Late(_)
            | CallError::TaskHandle(_) => CaseErrorKind::Error,
        };
        Self {
            server: Some(Arc::clone(&server.name)),
            ..Self::new(kind, vec![Diagnostic::at(span, fault.to_string())])
        }
    }

    /// Adds a fact, unless it is blank.
    pub fn with(mut self, label: &'static str, fact: impl Into<String>) -> Self {
        let fact = fact.into();
        if !fact.trim().is_empty() {
            self.explanation.facts.push((label, fact));
        }
        self
    }

    /// Says what it was that went wrong, which makes it an error of whatever depended on that.
    pub fn during(mut self, what: &str) -> Self {
        if matches!(self.kind, CaseErrorKind::Unmet | CaseErrorKind::BrokeRule) {
            self.kind = CaseErrorKind::Error;
        }
        if let Some(first) = self.explanation.diagnostics.first_mut() {
            first.message = format!("{what}: {}", first.message);
        }
        self
    }

    /// Marks it as the one cause of many cases, all of them under `owner`.
    pub fn shared_by(mut self, owner: &str) -> Self {
        if self.kind != CaseErrorKind::Stopped {
            self.kind = CaseErrorKind::Error;
        }
        let cause = format!("{} ({owner})", self.headline());
        self.explanation.shared_cause.get_or_insert(cause);
        self
    }

    pub fn headline(&self) -> &str {
        self.explanation
            .diagnostics
            .first()
            .map_or("", |first| &first.message)
    }

    /// The end of the server's stderr, on lines of its own.
    pub fn stderr_lines(&self) -> String {
        let stderr = self
            .explanation
            .facts
            .iter()
            .filter(|(label, _)| *label == "stderr");
        stderr
            .map(|(_, tail)| format!("\nstderr:\n{tail}"))
            .collect()
    }

    pub fn loss(&self) -> Option<ServerLoss> {
        match self.kind {
            CaseErrorKind::Lost(loss) => Some(loss),
            _ => None,
        }
    }

    /// Joins what an after-hook came to onto what came before it.
    pub fn join(earlier: Result<(), Self>, later: Result<(), Self>) -> Result<(), Self> {
        match (earlier, later) {
            (Ok(()), outcome) | (outcome, Ok(())) => outcome,
            (Err(stopped), Err(other)) | (Err(other), Err(stopped))
                if stopped.kind == CaseErrorKind::Stopped =>
            {
                Err(other)
            }
            (Err(mut earlier), Err(later)) => {
                if earlier.loss().is_none() {
                    (earlier.kind, earlier.server) = (later.kind, later.server);
                }
                let (all, more) = (&mut earlier.explanation, *later.explanation);
                all.diagnostics.extend(more.diagnostics);
                all.facts.extend(more.facts);
                all.shared_cause = None;
                Err(earlier)
            }
        }
    }
}

impl From<Diagnostic> for CaseError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(CaseErrorKind::Error, vec![diagnostic])
    }
}

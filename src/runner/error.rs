//! Why a step, a hook or a start did not succeed.

use std::sync::Arc;

use crate::{
    client::Fault,
    config::Server,
    events::Explanation,
    syntax::document::{Problem, Span},
};

#[derive(Clone, Debug)]
pub struct Setback {
    pub kind: Kind,
    pub explanation: Box<Explanation>,
    /// The server that gave no answer, if that is what happened.
    pub server: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// An answer came, and is not as expected.
    Unmet,
    /// An answer came, and breaks a rule. Waiting for a better one must not hide that.
    BrokeRule,
    /// There is nothing to judge.
    Error,
    /// The server cannot be used any more.
    Lost(Loss),
    /// An agent had a trouble that `skip-on` covers.
    Excused,
    /// `--bail` or an interrupt came first.
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Crash,
    Timeout,
    /// It stopped answering while several calls were in flight.
    Stall,
    /// It was gone before the request left.
    Earlier,
}

impl Setback {
    pub fn new(kind: Kind, problems: Vec<Problem>) -> Self {
        let explanation = Box::new(Explanation {
            problems,
            ..Explanation::default()
        });
        Self {
            kind,
            explanation,
            server: None,
        }
    }

    pub fn stopped() -> Self {
        Self::new(Kind::Stopped, vec![Problem::new("the run was stopped")])
    }

    pub fn of_fault(fault: &Fault, server: &Server, span: &Span) -> Self {
        let kind = match fault {
            Fault::Crashed(_) => Kind::Lost(Loss::Crash),
            Fault::TimedOut(_) => Kind::Lost(Loss::Timeout),
            Fault::Stalled(_) => Kind::Lost(Loss::Stall),
            Fault::NotSent(_) => Kind::Lost(Loss::Earlier),
            Fault::Malformed(_)
            | Fault::Http(_)
            | Fault::Rejected(_)
            | Fault::Unanswered(_)
            | Fault::Late(_)
            | Fault::TaskHandle(_) => Kind::Error,
        };
        Self {
            server: Some(Arc::clone(&server.name)),
            ..Self::new(kind, vec![Problem::at(span, fault.to_string())])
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
        if matches!(self.kind, Kind::Unmet | Kind::BrokeRule) {
            self.kind = Kind::Error;
        }
        if let Some(first) = self.explanation.problems.first_mut() {
            first.message = format!("{what}: {}", first.message);
        }
        self
    }

    /// Marks it as the one cause of many cases, all of them under `owner`.
    pub fn shared_by(mut self, owner: &str) -> Self {
        if self.kind != Kind::Stopped {
            self.kind = Kind::Error;
        }
        let cause = format!("{} ({owner})", self.headline());
        self.explanation.shared_cause.get_or_insert(cause);
        self
    }

    pub fn headline(&self) -> &str {
        self.explanation
            .problems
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

    pub fn loss(&self) -> Option<Loss> {
        match self.kind {
            Kind::Lost(loss) => Some(loss),
            _ => None,
        }
    }

    /// Joins what an after-hook came to onto what came before it.
    pub fn join(earlier: Result<(), Self>, later: Result<(), Self>) -> Result<(), Self> {
        match (earlier, later) {
            (Ok(()), outcome) | (outcome, Ok(())) => outcome,
            (Err(stopped), Err(other)) | (Err(other), Err(stopped))
                if stopped.kind == Kind::Stopped =>
            {
                Err(other)
            }
            (Err(mut earlier), Err(later)) => {
                if earlier.loss().is_none() {
                    (earlier.kind, earlier.server) = (later.kind, later.server);
                }
                let (all, more) = (&mut earlier.explanation, *later.explanation);
                all.problems.extend(more.problems);
                all.facts.extend(more.facts);
                all.shared_cause = None;
                Err(earlier)
            }
        }
    }
}

impl From<Problem> for Setback {
    fn from(problem: Problem) -> Self {
        Self::new(Kind::Error, vec![problem])
    }
}

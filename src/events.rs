//! What a run tells the reporters. Secrets are already masked here; nothing is cut or escaped yet.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use crate::{
    protocol::rules::{Level, Rule, Violation},
    syntax::document::Diagnostic,
};

#[derive(Debug)]
pub enum Event {
    /// Comes before any result. The counts are of what is planned.
    Started {
        cases: usize,
        cells: usize,
        profiles: Vec<Arc<str>>,
    },
    /// A line of cargo's own progress or diagnostics.
    Cargo(String),
    /// A line of a server's traffic, sent only under `--verbose`.
    Wire {
        server: String,
        line: String,
    },
    Finished(Box<CaseResult>),
    /// A rule broken by a server as a whole. The same one may come from several cells.
    Finding(Finding),
    /// A server broke a rule, of this level, while it served a suite.
    SuiteFinding {
        profile: Arc<str>,
        suite: Arc<str>,
        level: Level,
    },
    /// How many of the selected cases a profile does not run.
    LeftOut {
        profile: Arc<str>,
        cases: usize,
    },
    /// What a server offered, and what cases called. Those of one profile and server add up.
    Coverage(Coverage),
    /// Something that counts as a warning and belongs to no case or rule.
    Warning(Diagnostic),
    /// Why the command found nothing to do of what it was asked.
    Unmatched(String),
    /// A line for the user's information, under a status word such as `Removed`.
    Note {
        word: &'static str,
        text: String,
    },
}

#[derive(Clone, Debug)]
pub struct CaseResult {
    /// The place in plan order.
    pub index: usize,
    pub profile: Arc<str>,
    pub suite: Arc<str>,
    pub name: String,
    /// Absent for a case that needs no server.
    pub server: Option<Arc<str>>,
    /// The first tool that the case calls.
    pub tool: Option<String>,
    pub file: Arc<str>,
    pub line: usize,
    pub outcome: Outcome,
    pub duration: Duration,
    /// More than one with a pass means flaky.
    pub attempts: usize,
    /// In characters, of the text of the last answer.
    pub response_length: usize,
    pub warnings: Vec<String>,
}

impl CaseResult {
    pub fn id(&self) -> String {
        format!("{}::{}::{}", self.profile, self.suite, self.name)
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Pass,
    /// An expectation is unmet, or the answer broke a rule.
    Fail(Arc<Explanation>),
    /// The case could not be judged: a crash, a timeout, a failed hook or build.
    Error(Arc<Explanation>),
    Skip(Skip),
}

#[derive(Clone, Debug)]
pub struct Skip {
    pub reason: String,
    pub cause: SkipCause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SkipCause {
    /// `skip`, `xfail`, or an agent that was not asked for.
    Asked,
    MissingEnv,
    MissingTool(String),
    /// The same, where no profile of the run is known to list the tool.
    UnverifiedTool(String),
    /// `--bail` or an interrupt came first.
    NotRun,
}

/// Everything needed to understand a failure without running it again.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// Never empty. The first is the headline.
    pub diagnostics: Vec<Diagnostic>,
    /// Labelled context, such as `request`, `response`, `stderr` and `note`. May span lines.
    pub facts: Vec<(&'static str, String)>,
    /// A command that is ready to paste.
    pub rerun: Option<String>,
    /// The case's traffic, a line a message.
    pub transcript: Vec<String>,
    /// Set when many cases share one cause, such as a failed build or start. The console explains
    /// each shared cause once.
    pub shared_cause: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub profile: Arc<str>,
    pub server: Arc<str>,
    pub rule: Rule,
    pub level: Level,
    pub subject: Option<String>,
    pub message: String,
    /// A `[[case]]` that shows the fault again.
    pub case: Option<String>,
}

impl Finding {
    pub fn new(profile: Arc<str>, server: Arc<str>, violation: Violation) -> Self {
        let Violation {
            rule,
            level,
            subject,
            message,
        } = violation;
        Self {
            profile,
            server,
            rule,
            level,
            subject,
            message,
            case: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Coverage {
    pub profile: Arc<str>,
    pub server: Arc<str>,
    pub offered: BTreeSet<String>,
    pub called: BTreeSet<String>,
}

//! How much of a long value the reports keep. Every cut says so.

use crate::{events::Explanation, syntax::document::Diagnostic, util::text::abbreviate};

/// In characters: a message, a request, a response.
pub const VALUE: usize = 2_000;
/// In characters: what is read line by line, such as a diff or stderr.
const PASSAGE: usize = 16_000;

pub fn value(text: &str) -> String {
    abbreviate(text, VALUE).into_owned()
}

fn passage(text: &str) -> String {
    abbreviate(text, PASSAGE).into_owned()
}

/// A process's last words are the ones that explain its end.
fn tail(text: &str) -> String {
    match text.char_indices().nth_back(PASSAGE - 1) {
        Some((start @ 1.., _)) => {
            format!("(cut; {} bytes in all) …{}", text.len(), &text[start..])
        }
        _ => text.to_owned(),
    }
}

/// Line by line, because a message may end in a server's stderr.
pub fn message(text: &str) -> String {
    let lines: Vec<String> = text.lines().map(value).collect();
    passage(&lines.join("\n"))
}

pub fn diagnostic(diagnostic: &Diagnostic) -> Diagnostic {
    Diagnostic {
        excerpt: diagnostic.excerpt.clone(),
        message: message(&diagnostic.message),
        help: diagnostic.help.as_deref().map(passage),
        diff: diagnostic.diff.as_deref().map(passage),
        rule: diagnostic.rule,
    }
}

/// Leaves out the transcript, which has a file of its own, and never cuts the command.
pub fn explanation(explanation: &Explanation) -> Explanation {
    let fact = |(label, text): &(&'static str, String)| match *label {
        "stderr" => (*label, tail(text)),
        "request" | "response" => (*label, value(text)),
        _ => (*label, passage(text)),
    };
    Explanation {
        diagnostics: explanation.diagnostics.iter().map(diagnostic).collect(),
        facts: explanation.facts.iter().map(fact).collect(),
        rerun: explanation.rerun.clone(),
        transcript: Vec::new(),
        shared_cause: explanation.shared_cause.clone(),
    }
}

/// The bytes that a report may still spend on text that it can do without.
pub struct SizeBudget(pub usize);

impl SizeBudget {
    /// Once a text has not fitted, no later one is even made.
    pub fn spend(&mut self, text: impl FnOnce() -> String) -> Option<String> {
        let text = (self.0 > 0).then(text)?;
        let left = self.0.checked_sub(text.len());
        self.0 = left.unwrap_or(0);
        left.map(|_| text)
    }
}

//! Defines the record of a rule violation.

use super::{Level, Rule};

/// One occurrence of a broken rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Violation {
    pub rule: Rule,
    pub level: Level,
    /// The tool or method concerned, if there is one.
    pub subject: Option<String>,
    /// A description of what happened. The rule's [`advice`](Rule::advice) says how to fix it.
    pub message: String,
}

impl Violation {
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            level: rule.level(),
            subject: None,
            message: message.into(),
        }
    }

    pub fn about(mut self, subject: impl Into<String>) -> Self {
        self.subject = Some(subject.into());
        self
    }
}

/// The maximum length of quoted text, in bytes. It only bounds memory, and is high because reports
/// truncate values themselves after masking secrets.
const QUOTE_LIMIT: usize = 8 << 10;

/// Truncates a server's text for use in a message.
pub fn quote(text: &str) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(QUOTE_LIMIT));
    match rest.len() {
        0 => kept.to_owned(),
        more => format!("{kept}… ({more} more bytes)"),
    }
}

//! One sighting of a broken rule.

use super::{Level, Rule};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Violation {
    pub rule: Rule,
    pub level: Level,
    /// The tool or method concerned, if there is one.
    pub subject: Option<String>,
    /// What was seen. The fix is the rule's [`advice`](Rule::advice).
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

/// Reports cut long values after masking secrets. This cut only bounds memory, and so comes late.
const QUOTE_LIMIT: usize = 8 << 10;

/// A server's text, for use in a message.
pub fn quote(text: &str) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(QUOTE_LIMIT));
    match rest.len() {
        0 => kept.to_owned(),
        more => format!("{kept}… ({more} more bytes)"),
    }
}

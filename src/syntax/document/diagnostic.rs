//! Something that is wrong, with the line that it concerns: a mistake in a file, or an unmet
//! expectation.

use super::{Excerpt, Span};
use crate::protocol::rules::Rule;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub excerpt: Option<Box<Excerpt>>,
    pub message: String,
    pub help: Option<String>,
    /// A unified diff from what was expected to what came.
    pub diff: Option<String>,
    pub rule: Option<Rule>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    pub fn at(span: &Span, message: impl Into<String>) -> Self {
        Self {
            excerpt: Some(Box::new(span.excerpt())),
            ..Self::new(message)
        }
    }

    /// A syntax error.
    pub fn unparsed(span: &Span, message: impl Into<String>) -> Self {
        let excerpt = Excerpt {
            is_unparsed: true,
            ..span.excerpt()
        };
        Self {
            excerpt: Some(Box::new(excerpt)),
            ..Self::new(message)
        }
    }

    /// Makes it a warning of this rule, which `allow` can silence.
    pub fn of_rule(self, rule: Rule) -> Self {
        Self {
            message: format!("{rule}: {}", self.message),
            rule: Some(rule),
            ..self
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }
}

/// Collects mistakes, so that the user sees all of them in one go.
#[derive(Debug, Default)]
pub struct Diagnostics {
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl Diagnostics {
    pub fn add(&mut self, diagnostic: Diagnostic) {
        self.errors.push(diagnostic);
    }

    pub fn warn(&mut self, diagnostic: Diagnostic) {
        if self.warnings.last() != Some(&diagnostic) {
            self.warnings.push(diagnostic);
        }
    }

    /// Records a mistake, and gives the `None` that the reader returns in place of a value.
    pub fn reject<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.add(diagnostic);
        None
    }

    /// The value of `result`, or `None` with its mistake recorded.
    pub fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.add(diagnostic)).ok()
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }

    /// In file order, and once each: a file that several profiles use is checked several times.
    pub fn into_errors(mut self) -> Vec<Diagnostic> {
        self.errors.sort();
        self.errors.dedup();
        self.errors
    }
}

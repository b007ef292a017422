//! This module defines diagnostics, such as errors in a file and failed expectations.

use super::{Excerpt, Span};
use crate::protocol::rules::Rule;

/// An error or warning, with the source line that it refers to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub excerpt: Option<Box<Excerpt>>,
    pub message: String,
    pub help: Option<String>,
    /// A unified diff from the expected value to the actual one.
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

    /// Creates a diagnostic for a syntax error.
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

    /// Marks the diagnostic as a warning of `rule`, which `allow` can silence.
    pub fn with_rule(self, rule: Rule) -> Self {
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

/// A collection of errors and warnings, which lets the user see all of them at once.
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

    /// Records an error and returns `None`, for a reader to return in place of a value.
    pub fn reject<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.add(diagnostic);
        None
    }

    /// Returns the value of `result`, or records its error and returns `None`.
    pub fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.add(diagnostic)).ok()
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }

    /// Returns the errors in file order. Duplicates are removed, because a file is checked once for
    /// each profile that uses it.
    pub fn into_errors(mut self) -> Vec<Diagnostic> {
        self.errors.sort();
        self.errors.dedup();
        self.errors
    }
}

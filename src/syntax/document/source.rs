//! This module defines source files and locations in them.

use std::{fmt, ops::Range, sync::Arc};

/// The text of a file.
pub struct Source {
    /// The path as it appears in messages.
    pub name: Arc<str>,
    pub text: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// Creates a source without any byte-order mark and with CRLF converted to LF, so that
    /// multi-line strings are the same on every platform.
    pub fn new(name: &str, text: &str) -> Arc<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Arc::new(Self {
            name: name.into(),
            text,
            line_starts,
        })
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        Span {
            source: Arc::clone(self),
            start: range.start as u32,
            end: range.end as u32,
        }
    }
}

/// A byte range in a file. Files are small enough for 32-bit offsets.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    pub fn file(&self) -> &Arc<str> {
        &self.source.name
    }

    pub fn line(&self) -> usize {
        self.source
            .line_starts
            .partition_point(|&start| start <= self.start as usize)
    }

    pub fn excerpt(&self) -> Excerpt {
        let line = self.line();
        let line_start = self.source.line_starts[line - 1];
        let text = self.source.text[line_start..]
            .lines()
            .next()
            .unwrap_or_default();
        let within =
            |offset: u32| text.floor_char_boundary((offset as usize).saturating_sub(line_start));
        Excerpt {
            file: Arc::clone(self.file()),
            line,
            marked: (within(self.start), within(self.end.max(self.start))),
            text: text.to_owned(),
            is_unparsed: false,
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A copy of one line of a file, in which secrets can be masked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Excerpt {
    pub file: Arc<str>,
    /// The line number, starting at 1.
    pub line: usize,
    /// The start and end of the highlighted part, as byte offsets into `text`.
    pub marked: (usize, usize),
    pub text: String,
    /// This is true if the file has a syntax error, so that its secrets are unknown.
    pub is_unparsed: bool,
}

/// A value with its source span.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

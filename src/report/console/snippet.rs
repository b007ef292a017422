//! This module adapts a source excerpt for rendering by miette.

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use crate::{
    report::escape::{one_line, printable},
    syntax::document::Excerpt,
};

/// The number of characters shown on each side of the column. A JSON file may be one very long
/// line.
const CONTEXT_CHARS: usize = 160;

/// One source line, escaped and truncated, with a span to underline.
#[derive(Debug)]
pub struct Snippet {
    file: String,
    line: usize,
    column: usize,
    text: String,
    /// The span to underline, as byte offsets into `text`.
    marked: SourceSpan,
}

impl Snippet {
    pub fn new(excerpt: &Excerpt) -> Self {
        let (start, end) = excerpt.marked;
        let column = excerpt.text[..start].chars().count();
        let hidden = column.saturating_sub(CONTEXT_CHARS);
        let mut chars = excerpt.text.chars().skip(hidden);
        let before: String = chars.by_ref().take(column - hidden).collect();
        let after: String = chars.by_ref().take(CONTEXT_CHARS).collect();
        let opening = if hidden > 0 { "…" } else { "" };
        let closing = if chars.next().is_some() { "…" } else { "" };

        let before = format!("{opening}{}", printable(&before));
        // An empty span, such as that of a whole file, marks the word at its start.
        let length = match end - start {
            0 => after.find(char::is_whitespace).unwrap_or(after.len()),
            length => length.min(after.len()),
        };
        let length = printable(&after[..length]).len();
        let after = printable(&after);
        Self {
            file: one_line(&excerpt.file).into_owned(),
            line: excerpt.line.saturating_sub(1),
            column,
            text: format!("{before}{after}{closing}\n"),
            marked: (before.len(), length).into(),
        }
    }

    pub fn underline(&self) -> LabeledSpan {
        LabeledSpan::underline(self.marked)
    }
}

impl SourceCode for Snippet {
    fn read_span<'a>(
        &'a self,
        _span: &SourceSpan,
        _lines_before: usize,
        _lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        Ok(Box::new(MietteSpanContents::new_named(
            self.file.clone(),
            self.text.as_bytes(),
            (0, self.text.len()).into(),
            self.line,
            self.column,
            1,
        )))
    }
}

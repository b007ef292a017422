//! A line of a file, in the form that miette draws.

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use crate::{
    report::escape::{one_line, printable},
    syntax::document::Excerpt,
};

/// Characters shown on each side of the column: a JSON file may be one endless line.
const REACH: usize = 160;

#[derive(Debug)]
pub struct Snippet {
    file: String,
    line: usize,
    column: usize,
    text: String,
    /// In bytes of `text`.
    marked: SourceSpan,
}

impl Snippet {
    pub fn new(excerpt: &Excerpt) -> Self {
        let (start, end) = excerpt.marked;
        let column = excerpt.text[..start].chars().count();
        let hidden = column.saturating_sub(REACH);
        let mut chars = excerpt.text.chars().skip(hidden);
        let before: String = chars.by_ref().take(column - hidden).collect();
        let after: String = chars.by_ref().take(REACH).collect();
        let opening = if hidden > 0 { "…" } else { "" };
        let closing = if chars.next().is_some() { "…" } else { "" };

        let before = format!("{opening}{}", printable(&before));
        // A span without a length, such as that of a whole file, marks the word at its start.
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

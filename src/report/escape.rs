//! Keeps other people's text from acting on a terminal, an XML parser or a CI runner.
//!
//! Escapes are spelt as in JSON, so that a line of JSON still means the same afterwards.

use std::borrow::Cow;

use crate::util::text::is_unprintable;

/// Escapes control and bidirectional characters, but for line feeds and tabs.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_unprintable(c) && c != '\n' && c != '\t')
}

/// As [`printable`], for text that must stay on its line.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, is_unprintable)
}

/// As [`printable`], but keeps the sequences that set a colour, as cargo's diagnostics have them.
pub fn printable_in_color(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let mut kept = printable(pieces.next().unwrap_or_default()).into_owned();
    for piece in pieces {
        let is_parameter = |c: char| c.is_ascii_digit() || c == ';';
        let parameters = piece.strip_prefix('[');
        let is_color =
            parameters.is_some_and(|rest| rest.trim_start_matches(is_parameter).starts_with('m'));
        kept += if is_color { "\x1b" } else { "\\u001b" };
        kept += &printable(piece);
    }
    kept
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&needs_escape) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        match c {
            _ if !needs_escape(c) => escaped.push(c),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            _ => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    escaped.into()
}

/// GitHub's runner obeys `::name` after any white space at the start of a line, and `##[name]`
/// anywhere in one.
pub fn without_workflow_commands(text: &str) -> String {
    let mut harmless = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let name = line.trim_start().strip_prefix("::");
        if name.is_some_and(|name| name.starts_with(char::is_alphabetic)) {
            harmless.push_str(&line.replacen(':', "\\u003a", 1));
        } else {
            harmless.push_str(line);
        }
    }
    harmless.replace("##[", "##\\u005b")
}

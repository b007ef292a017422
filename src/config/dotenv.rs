//! This module reads `.env` files. Values are literal. No message quotes a line, because it may
//! contain a secret.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use crate::{
    protocol::rules::Rule,
    syntax::document::{Diagnostic, Diagnostics, Source},
};

/// Returns the nearest `.env` in `root` or its ancestors, without leaving the git repository.
pub fn find_dotenv(root: &Path) -> Option<PathBuf> {
    let top = root.ancestors().position(|dir| dir.join(".git").exists());
    let dirs = root.ancestors().take(top.map_or(usize::MAX, |top| top + 1));
    dirs.map(|dir| dir.join(".env")).find(|path| path.is_file())
}

/// Returns the variables in the `.env` file at `path`.
pub fn read_dotenv(path: &Path, diagnostics: &mut Diagnostics) -> Vec<(String, String)> {
    let source = diagnostics.keep(Source::read(path, &path.to_string_lossy()));
    source
        .map(|source| parse(&source, diagnostics))
        .unwrap_or_default()
}

fn parse(source: &Source, diagnostics: &mut Diagnostics) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    // Without this, CR line endings would make the whole file one value or one comment.
    let text = source.text.replace('\r', "\n");
    let mut rest = text.as_str();
    let (mut line, mut counted) = (1, 0);
    while !rest.trim().is_empty() {
        rest = rest.trim_start();
        let position = text.len() - rest.len();
        line += text[counted..position].matches('\n').count();
        counted = position;
        if rest.starts_with('#') {
            rest = first_line(rest).1;
        } else if let Some((name, value, after)) = parse_assignment(rest) {
            if let Some(what) = expandable_syntax(&rest[..rest.len() - after.len()], &value) {
                let message = format!(
                    "line {line} of {} contains {what}, which is not expanded",
                    source.name
                );
                diagnostics.warn(Diagnostic::new(message).with_rule(Rule::DotenvLiteral));
            }
            variables.push((name.to_owned(), value));
            rest = after;
        } else {
            let message = format!(
                "line {line} of {} is not NAME=VALUE, and is ignored",
                source.name
            );
            diagnostics.warn(Diagnostic::new(message));
            rest = first_line(rest).1;
        }
    }
    variables
}

/// Describes what most `.env` loaders would expand in this assignment. None of them expands text in
/// single quotes.
fn expandable_syntax(assignment: &str, value: &str) -> Option<&'static str> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{[A-Za-z_]|\$[A-Z_][A-Z0-9_]+(?-u:\b)").expect("a valid regex")
    });
    let (_, written) = assignment.split_once('=')?;
    let has_escape = || {
        [r"\n", r"\r", r"\t", r"\\"]
            .iter()
            .any(|escape| value.contains(escape))
    };
    match written.trim_start().chars().next()? {
        '\'' => None,
        _ if value.contains('$') && VARIABLE.is_match(value) => Some("a variable"),
        '"' if has_escape() => Some("an escape"),
        _ => None,
    }
}

fn first_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// Parses an assignment. Returns the name, the value and the remaining text.
fn parse_assignment(text: &str) -> Option<(&str, String, &str)> {
    let (target, written) = text.split_at(first_line(text).0.find('=')?);
    let name = match target.split_whitespace().collect::<Vec<_>>()[..] {
        [name] | ["export", name] => name,
        _ => return None,
    };
    let written = &written[1..];
    let (value, after) = match written.trim_start_matches([' ', '\t']) {
        inside if inside.starts_with(['"', '\'']) => parse_quoted(inside)?,
        _ => parse_unquoted(written),
    };
    let is_name = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    (is_name && !value.contains('\0')).then_some((name, value, after))
}

/// Parses an unquoted value. A `#` starts a comment only after whitespace, so that it can be part
/// of a password.
fn parse_unquoted(text: &str) -> (String, &str) {
    let (line, after) = first_line(text);
    let comment = [" #", "\t#"]
        .iter()
        .filter_map(|start| line.find(start))
        .min();
    (
        line[..comment.unwrap_or(line.len())].trim().to_owned(),
        after,
    )
}

/// Parses a quoted value, which may span lines. In double quotes, `\"` is a quote. Every other
/// backslash is literal.
fn parse_quoted(text: &str) -> Option<(String, &str)> {
    let (quote, inside) = text.split_at(1);
    let ends_value = |after: &str| {
        let trailer = first_line(after).0.trim_start();
        trailer.is_empty() || trailer.starts_with('#')
    };
    let (end, _) = inside.match_indices(quote).find(|(at, _)| {
        let is_escaped = quote == "\"" && inside[..*at].ends_with('\\');
        !is_escaped || first_line(&inside[at + 1..]).0.trim().is_empty()
    })?;
    let (value, after) = (&inside[..end], &inside[end + 1..]);
    let value = if quote == "\"" {
        value.replace("\\\"", "\"")
    } else {
        value.to_owned()
    };
    ends_value(after).then(|| (value, first_line(after).1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (Vec<(String, String)>, Vec<Diagnostic>) {
        let mut diagnostics = Diagnostics::default();
        let variables = parse(&Source::new(".env", text), &mut diagnostics);
        (variables, diagnostics.take_warnings())
    }

    #[test]
    fn keeps_values_literal() {
        for (line, value) in [
            ("A=pa$word", "pa$word"),
            ("export A = b c  # why", "b c"),
            ("A=b#c", "b#c"),
            ("# note\rA=b\r", "b"),
            ("A= # none", ""),
            (r#"A={"b": "c"}"#, r#"{"b": "c"}"#),
            (r#"A="b # \"c\" ${D}" # why"#, r#"b # "c" ${D}"#),
            (r#"A="C:\new\""#, r"C:\new\"),
            ("\u{feff}A='b\r\nc'\r\n", "b\nc"),
        ] {
            let expected = vec![("A".to_owned(), value.to_owned())];
            let (variables, warnings) = read(line);
            assert_eq!(variables, expected, "{line}");
            let is_expandable = line.contains("${D}") || line.contains(r"\new");
            assert_eq!(warnings.len(), usize::from(is_expandable), "{line}");
        }
    }

    #[test]
    fn an_invalid_line_does_not_affect_other_lines() {
        for broken in ["hunter2", "A B=hunter2", "A=\"hunter2", "=hunter2"] {
            let (variables, warnings) = read(&format!("# note\n\n{broken}\nB=\"c\"\n"));
            assert_eq!(variables, [("B".to_owned(), "c".to_owned())], "{broken}");
            let expected = Diagnostic::new("line 3 of .env is not NAME=VALUE, and is ignored");
            assert_eq!(warnings, [expected]);
        }
    }
}

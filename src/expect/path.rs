//! Evaluates JSONPath queries. The shape of a result depends only on the path, not on the data.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;
use serde_json_path::JsonPath;

use super::pattern;
use crate::{
    syntax::{
        document::{Diagnostic, Span},
        vars::{Scope, Text},
    },
    util::numbers::any_number,
};

/// The maximum depth of brackets. The parser backtracks, so its time grows exponentially with
/// depth.
const MAX_NESTING: usize = 8;

pub(super) const QUOTED: &str = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#;

/// Matches the leading segments that each select one name or index (RFC 9535, 2.3.5.1).
static SINGULAR_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"^\$(?:{})*", singular_segment())).expect("a valid regex")
});

pub(super) fn singular_segment() -> String {
    let blank = r"[ \t\r\n]*";
    format!(r"{blank}(?:\.[^.\[* \t\r\n]+|\[{blank}(?:-?[0-9]+|{QUOTED}){blank}\])")
}

/// A parsed JSONPath.
#[derive(Clone, Debug)]
pub struct JsonPathQuery {
    pub written: Box<str>,
    query: JsonPath,
    /// The singular prefix of the path, or `None` if the whole path is singular.
    prefix: Option<Box<JsonPath>>,
}

/// The result of looking up a value.
#[derive(Debug)]
pub enum PathMatch<'a> {
    Value(Cow<'a, Value>),
    /// A non-singular path matched nothing. This acts as an empty array for which `exists` is
    /// false.
    NoMatch,
    Missing,
}

impl<'a> From<Option<Cow<'a, Value>>> for PathMatch<'a> {
    fn from(value: Option<Cow<'a, Value>>) -> Self {
        value.map_or(Self::Missing, Self::Value)
    }
}

impl<'a> From<&'a Value> for PathMatch<'a> {
    fn from(value: &'a Value) -> Self {
        Self::Value(Cow::Borrowed(value))
    }
}

impl PathMatch<'_> {
    pub fn value(&self) -> Option<&Value> {
        static EMPTY: Value = Value::Array(Vec::new());
        match self {
            Self::Value(value) => Some(value),
            Self::NoMatch => Some(&EMPTY),
            Self::Missing => None,
        }
    }

    pub fn exists(&self) -> bool {
        matches!(self, Self::Value(_))
    }
}

impl JsonPathQuery {
    fn parse(source: &str, written: &str, span: &Span) -> Result<Self, Diagnostic> {
        let invalid = |reason: String| {
            Diagnostic::at(span, format!("invalid JSONPath `{written}`: {reason}"))
        };
        if nesting(source) > MAX_NESTING {
            return Err(invalid(format!(
                "brackets are nested past the limit of {MAX_NESTING} levels"
            )));
        }
        // The parser panics on input that ends with one of these.
        if [r"\u", r"\ud", r"\uD"]
            .iter()
            .any(|end| source.ends_with(end))
        {
            return Err(invalid("incomplete escape sequence at the end".to_owned()));
        }
        let parse = |source| {
            JsonPath::parse(source).map_err(|error| {
                invalid(error.to_string()).help("use brackets for a name that contains `-`, a space or other punctuation: `$['content-type']`")
            })
        };
        let query = parse(source)?;
        check_regexes(source).map_err(invalid)?;
        let prefix = SINGULAR_PREFIX
            .find(source)
            .map_or("$", |prefix| prefix.as_str());
        let prefix = (prefix != source).then(|| parse(prefix)).transpose()?;
        Ok(Self {
            written: written.into(),
            query,
            prefix: prefix.map(Box::new),
        })
    }

    pub fn is_singular(&self) -> bool {
        self.prefix.is_none()
    }

    pub fn find<'a>(&self, root: &'a Value) -> PathMatch<'a> {
        let Some(prefix) = &self.prefix else {
            return self.query.query(root).first().map(Cow::Borrowed).into();
        };
        // `$.rows[*]` must not treat `"rows": null` as an empty array.
        if !matches!(
            prefix.query(root).first(),
            Some(Value::Array(_) | Value::Object(_))
        ) {
            return PathMatch::Missing;
        }
        match self.query.query(root).all() {
            matches if matches.is_empty() => PathMatch::NoMatch,
            matches => PathMatch::Value(Cow::Owned(matches.into_iter().cloned().collect())),
        }
    }

    /// Returns the longest singular prefix of the path that exists in `root`, and its value.
    pub fn longest_existing_prefix<'a>(&self, root: &'a Value) -> Option<(&str, &'a Value)> {
        let prefix = SINGULAR_PREFIX.find(&self.written)?.as_str();
        let ends = prefix
            .match_indices(['.', '['])
            .map(|(at, _)| at)
            .chain([prefix.len()]);
        ends.rev().find_map(|end| {
            let value = JsonPath::parse(&prefix[..end]).ok()?.query(root).first()?;
            Some((&prefix[..end], value))
        })
    }

    /// Returns the value at the singular prefix of a non-singular path, and the rest of the path.
    pub fn search_start<'a>(&self, root: &'a Value) -> Option<(&'a Value, &str)> {
        let start = self.prefix.as_ref()?.query(root).first()?;
        Some((
            start,
            &self.written[SINGULAR_PREFIX.find(&self.written)?.end()..],
        ))
    }

    /// Fails if a filter could confuse a literal with a different number in `root`, because filters
    /// compare numbers as floats.
    pub fn check_precision(&self, root: &Value) -> Result<(), String> {
        static LONG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"{QUOTED}|(-?[0-9]{{16,}})")).expect("a valid regex")
        });
        if self.is_singular() {
            return Ok(());
        }
        for literal in LONG
            .captures_iter(&self.written)
            .filter_map(|token| token.get(1))
        {
            let (literal, float) = (literal.as_str(), literal.as_str().parse().ok());
            if any_number(root, &mut |number| {
                number.as_f64() == float && number.to_string() != literal
            }) {
                return Err(format!(
                    "a filter compares numbers as floats, and cannot tell {literal} from another number in the response"
                ));
            }
        }
        Ok(())
    }

    /// Returns the JSON Pointer of each match.
    pub fn pointers(&self, root: &Value) -> Vec<String> {
        let matches = self.query.query_located(root);
        matches
            .locations()
            .map(|location| location.to_json_pointer())
            .collect()
    }
}

/// Rejects invalid regexes in `match` and `search`, which would otherwise silently match nothing.
fn check_regexes(source: &str) -> Result<(), String> {
    // No other function has a second argument.
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r",\s*({QUOTED})\s*\)|{QUOTED}")).expect("a valid regex")
    });
    static QUOTE_OR_ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\\.|""#).expect("a valid regex"));
    for literal in ARGUMENT
        .captures_iter(source)
        .filter_map(|token| token.get(1))
    {
        let inside = &source[literal.start() + 1..literal.end() - 1];
        let json = QUOTE_OR_ESCAPE.replace_all(inside, |token: &Captures| match &token[0] {
            r"\'" => "'".to_owned(),
            "\"" => "\\\"".to_owned(),
            other => other.to_owned(),
        });
        let regex: String =
            serde_json::from_str(&format!("\"{json}\"")).map_err(|error| error.to_string())?;
        if !regex.is_empty() {
            pattern::regex(&regex)?;
        }
    }
    Ok(())
}

fn nesting(source: &str) -> usize {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"{QUOTED}|[\[\]()]")).expect("a valid regex"));
    let depths = TOKEN.find_iter(source).scan(0_usize, |depth, token| {
        match token.as_str() {
            "[" | "(" => *depth += 1,
            "]" | ")" => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// A path from a suite, which is parsed at load time unless it contains variables.
#[derive(Debug)]
pub enum JsonPathTemplate {
    Ready(JsonPathQuery),
    Deferred(Text),
}

impl JsonPathTemplate {
    pub fn read(written: &str, span: &Span) -> Result<Self, Diagnostic> {
        let text = Text::parse(written, span)?;
        match text.as_literal() {
            Some(source) => JsonPathQuery::parse(source, source, span).map(Self::Ready),
            None => Ok(Self::Deferred(text)),
        }
    }

    pub fn fill(&self, scope: &Scope) -> Result<Cow<'_, JsonPathQuery>, Diagnostic> {
        match self {
            Self::Ready(path) => Ok(Cow::Borrowed(path)),
            Self::Deferred(text) => {
                JsonPathQuery::parse(&scope.pattern(text, quote)?, &scope.text(text)?, &text.span)
                    .map(Cow::Owned)
            }
        }
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        if let Self::Deferred(text) = self {
            visit(text);
        }
    }
}

/// Escapes a variable's value so that it cannot change the structure of a path. The escapes mean
/// the same in both kinds of quotes, and are invalid outside them.
fn quote(data: &str) -> String {
    if data.parse::<serde_json::Number>().is_ok() {
        return data.to_owned();
    }
    let escape = |c: char| match c {
        _ if c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() => c.to_string(),
        _ => format!(r"\u{:04X}", u32::from(c)),
    };
    data.chars().map(escape).collect()
}

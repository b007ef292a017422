//! This module finds the recorded exchange that answers a request.

use std::collections::HashSet;

use serde_json::Value;

use super::{credentials, store::Exchange};
use crate::{
    expect::{REDACTED, equal},
    protocol::rules::quote,
    secrets::{MASK, Secrets},
    util::text,
};

/// The number of characters by which requests are compared, to find the nearest.
const COMPARED_LENGTH: usize = 300;

/// Returns the exchange for `request`. `first_use` marks a position as used, and returns whether it
/// was unused.
///
/// The exchanges of `case` are used in order, and the last one is repeated. A server may have cached
/// a response while it was recorded, so that of another case will do, if all of those agree.
/// That includes a POST, which is also used for logins and queries, but no other write.
pub fn find<'a>(
    exchanges: &[&'a Exchange],
    request: &Value,
    case: Option<&str>,
    mut first_use: impl FnMut(usize) -> bool,
) -> Option<&'a Exchange> {
    let matching = |may_omit_masked| {
        let all = exchanges.iter().copied().enumerate();
        Vec::from_iter(
            all.filter(|(_, exchange)| matches(&exchange.request, request, may_omit_masked)),
        )
    };
    let candidates = Some(matching(false))
        .filter(|found| !found.is_empty())
        .unwrap_or_else(|| matching(true));
    let own = Vec::from_iter(
        candidates
            .iter()
            .filter(|(_, exchange)| exchange.case.as_deref() == case),
    );
    if let Some((_, exchange)) = own
        .iter()
        .find(|(position, _)| first_use(*position))
        .or(own.last())
    {
        return Some(exchange);
    }
    let may_be_cached = only_reads(request) || request["method"] == "POST";
    let (_, first) = candidates.first().filter(|_| may_be_cached)?;
    candidates
        .iter()
        .all(|(_, other)| other.response == first.response)
        .then_some(first)
}

pub fn only_reads(request: &Value) -> bool {
    matches!(request["method"].as_str(), Some("GET" | "HEAD" | "OPTIONS"))
}

/// Returns whether `actual` is what was recorded. A masked or redacted value matches any other, and
/// if `may_omit_masked`, a credential need not be sent.
fn matches(recorded: &Value, actual: &Value, may_omit_masked: bool) -> bool {
    match (recorded, actual) {
        (Value::String(text), _) if text == MASK || text == REDACTED => true,
        (Value::String(pattern), Value::String(text)) => matches_masked(pattern, text),
        (Value::Array(recorded), Value::Array(actual)) => {
            recorded.len() == actual.len()
                && recorded
                    .iter()
                    .zip(actual)
                    .all(|(a, b)| matches(a, b, may_omit_masked))
        }
        (Value::Object(recorded), Value::Object(actual)) => {
            actual.keys().all(|key| recorded.contains_key(key))
                && recorded.iter().all(|(key, value)| match actual.get(key) {
                    Some(sent) => matches(value, sent, may_omit_masked),
                    None => may_omit_masked && is_only_masked(value),
                })
        }
        _ => equal(recorded, actual),
    }
}

fn is_only_masked(value: &Value) -> bool {
    value == MASK
        || value
            .as_object()
            .is_some_and(|fields| !fields.is_empty() && fields.values().all(is_only_masked))
}

/// Returns whether `text` is `pattern`, with any text in place of each mask.
fn matches_masked(pattern: &str, text: &str) -> bool {
    let Some((start, masked)) = pattern.split_once(MASK) else {
        return pattern == text;
    };
    let (middle, end) = masked.rsplit_once(MASK).unwrap_or(("", masked));
    let inner = text
        .strip_prefix(start)
        .and_then(|rest| rest.strip_suffix(end));
    let skip_past = |rest: &'_ str, part: &str| rest.find(part).map(|at| at + part.len());
    let mut parts = middle.split(MASK);
    inner.is_some_and(|inner| {
        parts
            .try_fold(0, |at, part| Some(at + skip_past(&inner[at..], part)?))
            .is_some()
    })
}

/// Returns help for a request that [`find`] has no exchange for.
pub fn explain_miss(exchanges: &[&Exchange], request: &Value, secrets: &Secrets) -> String {
    const ADVICE: &str = "run the case with `--record`";
    if exchanges
        .iter()
        .any(|exchange| matches(&exchange.request, request, true))
    {
        return format!(
            "only other cases have recorded it, and it writes or their responses differ; {ADVICE}"
        );
    }
    let mut request = request.clone();
    credentials::mask(&mut request, secrets, &HashSet::new());
    let start = |value: &Value| text::abbreviate(&value.to_string(), COMPARED_LENGTH).into_owned();
    let (path, whole) = (start(&request["path"]), start(&request));
    let distance = |recorded: &&Value| {
        let has_other_method = recorded["method"] != request["method"];
        (
            text::distance(&start(&recorded["path"]), &path),
            has_other_method,
            text::distance(&start(recorded), &whole),
        )
    };
    match exchanges
        .iter()
        .map(|exchange| &exchange.request)
        .min_by_key(distance)
    {
        Some(nearest) => format!(
            "the request is {}\nthe nearest recorded one is {}\n{ADVICE}, and list values that differ from run to run in the mock's `redact`",
            quote(&request.to_string()),
            quote(&nearest.to_string())
        ),
        None => ADVICE.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_stands_for_any_text() {
        for (pattern, text, expected) in [
            ("/bot[masked]/me", "/bot123/me", true),
            ("/bot[masked]/me", "/bot123/you", false),
            ("a[masked]b[masked]c", "a1b2c", true),
            ("a[masked]b[masked]c", "a12c", false),
            ("ab[masked]bc", "abc", false),
            ("plain", "plain!", false),
        ] {
            assert_eq!(matches_masked(pattern, text), expected, "{pattern} {text}");
        }
    }
}

//! Extracts JSON from an agent's text output.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// Returns the first fenced JSON block, or else the whole text if it is JSON, or else the first
/// inline object or array.
pub fn extract_json(prose: &str) -> Option<Value> {
    static FENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?ms)```([A-Za-z0-9]*)[ \t\r]*\n(.*?)```[ \t\r]*$").expect("a valid regex")
    });
    let is_json = |language: &str| language.is_empty() || language.eq_ignore_ascii_case("json");
    (FENCE
        .captures_iter(prose)
        .filter(|block| is_json(&block[1])))
    .find_map(|block| serde_json::from_str(&block[2]).ok())
    .or_else(|| serde_json::from_str(prose).ok())
    .or_else(|| inline_json(prose))
}

fn inline_json(mut rest: &str) -> Option<Value> {
    loop {
        rest = &rest[rest.find(['{', '['])?..];
        match serde_json::Deserializer::from_str(rest)
            .into_iter()
            .next()?
        {
            Ok(value) => return Some(value),
            Err(error) if error.is_eof() => return None,
            // Resume after the error, so that a fragment of invalid JSON is not returned.
            Err(error) => {
                let lines = rest.split_inclusive('\n').take(error.line() - 1);
                let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
                rest = &rest[rest.ceil_char_boundary(offset.max(1))..];
            }
        }
    }
}

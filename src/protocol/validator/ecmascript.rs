//! Rewrites patterns from the lenient syntax that JavaScript engines accept (ECMA-262, annex B) to
//! the strict syntax that the validator requires.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::protocol::json_schema::subschemas;

/// Returns the schema with every `pattern` and every key of `patternProperties` rewritten.
pub fn with_strict_patterns(schema: &Value) -> Value {
    let mut copy = schema.clone();
    // Rewrite inner schemas first, because their paths contain the keys that will change.
    for found in subschemas(schema).into_iter().rev() {
        let Some(Value::Object(keywords)) = copy.pointer_mut(&found.path) else {
            continue;
        };
        if let Some(Value::String(pattern)) = keywords.get_mut("pattern") {
            *pattern = strict(pattern);
        }
        if let Some(Value::Object(by_pattern)) = keywords.get_mut("patternProperties") {
            let entries = std::mem::take(by_pattern).into_iter();
            *by_pattern = entries
                .map(|(pattern, schema)| (strict(&pattern), schema))
                .collect();
        }
    }
    copy
}

fn strict(pattern: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)\[(\^?)((?:[^\]\\]|\\.)*)\]|\\u(?i:d[89ab]..\\ud[c-f]..)|\\[pPu]\{[^}]*\}|\\k<[^>]*>|\\.|\{[0-9]+(?:,[0-9]*)?\}|[{}\]]")
            .expect("a valid regex")
    });
    let rewrite = |token: &Captures| match (token.get(2).map(|members| members.as_str()), &token[0])
    {
        (Some(""), "[^]") => r"[\s\S]".to_owned(),
        (Some(""), _) => r"[^\s\S]".to_owned(),
        (Some(members), _) => format!("[{}{}]", &token[1], strict_class(members)),
        (None, bracket @ ("{" | "}" | "]")) => format!(r"\{bracket}"),
        // In JavaScript, only ASCII characters are word characters.
        (None, r"\b") => r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))".to_owned(),
        (None, r"\B") => r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))".to_owned(),
        (None, pair)
            if pair.starts_with(r"\u")
                && let Ok(joined) = serde_json::from_str(&format!("\"{pair}\"")) =>
        {
            joined
        }
        (None, other) => strict_escape(other).to_owned(),
    };
    TOKEN.replace_all(pattern, rewrite).into_owned()
}

/// Rewrites the members of a character class. A `-` next to `\w`, `\d` or `\s` is a literal, not a
/// range.
fn strict_class(members: &str) -> String {
    static MEMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\\?.").expect("a valid regex"));
    let members = Vec::from_iter(MEMBER.find_iter(members).map(|member| member.as_str()));
    let is_class = |index: usize| {
        members
            .get(index)
            .is_some_and(|member| [r"\w", r"\W", r"\d", r"\D", r"\s", r"\S"].contains(member))
    };
    let rewrite = |(index, member): (usize, &&str)| match *member {
        "-" if index > 0 && (is_class(index - 1) || is_class(index + 1)) => r"\-".to_owned(),
        other => strict_escape(other).to_owned(),
    };
    members.iter().enumerate().map(rewrite).collect()
}

/// Removes the backslash from an escape that has no special meaning.
fn strict_escape(token: &str) -> &str {
    let has_meaning =
        |c: char| c.is_ascii_digit() || r"^$\.*+?()[]{}|-bBcdDfknpPrsStuvwWx".contains(c);
    match token.strip_prefix('\\') {
        Some(escaped) if !escaped.starts_with(has_meaning) => escaped,
        _ => token,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::protocol::validator::{Validator, ValidatorOptions};

    #[test]
    fn patterns_match_as_in_javascript() {
        for (pattern, matching, other) in [
            (r"^[\w-\.]+@", "a-b.c@", "a b@"),
            (r"^[+-\d]$", "-", ","),
            ("^[^]*x$", "a\nx", "a\ny"),
            ("^a[]|b", "b", "a"),
            (r"^\_\:\<\/\e$", "_:</e", "_"),
            ("^{a}{2}]$", "{a}}]", "{a}]"),
            (r"^\p{L}{2}[\]a-c]$", "éab", "é1b"),
            (r"^(?<x>a)\k<x>(?!b)", "aac", "aab"),
            (r"\bcaf\b", "café", "cafe"),
            (r"^caf\B", "cafe", "café"),
            (r"^\uD83D\uDE00$", "😀", "a"),
        ] {
            let validator =
                Validator::new(&json!({ "pattern": pattern }), ValidatorOptions::default())
                    .expect(pattern);
            assert!(
                validator.is_valid(&json!(matching)) && !validator.is_valid(&json!(other)),
                "{pattern}"
            );
            let by_key = json!({ "patternProperties": { pattern: { "pattern": "^[^]$" } }, "additionalProperties": false });
            let validator = Validator::new(&by_key, ValidatorOptions::default()).expect(pattern);
            assert!(
                validator.is_valid(&json!({ matching: "a" }))
                    && !validator.is_valid(&json!({ other: "a" })),
                "{pattern}"
            );
        }
    }
}

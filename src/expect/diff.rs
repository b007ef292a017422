//! Shows where two long texts differ. Secrets must be masked first, because diffs are truncated.

use std::time::Duration;

use similar::TextDiff;

use crate::util::text;

const MAX_LINES: usize = 200;
const MAX_LINE_LENGTH: usize = 400;
const CONTEXT_CHARS: usize = 30;

/// The time limit for a diff. After it, the diff is still correct but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

pub fn unified(expected: &str, actual: &str) -> String {
    let (expected, actual) = (escape_controls(expected), escape_controls(actual));
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(&expected, &actual);
    let whole = diff.unified_diff().header("expected", "actual").to_string();
    let mut lines = whole.lines();
    let mut shown = String::new();
    for line in lines.by_ref().take(MAX_LINES) {
        shown.extend([&text::abbreviate(line, MAX_LINE_LENGTH), "\n"]);
    }
    match lines.count() {
        0 => shown,
        left => format!(
            "{shown}… (truncated; {} omitted)\n",
            text::count(left, "line")
        ),
    }
}

/// Describes the text around the first difference, for lines that are too long to show in full.
pub fn describe_first_difference(expected: &str, actual: &str) -> Option<String> {
    let pairs = expected.chars().zip(actual.chars());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let around = |text: &str| -> String {
        let from = text.chars().skip(shared.saturating_sub(CONTEXT_CHARS));
        from.take(2 * CONTEXT_CHARS).collect()
    };
    (expected != actual).then(|| {
        let (expected, actual) = (around(expected), around(actual));
        format!(
            "they first differ at character {}: {actual:?}, expected {expected:?}",
            shared + 1
        )
    })
}

pub fn has_long_line(text: &str) -> bool {
    text.lines().any(|line| line.len() >= MAX_LINE_LENGTH)
}

/// Replaces control characters other than tab and newline with Unicode control pictures, such as
/// `␍`.
pub fn escape_controls(text: &str) -> String {
    let picture = |c: char| match c {
        '\t' | '\n' => c,
        '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(c),
        _ => c,
    };
    text.chars().map(picture).collect()
}

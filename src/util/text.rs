//! This module contains text helpers for messages and file names.

use std::borrow::Cow;

const MAX_CHOICES: usize = 50;

/// Returns the candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |word: &str| word.to_lowercase().replace('_', "-");
    let wanted = plain(name);
    candidates
        .into_iter()
        .map(|candidate| {
            let candidate_plain = plain(candidate);
            let similarity = strsim::normalized_damerau_levenshtein(&wanted, &candidate_plain)
                + strsim::jaro_winkler(&wanted, &candidate_plain);
            (similarity, candidate)
        })
        .filter(|(similarity, _)| *similarity > 1.2)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Returns how many characters must be added, removed, replaced or swapped to turn `a` into `b`.
pub fn distance(a: &str, b: &str) -> usize {
    strsim::damerau_levenshtein(a, b)
}

/// Returns help text that names the closest candidate, or lists the candidates if none is close.
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<&str> = candidates.into_iter().collect();
    match nearest(name, candidates.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if candidates.is_empty() => "there are none to choose from".to_owned(),
        None if candidates.len() > MAX_CHOICES => format!(
            "choose from {} and {} more",
            quoted_list(&candidates[..MAX_CHOICES]),
            candidates.len() - MAX_CHOICES
        ),
        None => format!("choose from {}", quoted_list(candidates)),
    }
}

/// Formats names as `` `a`, `b`, `c` ``.
pub fn quoted_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted: Vec<String> = names
        .into_iter()
        .map(|name| format!("`{}`", name.as_ref()))
        .collect();
    quoted.join(", ")
}

/// Formats a count, such as `1 case` or `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Truncates `text` to `limit` characters and adds a note. Mask secrets first, because a truncated
/// secret is not recognized.
pub fn abbreviate(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}… (cut; {} bytes in all)", &text[..end], text.len()).into(),
        None => text.into(),
    }
}

/// Returns whether `c` is invisible, or would affect a terminal or an XML parser.
pub fn is_unprintable(c: char) -> bool {
    let bidirectional = matches!(
        c,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    let line_break = matches!(c, '\u{2028}' | '\u{2029}');
    let invisible = matches!(c, '\u{200b}' | '\u{feff}');
    let not_xml = matches!(c, '\u{fffe}' | '\u{ffff}');
    c.is_control() || bidirectional || line_break || invisible || not_xml
}

/// Converts `label` to lowercase ASCII words, which every file system treats the same.
pub fn slug(label: &str) -> String {
    let words = label
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

/// Returns the FNV-1a hash. File names and partitions depend on it, so unlike std's hash it must
/// never change.
pub fn stable_hash(text: &str) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, mix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_the_closest_candidate() {
        let keys = ["expect", "extra-args", "args", "tool", "timeout"];
        assert_eq!(nearest("expcet", keys), Some("expect"));
        assert_eq!(nearest("extra_args", keys), Some("extra-args"));
        assert_eq!(nearest("Tool", keys), Some("tool"));
        assert_eq!(nearest("banana", keys), None);
    }

    #[test]
    fn truncates_at_a_character_boundary() {
        assert_eq!(abbreviate("ééé", 2), "éé… (cut; 6 bytes in all)");
        assert_eq!(abbreviate("ééé", 3), "ééé");
    }
}

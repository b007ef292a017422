//! Stores secret values and searches for them in text.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
    sync::OnceLock,
};

use indexmap::IndexMap;
use regex::{Regex, RegexBuilder};

use super::masking::{MaskPurpose, SecretFlags};

/// The largest number of secrets to search for one by one. Above it, the index selects candidates.
const MAX_UNINDEXED: usize = 8;
const ANCHOR_LENGTH: usize = 6;

/// An indexed set of secret values.
#[derive(Debug, Default)]
pub struct SecretStore {
    secrets: IndexMap<String, Secret>,
    /// The index of each secret, keyed by a run of its letters and digits that every encoding
    /// preserves.
    by_anchor: HashMap<Box<[u8]>, Vec<usize>>,
    anchor_lengths: BTreeSet<usize>,
}

#[derive(Debug)]
struct Secret {
    rules: SecretFlags,
    /// The regex for every encoding. It is compiled on first use, because a run without failures
    /// masks almost nothing.
    pattern: OnceLock<Regex>,
}

impl SecretStore {
    pub fn add(&mut self, secret: &str, rules: SecretFlags) {
        if let Some(known) = self.secrets.get_mut(secret) {
            known.rules.is_ordinary &= rules.is_ordinary;
            known.rules.is_masked_in_format_1 |= rules.is_masked_in_format_1;
            return;
        }
        // Tokens often share a prefix, so choose the least used anchor.
        let anchors = runs(secret).flat_map(|run| run.windows(run.len().min(ANCHOR_LENGTH)));
        let uses = |anchor: &&[u8]| self.by_anchor.get(*anchor).map_or(0, Vec::len);
        let anchor = anchors.min_by_key(uses).unwrap_or_default();
        self.anchor_lengths
            .extend(Some(anchor.len()).filter(|length| *length > 0));
        self.by_anchor
            .entry(anchor.into())
            .or_default()
            .push(self.secrets.len());
        let pattern = OnceLock::new();
        self.secrets
            .insert(secret.to_owned(), Secret { rules, pattern });
    }

    /// Appends to `found` the range of every secret in `text` that `masking` covers.
    pub fn find(&self, text: &str, masking: MaskPurpose, found: &mut Vec<Range<usize>>) {
        for index in self.candidates(text) {
            let (value, secret) = self
                .secrets
                .get_index(index)
                .expect("the index refers to a stored secret");
            let is_covered = match masking {
                MaskPurpose::Shown => true,
                MaskPurpose::Stored => !secret.rules.is_ordinary,
                MaskPurpose::Format1 => secret.rules.is_masked_in_format_1,
            };
            if is_covered {
                let pattern = secret.pattern.get_or_init(|| encodings_regex(value));
                found.extend(pattern.find_iter(text).map(|encoded| encoded.range()));
            }
        }
    }

    fn candidates(&self, text: &str) -> Vec<usize> {
        if self.secrets.len() <= MAX_UNINDEXED {
            return (0..self.secrets.len()).collect();
        }
        let windows = runs(text).flat_map(|run| {
            self.anchor_lengths
                .iter()
                .flat_map(|&length| run.windows(length))
        });
        let hits = windows
            .chain([&[][..]])
            .filter_map(|window| self.by_anchor.get_key_value(window));
        let hits: HashMap<_, _> = hits.collect();
        hits.into_values().flatten().copied().collect()
    }
}

/// Returns the runs of ASCII letters and digits, which no encoder changes.
fn runs(text: &str) -> impl Iterator<Item = &[u8]> {
    let runs = text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    runs.filter(|run| !run.is_empty())
}

/// Builds a regex that matches `secret` raw, percent-encoded, or JSON-escaped any number of times.
/// Encoders differ in which characters they escape, so each character has its own alternatives.
fn encodings_regex(secret: &str) -> Regex {
    let alternatives = |c: char| {
        if c.is_ascii_alphanumeric() {
            return c.to_string();
        }
        let percent: String = c
            .to_string()
            .bytes()
            .map(|byte| format!("%{byte:02x}"))
            .collect();
        let unicode: String = c
            .encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!(r"\\+u{unit:04x}"))
            .collect();
        let short = match c {
            '\n' => r"|\\+n",
            '\r' => r"|\\+r",
            '\t' => r"|\\+t",
            '"' | '\\' | '/' => r#"|\\+["/]?"#,
            ' ' => r"|\+",
            _ => "",
        };
        format!(
            "(?:(?i:{percent}|{unicode}){short}|{})",
            regex::escape(&c.to_string())
        )
    };
    let pattern: String = secret.chars().map(alternatives).collect();
    RegexBuilder::new(&pattern)
        .size_limit(usize::MAX)
        .build()
        .expect("every character is escaped")
}

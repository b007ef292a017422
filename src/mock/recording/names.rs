//! This module tells from its name whether a value in HTTP traffic is a credential.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::secrets::{Secrets, is_secret_field, is_secret_name, name_words};

/// The lengths from which a value is taken for a credential, where its name leaves that open.
const AMBIGUOUS_LENGTH: usize = 8;
const KEY_LENGTH: usize = 16;

/// The words of a credential that matter only in HTTP traffic.
const FURTHER_WORDS: [&str; 5] = [
    "_SIGNATURE_",
    "_SIG_",
    "_JWT_",
    "_ASSERTION_",
    "_CREDENTIAL_",
];
/// The words that make a name with `key` or `token` unambiguous.
const CERTAIN_WORDS: [&str; 8] = [
    "_API",
    "_ACCESS_",
    "_REFRESH_",
    "_AUTH",
    "_PRIVATE_",
    "_SESSION_",
    "SECRET_",
    "PASSWORD_",
];
/// The words of a token or key that only marks a place in a list.
const PAGING_WORDS: [&str; 13] = [
    "_PAGE_",
    "_PAGETOKEN_",
    "_PAGINATION_",
    "_NEXT_",
    "_PREV_",
    "_PREVIOUS_",
    "_SKIP_",
    "_SKIPTOKEN_",
    "_START_",
    "_CONTINUATION_",
    "_CURSOR_",
    "_SYNC_",
    "_DELTATOKEN_",
];
/// The last words of a field that describes a credential, as in `token_type`.
const DESCRIBING_WORDS: [&str; 12] = [
    "_TYPE_",
    "_COUNT_",
    "_LIMIT_",
    "_USAGE_",
    "_URL_",
    "_URI_",
    "_ENDPOINT_",
    "_NAME_",
    "_AT_",
    "_IN_",
    "_EXPIRY_",
    "_SUPPORTED_",
];

/// What a name says about its value. Of nested fields, the greatest kind applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameKind {
    Plain,
    /// The value marks a place in a list. A replay depends on it, so it is not masked.
    Paging,
    /// The key of something, which is mostly an identifier, as in `issue_key=OPS-1234`.
    Key,
    /// The name is also used for ordinary data, as in `token=ETH`.
    Ambiguous,
    Credential,
}

impl NameKind {
    /// Classifies a name. In data, `key` is far more often an identifier.
    pub fn of(name: &str, is_data: bool, secrets: &Secrets) -> Self {
        let words = name_words(name);
        let has = |list: &[&str]| list.iter().any(|word| words.contains(word));
        let is_secret = is_secret_field(name) || (!is_data && is_secret_name(name));
        let may_be_data = words.ends_with("TOKEN_") || words.ends_with("_KEY_");
        if secrets.is_listed(name) {
            Self::Credential
        } else if DESCRIBING_WORDS.iter().any(|word| words.ends_with(word)) {
            Self::Plain
        } else if is_secret && may_be_data && !has(&CERTAIN_WORDS) {
            if has(&PAGING_WORDS) {
                Self::Paging
            } else if words.ends_with("_KEY_") && words != "_KEY_" {
                Self::Key
            } else {
                Self::Ambiguous
            }
        } else if is_secret || has(&FURTHER_WORDS) {
            Self::Credential
        } else {
            Self::Plain
        }
    }

    /// Returns whether a header of this kind has a credential. Headers carry no ordinary data.
    pub fn is_secret(self) -> bool {
        self >= Self::Key
    }

    /// Returns whether `value` is a credential under a name of this kind.
    pub fn hides(self, value: &str) -> bool {
        match self {
            Self::Plain | Self::Paging => false,
            Self::Key => value.len() >= KEY_LENGTH,
            Self::Ambiguous => value.len() >= AMBIGUOUS_LENGTH,
            Self::Credential => true,
        }
    }
}

/// Returns the named values inside a text: those of a URL's query, of an XML element, and of a part
/// of a multipart form.
pub fn embedded_values(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r#"(?:[?&]|&amp;)([\w$.-]+)=([^\s&"'<>#)\\]+)"#,
            r"<([\w:.-]+)>([^<\s]+)</",
            r#"form-data; name="([^"]+)"\r\n(?:[\w-]+: [^\r]*\r\n)*\r\n([^\r]+)"#,
        ];
        Regex::new(&forms.join("|")).expect("a valid regex")
    });
    NAMED.captures_iter(text).filter_map(|groups| {
        let mut found = groups.iter().skip(1).flatten();
        Some((found.next()?.as_str(), found.next()?.range()))
    })
}

#[cfg(test)]
#[test]
fn a_name_has_the_kind_that_apis_give_it() {
    use NameKind::*;
    for (kind, names) in [
        (Plain, "page token_type max_tokens keyword"),
        (Key, "project_key issueKey"),
        (Ambiguous, "token key input_token pagerduty_token"),
        (
            Credential,
            "api_key apikey access_token password X-Amz-Signature SessionToken",
        ),
        (Credential, "page_access_token next_auth_token secret_key"),
        (
            Paging,
            "pageToken next_page_token NextToken $skiptoken start_key continuation-token",
        ),
    ] {
        for name in names.split(' ') {
            assert_eq!(
                NameKind::of(name, false, &Secrets::default()),
                kind,
                "{name}"
            );
        }
    }
}

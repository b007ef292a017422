//! Compiles regexes, globs and JSON Schemas, and caches them for cases that repeat them.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use globset::GlobBuilder;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::{
    protocol::validator::{Validator, ValidatorOptions},
    syntax::{
        document::Diagnostic,
        vars::{Scope, Text},
    },
};

/// The capacity of each cache. A compiled regex can take 100 kB, and a generated suite can have a
/// different one in every case.
const CACHE_SIZE: usize = 512;

type PatternCache<T> = Mutex<BTreeMap<String, Arc<T>>>;

fn cached<T>(
    cache: &PatternCache<T>,
    source: &str,
    compile: impl FnOnce() -> Result<T, String>,
) -> Result<Arc<T>, String> {
    let lock = || cache.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(compiled) = lock().get(source) {
        return Ok(Arc::clone(compiled));
    }
    let compiled = Arc::new(compile()?);
    let mut cache = lock();
    if cache.len() < CACHE_SIZE {
        cache.insert(source.to_owned(), Arc::clone(&compiled));
    }
    Ok(compiled)
}

/// Compiles a pattern with its variables escaped, and also returns its text with them unescaped.
///
/// Messages use the unescaped text, because masking does not recognise a secret after backslashes
/// have been inserted.
pub fn fill<T>(
    pattern: &Text,
    quote: fn(&str) -> String,
    scope: &Scope,
    compile: impl FnOnce(&str) -> Result<T, Diagnostic>,
) -> Result<(T, String), Diagnostic> {
    let (source, shown) = (scope.pattern(pattern, quote)?, scope.text(pattern)?);
    match compile(&source) {
        Ok(compiled) => Ok((compiled, shown)),
        Err(diagnostic) => Err(Diagnostic {
            message: diagnostic.message.replace(&source, &shown),
            ..diagnostic
        }),
    }
}

pub fn regex(source: &str) -> Result<Arc<Regex>, String> {
    static COMPILED: PatternCache<Regex> = Mutex::new(BTreeMap::new());
    if source.is_empty() {
        return Err("an empty regex matches any text".to_owned());
    }
    cached(&COMPILED, source, || {
        Regex::new(source).map_err(|error| {
            // The lines before the last only repeat the pattern.
            let explanation = error.to_string();
            let reason = explanation.lines().last().unwrap_or_default();
            format!(
                "invalid regex `{source}`: {}",
                reason.trim_start_matches("error: ")
            )
        })
    })
}

/// Compiles a glob that matches characters. globset matches bytes, so its `?` would match half of
/// `é`.
pub fn glob(source: &str) -> Result<Arc<Regex>, String> {
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\\\|((?:\\x[0-9a-f]{2})+)").expect("a valid regex"));
    let glob = GlobBuilder::new(source)
        .backslash_escape(true)
        .empty_alternates(true)
        .build();
    let glob = glob.map_err(|error| format!("invalid glob `{source}`: {}", error.kind()))?;
    let char_regex = ESCAPES.replace_all(glob.regex(), |escape: &Captures| match escape.get(1) {
        Some(bytes) => {
            let encoded = bytes.as_str().replace(r"\x", "%");
            percent_encoding::percent_decode_str(&encoded)
                .decode_utf8_lossy()
                .into_owned()
        }
        None => escape[0].to_owned(),
    });
    regex(&char_regex.replacen("(?-u)", "(?s)", 1))
}

/// Escapes `data` for use in a glob. `globset::escape` does not escape backslashes or commas.
pub fn quote_glob(data: &str) -> String {
    let escape = |c: char| {
        r"\*?[]{},!"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    data.chars().flat_map(escape).collect()
}

pub fn schema(schema: &Value) -> Result<Arc<Validator>, String> {
    static COMPILED: PatternCache<Validator> = Mutex::new(BTreeMap::new());
    if *schema == true
        || schema
            .as_object()
            .is_some_and(|keywords| keywords.is_empty())
    {
        return Err("an empty schema accepts any value".to_owned());
    }
    cached(&COMPILED, &schema.to_string(), || {
        // A `format` in a test's own schema is meant to be checked.
        let options = ValidatorOptions {
            checks_formats: true,
            allows_earlier_drafts: false,
        };
        Validator::new(schema, options).map_err(|error| format!("invalid JSON Schema: {error}"))
    })
}

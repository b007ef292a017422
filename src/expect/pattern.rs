//! Compiles regexes, globs and JSON Schemas, once each however many cases repeat them.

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

/// A compiled regex can take 100 kB, and a generated suite can have another in every case.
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

/// Compiles a pattern whose variables are quoted, and gives its text with them unquoted. Messages
/// show the latter, because masking does not know a secret that has backslashes put into it.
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
        return Err("an empty regex matches every text".to_owned());
    }
    cached(&COMPILED, source, || {
        Regex::new(source).map_err(|error| {
            // The lines before the last only repeat the pattern.
            let explanation = error.to_string();
            let reason = explanation.lines().last().unwrap_or_default();
            format!(
                "`{source}` is no regex: {}",
                reason.trim_start_matches("error: ")
            )
        })
    })
}

/// globset matches the bytes of paths, where `?` takes half an `é`. This matches characters.
pub fn glob(source: &str) -> Result<Arc<Regex>, String> {
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\\\|((?:\\x[0-9a-f]{2})+)").expect("a valid regex"));
    let glob = GlobBuilder::new(source)
        .backslash_escape(true)
        .empty_alternates(true)
        .build();
    let glob = glob.map_err(|error| format!("`{source}` is no glob: {}", error.kind()))?;
    let of_characters =
        ESCAPES.replace_all(glob.regex(), |escape: &Captures| match escape.get(1) {
            Some(bytes) => {
                let encoded = bytes.as_str().replace(r"\x", "%");
                percent_encoding::percent_decode_str(&encoded)
                    .decode_utf8_lossy()
                    .into_owned()
            }
            None => escape[0].to_owned(),
        });
    regex(&of_characters.replacen("(?-u)", "(?s)", 1))
}

/// `globset::escape` leaves backslashes and commas their meaning.
pub fn quote_glob(data: &str) -> String {
    let spell = |c: char| {
        r"\*?[]{},!"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    data.chars().flat_map(spell).collect()
}

pub fn schema(schema: &Value) -> Result<Arc<Validator>, String> {
    static COMPILED: PatternCache<Validator> = Mutex::new(BTreeMap::new());
    if *schema == true
        || schema
            .as_object()
            .is_some_and(|keywords| keywords.is_empty())
    {
        return Err("an empty schema admits every value".to_owned());
    }
    cached(&COMPILED, &schema.to_string(), || {
        // Whoever writes `format` in a test means it to be checked.
        let options = ValidatorOptions {
            checks_formats: true,
            allows_earlier_drafts: false,
        };
        Validator::new(schema, options).map_err(|error| format!("invalid JSON Schema: {error}"))
    })
}

//! Checks the shape of the values in a result. A path is formatted only when a check fails.

use std::fmt;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;

use super::quote;

/// The result of a check, with a sentence that describes the first error.
pub type ShapeResult = Result<(), String>;

/// A decoder that is as lenient as those of real clients, which do not require padding.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// A value that may be missing, with its path in the result.
#[derive(Clone, Copy)]
pub struct ValueAtPath<'a> {
    value: Option<&'a Value>,
    path: FieldPath<'a>,
}

#[derive(Clone, Copy)]
enum FieldPath<'a> {
    Root,
    Key(&'a FieldPath<'a>, &'a str),
    Index(&'a FieldPath<'a>, usize),
}

impl<'a> ValueAtPath<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self {
            value: Some(value),
            path: FieldPath::Root,
        }
    }

    pub fn key(&'a self, key: &'a str) -> Self {
        let value = self.value.and_then(|value| value.get(key));
        Self {
            value,
            path: FieldPath::Key(&self.path, key),
        }
    }

    pub fn as_str(&self) -> Option<&'a str> {
        self.value?.as_str()
    }

    /// Returns whether the value exists. Null counts as absent, as it does for most clients.
    pub fn is_present(&self) -> bool {
        self.value.is_some_and(|value| !value.is_null())
    }

    pub fn if_present(&self, check: impl FnOnce(&Self) -> ShapeResult) -> ShapeResult {
        if self.is_present() {
            check(self)
        } else {
            Ok(())
        }
    }

    pub fn must_be(&self, expected: &str, is_valid: impl FnOnce(&Value) -> bool) -> ShapeResult {
        let path = &self.path;
        match self.value {
            Some(value) if is_valid(value) => Ok(()),
            Some(value) => Err(format!(
                "{path} must be {expected}, but is {}",
                quote(&value.to_string())
            )),
            None => Err(format!("{path} is missing, and must be {expected}")),
        }
    }

    pub fn string(&self) -> ShapeResult {
        self.must_be("a string", Value::is_string)
    }

    pub fn object(&self) -> ShapeResult {
        self.must_be("an object", Value::is_object)
    }

    pub fn strings_at(&self, keys: &[&str]) -> ShapeResult {
        self.object()?;
        keys.iter().try_for_each(|key| self.key(key).string())
    }

    pub fn one_of(&self, words: &[&str]) -> ShapeResult {
        if self.as_str().is_some_and(|word| words.contains(&word)) {
            return Ok(());
        }
        self.must_be(&format!("\"{}\"", words.join("\" or \"")), |_| false)
    }

    pub fn base64(&self) -> ShapeResult {
        let decodes = |text: &str| BASE64.decode(text.replace(['\r', '\n'], "")).is_ok();
        self.must_be("base64", |value| value.as_str().is_some_and(decodes))
    }

    pub fn each(&self, mut check: impl FnMut(&ValueAtPath) -> ShapeResult) -> ShapeResult {
        self.must_be("an array", Value::is_array)?;
        let items = self.value.and_then(Value::as_array).into_iter().flatten();
        items.enumerate().try_for_each(|(index, item)| {
            check(&ValueAtPath {
                value: Some(item),
                path: FieldPath::Index(&self.path, index),
            })
        })
    }
}

impl fmt::Display for FieldPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("result"),
            Self::Key(parent, key) => write!(f, "{parent}.{key}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

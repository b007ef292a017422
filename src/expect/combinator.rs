//! Defines the matchers that contain other matchers, and the values that they pass on to them.

use serde_json::Value;

use super::{compare::JsonType, leaf_matcher::length, strict_json, table::KeySpec};

/// A matcher that contains other matchers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Combinator {
    Derived(Derived),
    All,
    Any,
    None,
    Not,
}

/// A value that is computed from the checked value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Derived {
    Length,
    Keys,
    Parsed,
}

#[rustfmt::skip]
pub const COMBINATORS: &[KeySpec<Combinator>] = &[
    (Combinator::Derived(Derived::Length), "length", "The number of characters, items or keys."),
    (Combinator::Derived(Derived::Keys), "keys", "The keys of an object, as an array in the order sent."),
    (Combinator::Derived(Derived::Parsed), "parsed", "A string, read as JSON."),
    (Combinator::All, "all", "Matches every item of an array, which must not be empty."),
    (Combinator::Any, "any", "Matches at least one item of an array."),
    (Combinator::None, "none", "Matches no item of an array."),
    (Combinator::Not, "not", "Every nested matcher fails. The value must exist and have the right type."),
];

impl Combinator {
    /// Returns whether the matcher can be evaluated on a value of this type.
    pub fn applies_to(self, kind: JsonType) -> bool {
        match self {
            Self::Derived(Derived::Length) => {
                matches!(kind, JsonType::String | JsonType::Array | JsonType::Object)
            }
            Self::Derived(Derived::Keys) => kind == JsonType::Object,
            Self::Derived(Derived::Parsed) => kind == JsonType::String,
            Self::All | Self::Any | Self::None => kind == JsonType::Array,
            Self::Not => true,
        }
    }

    /// Returns the type of the value that the nested matchers check, if it is known in advance.
    pub fn inner_type(self, outer: Option<JsonType>) -> Option<JsonType> {
        match self {
            Self::Derived(Derived::Length) => Some(JsonType::Number),
            Self::Derived(Derived::Keys) => Some(JsonType::Array),
            Self::Derived(Derived::Parsed) | Self::All | Self::Any | Self::None => None,
            Self::Not => outer,
        }
    }
}

impl Derived {
    /// Computes the value. Returns `None` if `value` has the wrong type, or is not valid JSON.
    pub fn of(self, value: &Value) -> Option<Value> {
        match self {
            Self::Length => length(value).map(Value::from),
            Self::Keys => Some(value.as_object()?.keys().map(String::as_str).collect()),
            Self::Parsed => strict_json::parse(value.as_str()?).ok(),
        }
    }
}

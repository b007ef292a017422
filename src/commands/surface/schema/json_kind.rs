//! This module classifies JSON values by type.

use serde_json::Value;

/// The types of JSON Schema, made disjoint by splitting numbers into integers and fractions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JsonKind {
    Null,
    Boolean,
    Integer,
    Fraction,
    String,
    Array,
    Object,
}

impl JsonKind {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number)
                if number.as_f64().is_some_and(|number| number.fract() != 0.0) =>
            {
                Self::Fraction
            }
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    pub fn is_type_name(name: &str) -> bool {
        matches!(
            name,
            "null" | "boolean" | "integer" | "number" | "string" | "array" | "object"
        )
    }

    pub fn is_named(self, name: &str) -> bool {
        matches!(
            (self, name),
            (Self::Null, "null")
                | (Self::Boolean, "boolean")
                | (Self::Integer, "integer" | "number")
                | (Self::Fraction, "number")
                | (Self::String, "string")
                | (Self::Array, "array")
                | (Self::Object, "object")
        )
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "a boolean",
            Self::Integer => "an integer",
            Self::Fraction => "a fraction",
            Self::String => "a string",
            Self::Array => "an array",
            Self::Object => "an object",
        }
    }
}

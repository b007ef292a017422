//! Formats values and matchers for messages.

use serde_json::Value;

use super::{
    combinator::{COMBINATORS, Combinator, Derived},
    compare::TYPES,
    leaf_matcher::{LEAF_MATCHERS, LeafMatcher, MatcherName},
    matcher::{MatcherKind, Resolved},
    path::PathMatch,
    table::{key_name, lookup},
};
use crate::{secrets::Secrets, util::text};

/// The maximum number of characters of one value that a message shows.
pub const VALUE_LIMIT: usize = 200;

/// Formats parts of a message, masking secrets before it truncates anything.
#[derive(Clone, Copy)]
pub struct MessageFormatter<'a>(pub &'a Secrets);

impl MessageFormatter<'_> {
    pub fn truncate(self, text: &str) -> String {
        text::abbreviate(&self.0.mask(text), VALUE_LIMIT).into_owned()
    }

    pub fn json(self, value: &Value) -> String {
        self.truncate(&value.to_string())
    }

    /// Formats a value with its type, as in `the string "3"`.
    pub fn typed_value(self, value: &Value) -> String {
        let noun = match value {
            Value::Null => return "null".to_owned(),
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        format!("the {noun} {}", self.json(value))
    }

    /// Describes the result of a lookup, as in `is the string "3"`.
    pub fn describe_match(self, found: &PathMatch) -> String {
        match found {
            PathMatch::Value(value) => format!("is {}", self.typed_value(value)),
            PathMatch::NoMatch => "matches nothing".to_owned(),
            PathMatch::Missing => "is missing".to_owned(),
        }
    }

    /// Returns the text after "expected": that `matchers` all match or, if `wanted` is false, that
    /// they do not.
    pub fn expectation(self, matchers: &[Resolved], wanted: bool) -> String {
        if wanted && let Some(value) = plain_value(matchers) {
            return self.typed_value(value);
        }
        let predicates: Vec<String> = matchers
            .iter()
            .map(|matcher| self.predicate(matcher))
            .collect();
        let to = if wanted { "to" } else { "not to" };
        format!("it {to} {}", predicates.join(" and "))
    }

    fn predicate(self, matcher: &Resolved) -> String {
        match &matcher.kind {
            MatcherKind::Leaf(leaf) => self.leaf_predicate(leaf),
            MatcherKind::Path(path, inner) => {
                format!("have {} = {}", path.written, self.suite_syntax(inner))
            }
            MatcherKind::Combinator(combinator, inner) => {
                let verb = match combinator {
                    Combinator::Derived(Derived::Length) => "have the length",
                    Combinator::Derived(Derived::Keys) => "be an object with the keys",
                    Combinator::Derived(Derived::Parsed) => "be a string of JSON that meets",
                    Combinator::All => "have items that all meet",
                    Combinator::Any => "have an item that meets",
                    Combinator::None => "have no item that meets",
                    Combinator::Not => "fail each of",
                };
                format!("{verb} {}", self.suite_syntax(inner))
            }
        }
    }

    fn leaf_predicate(self, LeafMatcher { name, operand, .. }: &LeafMatcher) -> String {
        let verb = match name {
            MatcherName::Equals => return format!("be {}", self.typed_value(operand)),
            MatcherName::Contains => return format!("contain {}", self.typed_value(operand)),
            MatcherName::Exists if *operand == true => return "exist".to_owned(),
            MatcherName::Exists => return "be absent".to_owned(),
            MatcherName::Truthy if *operand == true => return "be truthy".to_owned(),
            MatcherName::Truthy => return "be falsy".to_owned(),
            MatcherName::Sorted => {
                return format!("be in {} order", operand.as_str().unwrap_or_default());
            }
            MatcherName::Unique if *operand == true => return "have unique items".to_owned(),
            MatcherName::Unique => return "have two equal items".to_owned(),
            MatcherName::CloseTo => {
                return format!("be within {} of {}", operand["within"], operand["value"]);
            }
            MatcherName::Matches | MatcherName::Glob => {
                let kind = if *name == MatcherName::Glob {
                    "glob"
                } else {
                    "regex"
                };
                let pattern = self.truncate(operand.as_str().unwrap_or_default());
                return format!("match the {kind} `{pattern}`");
            }
            MatcherName::Type => match operand.as_str().and_then(|word| lookup(TYPES, word)) {
                Some(kind) => return format!("be {}", kind.noun()),
                None => "have the type",
            },
            MatcherName::Includes => "include",
            MatcherName::ContainsAll => "contain all of",
            MatcherName::StartsWith => "start with",
            MatcherName::EndsWith => "end with",
            MatcherName::OneOf => "be one of",
            MatcherName::Gt => "be greater than",
            MatcherName::Ge => "be at least",
            MatcherName::Lt => "be less than",
            MatcherName::Le => "be at most",
            MatcherName::Schema => "match the schema",
        };
        format!("{verb} {}", self.json(operand))
    }

    /// Formats matchers in suite syntax, with their variables substituted.
    fn suite_syntax(self, matchers: &[Resolved]) -> String {
        if let Some(value) = plain_value(matchers).filter(|value| !value.is_object()) {
            return self.json(value);
        }
        let entry = |matcher: &Resolved| match &matcher.kind {
            MatcherKind::Leaf(leaf) => {
                format!(
                    "{} = {}",
                    key_name(LEAF_MATCHERS, leaf.name),
                    self.json(&leaf.operand)
                )
            }
            MatcherKind::Combinator(combinator, inner) => {
                format!(
                    "{} = {}",
                    key_name(COMBINATORS, *combinator),
                    self.suite_syntax(inner)
                )
            }
            MatcherKind::Path(path, inner) => {
                format!("\"{}\" = {}", path.written, self.suite_syntax(inner))
            }
        };
        let entries: Vec<String> = matchers.iter().map(entry).collect();
        format!("{{ {} }}", entries.join(", "))
    }
}

fn plain_value<'a>(matchers: &'a [Resolved]) -> Option<&'a Value> {
    let [only] = matchers else { return None };
    match &only.kind {
        MatcherKind::Leaf(leaf) if leaf.name == MatcherName::Equals => Some(&leaf.operand),
        _ => None,
    }
}

//! Values and matchers as a message spells them. Secrets are masked before anything is cut.

use serde_json::Value;

use super::{
    compare::TYPES,
    leaf_matcher::{LEAVES, Leaf, Name},
    look_up,
    matcher::{BRANCHES, Branch, Filled, Test},
    path::Found,
    spelling,
};
use crate::{secrets::Secrets, util::text};

/// How many characters of one value a message shows.
pub const VALUE_LIMIT: usize = 200;

#[derive(Clone, Copy)]
pub struct Wording<'a>(pub &'a Secrets);

impl Wording<'_> {
    pub fn cut(self, text: &str) -> String {
        text::abbreviate(&self.0.mask(text), VALUE_LIMIT).into_owned()
    }

    pub fn json(self, value: &Value) -> String {
        self.cut(&value.to_string())
    }

    /// `the string "3"`
    pub fn typed(self, value: &Value) -> String {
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

    /// `is the string "3"`
    pub fn state(self, found: &Found) -> String {
        match found {
            Found::Value(value) => format!("is {}", self.typed(value)),
            Found::NoMatch => "matches nothing".to_owned(),
            Found::Missing => "is missing".to_owned(),
        }
    }

    /// What follows "expected": that `matchers` all hold or, if not `wanted`, that they do not.
    pub fn expectation(self, matchers: &[Filled], wanted: bool) -> String {
        if wanted && let Some(value) = plain_value(matchers) {
            return self.typed(value);
        }
        let predicates: Vec<String> = matchers.iter().map(|one| self.predicate(one)).collect();
        let to = if wanted { "to" } else { "not to" };
        format!("it {to} {}", predicates.join(" and "))
    }

    fn predicate(self, matcher: &Filled) -> String {
        match &matcher.test {
            Test::Leaf(leaf) => self.leaf_predicate(leaf),
            Test::Path(path, inner) => format!("have {} = {}", path.written, self.notation(inner)),
            Test::Branch(branch, inner) => {
                let verb = match branch {
                    Branch::Length => "have the length",
                    Branch::All => "have items that all meet",
                    Branch::Any => "have an item that meets",
                    Branch::None => "have no item that meets",
                    Branch::Not => "fail each of",
                };
                format!("{verb} {}", self.notation(inner))
            }
        }
    }

    fn leaf_predicate(self, Leaf { name, operand, .. }: &Leaf) -> String {
        let verb = match name {
            Name::Equals => return format!("be {}", self.typed(operand)),
            Name::Contains => return format!("contain {}", self.typed(operand)),
            Name::Exists if *operand == true => return "exist".to_owned(),
            Name::Exists => return "be absent".to_owned(),
            Name::Truthy if *operand == true => return "be truthy".to_owned(),
            Name::Truthy => return "be falsy".to_owned(),
            Name::CloseTo => {
                return format!("be within {} of {}", operand["within"], operand["value"]);
            }
            Name::Matches | Name::Glob => {
                let kind = if *name == Name::Glob { "glob" } else { "regex" };
                let pattern = self.cut(operand.as_str().unwrap_or_default());
                return format!("match the {kind} `{pattern}`");
            }
            Name::Type => match operand.as_str().and_then(|word| look_up(TYPES, word)) {
                Some(kind) => return format!("be {}", kind.noun()),
                None => "have the type",
            },
            Name::Includes => "include",
            Name::ContainsAll => "contain all of",
            Name::StartsWith => "start with",
            Name::EndsWith => "end with",
            Name::OneOf => "be one of",
            Name::Gt => "be greater than",
            Name::Ge => "be at least",
            Name::Lt => "be less than",
            Name::Le => "be at most",
            Name::Schema => "fit the schema",
        };
        format!("{verb} {}", self.json(operand))
    }

    /// Matchers as a suite has them, with their variables filled in.
    fn notation(self, matchers: &[Filled]) -> String {
        if let Some(value) = plain_value(matchers).filter(|value| !value.is_object()) {
            return self.json(value);
        }
        let entry = |matcher: &Filled| match &matcher.test {
            Test::Leaf(leaf) => {
                format!(
                    "{} = {}",
                    spelling(LEAVES, leaf.name),
                    self.json(&leaf.operand)
                )
            }
            Test::Branch(branch, inner) => {
                format!("{} = {}", spelling(BRANCHES, *branch), self.notation(inner))
            }
            Test::Path(path, inner) => format!("\"{}\" = {}", path.written, self.notation(inner)),
        };
        let entries: Vec<String> = matchers.iter().map(entry).collect();
        format!("{{ {} }}", entries.join(", "))
    }
}

fn plain_value<'a>(matchers: &'a [Filled]) -> Option<&'a Value> {
    let [only] = matchers else { return None };
    match &only.test {
        Test::Leaf(leaf) if leaf.name == Name::Equals => Some(&leaf.operand),
        _ => None,
    }
}

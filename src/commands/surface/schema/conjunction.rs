//! This module represents one alternative of a schema, after expanding `$ref`, `allOf`, `anyOf` and
//! `oneOf`.

use std::rc::Rc;

use serde_json::Value;

use super::{
    json_kind::JsonKind,
    keywords,
    literal::{Literal, Literals},
};
use crate::protocol::json_schema::{self, items};

/// The set of values that satisfy all of `parts`.
#[derive(Clone, Default)]
pub struct Conjunction<'a> {
    pub parts: Vec<&'a Value>,
    /// The values of each `const` and `enum` in `parts`.
    pub lists: Vec<Rc<Literals<'a>>>,
    /// Each enclosing `oneOf`, with the branch that was taken. A value must match no other branch.
    pub choices: Vec<(&'a Value, usize)>,
}

/// The subset of a conjunction's values that have one kind, or a single value.
#[derive(Clone, Copy)]
pub struct TypeSlice<'a> {
    pub kind: JsonKind,
    pub value: Option<&'a Value>,
}

impl<'a> Conjunction<'a> {
    pub fn operands(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// Returns whether `type` allows this kind. `nullable` comes from OpenAPI, and only some
    /// validators honour it.
    pub fn has_kind(&self, kind: JsonKind, honours_nullable: bool) -> bool {
        let allows = |part: &&Value| {
            part.get("type").is_none()
                || json_schema::types(part)
                    .iter()
                    .any(|name| kind.is_named(name))
                || (kind == JsonKind::Null && honours_nullable && part["nullable"] == true)
        };
        self.parts.iter().all(allows)
    }

    pub fn lists_values(&self) -> bool {
        !self.lists.is_empty()
    }

    pub fn shortest_list(&self) -> Option<&Literals<'a>> {
        self.lists
            .iter()
            .map(Rc::as_ref)
            .min_by_key(|list| list.len())
    }

    pub fn may_be(&self, value: &'a Value) -> bool {
        self.lists.iter().all(|list| list.contains(&Literal(value)))
    }

    /// Returns false only if no value of the slice satisfies this conjunction.
    pub fn may_overlap(&self, slice: TypeSlice<'a>) -> bool {
        self.has_kind(slice.kind, true) && slice.value.is_none_or(|value| self.may_be(value))
    }

    /// Returns whether any keyword other than `type` restricts values of this kind.
    pub fn restricts(&self, kind: JsonKind) -> bool {
        let mut all = self.parts.iter().copied().flat_map(json_schema::entries);
        all.any(|(keyword, _)| {
            keywords::applies_to(keyword, kind)
                && !keywords::is_annotation(keyword)
                && !keywords::is_expanded(keyword)
                && keyword != "$ref"
        })
    }

    pub fn slices(&self) -> Vec<TypeSlice<'a>> {
        static NULL_AND_BOOLEANS: [Value; 3] = [Value::Null, Value::Bool(false), Value::Bool(true)];
        let values = match self.shortest_list() {
            Some(list) => Vec::from_iter(list.iter().map(|literal| literal.0)),
            None => Vec::from_iter(&NULL_AND_BOOLEANS),
        };
        let values = values.into_iter().filter(|value| self.may_be(value));
        let values = values.map(|value| TypeSlice {
            kind: JsonKind::of(value),
            value: Some(value),
        });
        let kinds = [
            JsonKind::Integer,
            JsonKind::Fraction,
            JsonKind::String,
            JsonKind::Array,
            JsonKind::Object,
        ];
        let kinds = kinds
            .into_iter()
            .filter(|_| !self.lists_values())
            .map(|kind| TypeSlice { kind, value: None });
        values
            .chain(kinds)
            .filter(|slice| self.has_kind(slice.kind, true))
            .collect()
    }

    pub fn fields(&self) -> impl Iterator<Item = &'a str> {
        self.operands("properties")
            .flat_map(json_schema::entries)
            .map(|(name, _)| name.as_str())
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        self.operands("required")
            .flat_map(items)
            .filter_map(Value::as_str)
    }

    /// Returns whether the conjunction rejects every field that it does not name.
    pub fn is_closed(&self) -> bool {
        self.parts.iter().any(|part| {
            part["additionalProperties"] == false && part.get("patternProperties").is_none()
        })
    }

    /// Returns the schemas that a field with this name must satisfy.
    pub fn field(&self, name: &str) -> Vec<&'a Value> {
        let rest = |part: &'a Value| {
            part.get("additionalProperties")
                .filter(|_| part.get("patternProperties").is_none())
        };
        self.parts
            .iter()
            .filter_map(|part| part["properties"].get(name).or(rest(part)))
            .collect()
    }
}

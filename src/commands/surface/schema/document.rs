//! This module expands the `$ref`, `allOf`, `anyOf` and `oneOf` of a schema into [`Conjunction`]s.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    ptr,
    rc::Rc,
    slice,
};

use serde_json::Value;

use super::{
    conjunction::Conjunction,
    json_kind::JsonKind,
    keywords::is_annotation,
    literal::{Literals, literals},
};
use crate::protocol::json_schema::{self, entries, items};

const DEPTH_LIMIT: usize = 32;
/// The steps allowed in addition to the document's size. Only unions that multiply each other reach
/// it.
const STEP_LIMIT: usize = 20_000;
const SMALL_STEP_LIMIT: usize = 100;

/// A root schema, against which references are resolved.
#[derive(Clone)]
pub struct SchemaDocument<'a> {
    pub root: &'a Value,
    /// Whether keywords next to a `$ref` are ignored, as they are up to draft 7.
    pub ref_hides_siblings: bool,
    /// The number of JSON values in the document.
    pub size: usize,
    /// The values of each `const` and `enum`, hashed once.
    lists: Rc<RefCell<HashMap<*const [Value], Rc<Literals<'a>>>>>,
}

/// The reason that a schema cannot be expanded.
pub enum Unsupported {
    TooComplex,
    NotASchema,
    InvalidKeyword(&'static str),
    UnresolvedReference,
}

impl<'a> SchemaDocument<'a> {
    pub fn new(root: &'a Value) -> Self {
        let dialect = root["$schema"].as_str().unwrap_or_default();
        Self {
            root,
            ref_hides_siblings: dialect.contains("/draft-0"),
            size: size(root),
            lists: Rc::default(),
        }
    }

    pub fn target(&self, schema: &Value) -> Option<&'a Value> {
        json_schema::resolve(self.root, schema["$ref"].as_str()?)
    }

    /// Returns the target of a schema that is only a `$ref`, and otherwise the schema itself.
    pub fn dereference(&self, schema: &'a Value) -> &'a Value {
        let target = is_only_reference(schema).then(|| self.target(schema));
        target.flatten().unwrap_or(schema)
    }

    /// Returns the conjunctions that together cover the values that satisfy all of `schemas`.
    pub fn conjunctions(&self, schemas: &[&'a Value]) -> Result<Vec<Conjunction<'a>>, Unsupported> {
        self.expand(schemas, STEP_LIMIT + 2 * self.size)
    }

    /// Works like [`Self::conjunctions`] in constant time, returning `None` unless the schemas are
    /// small.
    pub fn few_conjunctions(&self, schemas: &[&'a Value]) -> Option<Vec<Conjunction<'a>>> {
        self.expand(schemas, SMALL_STEP_LIMIT).ok()
    }

    fn expand(
        &self,
        schemas: &[&'a Value],
        mut steps: usize,
    ) -> Result<Vec<Conjunction<'a>>, Unsupported> {
        let mut seen = HashSet::new();
        schemas
            .iter()
            .filter(|schema| seen.insert(ptr::from_ref(**schema)))
            .try_fold(vec![Conjunction::default()], |conjunctions, schema| {
                self.restrict(conjunctions, schema, 0, &mut steps)
            })
    }

    fn restrict(
        &self,
        mut conjunctions: Vec<Conjunction<'a>>,
        schema: &'a Value,
        depth: usize,
        steps: &mut usize,
    ) -> Result<Vec<Conjunction<'a>>, Unsupported> {
        *steps = steps
            .checked_sub(conjunctions.len().max(1))
            .filter(|_| depth < DEPTH_LIMIT)
            .ok_or(Unsupported::TooComplex)?;
        if let Some(target) = self.target(schema) {
            conjunctions = self.restrict(conjunctions, target, depth + 1, steps)?;
            if self.ref_hides_siblings {
                return Ok(conjunctions);
            }
        } else if self.ref_hides_siblings
            && schema.get("$ref").is_some()
            && !is_only_reference(schema)
        {
            return Err(Unsupported::UnresolvedReference);
        }
        check_well_formed(schema)?;
        if *schema == false || schema.get("not").is_some_and(allows_everything) {
            return Ok(Vec::new());
        }
        let lists = [
            schema.get("const").map(slice::from_ref),
            schema.get("enum").map(items),
        ];
        for conjunction in &mut conjunctions {
            conjunction.parts.push(schema);
            conjunction
                .lists
                .extend(lists.into_iter().flatten().map(|list| self.list(list)));
        }
        for part in items(&schema["allOf"]) {
            conjunctions = self.restrict(conjunctions, part, depth + 1, steps)?;
        }
        for keyword in ["anyOf", "oneOf"] {
            let Some(branches) = schema.get(keyword) else {
                continue;
            };
            let mut all = Vec::new();
            for (index, branch) in items(branches).iter().enumerate() {
                let mut taken = conjunctions.clone();
                if keyword == "oneOf" {
                    for conjunction in &mut taken {
                        conjunction.choices.push((branches, index));
                    }
                }
                all.extend(self.restrict(taken, branch, depth + 1, steps)?);
            }
            conjunctions = all;
        }
        Ok(conjunctions)
    }

    fn list(&self, values: &'a [Value]) -> Rc<Literals<'a>> {
        let mut lists = self.lists.borrow_mut();
        let list = lists.entry(ptr::from_ref(values));
        Rc::clone(list.or_insert_with(|| Rc::new(literals(values))))
    }
}

impl Unsupported {
    pub fn describe(&self) -> String {
        match self {
            Self::TooComplex => "changed, and is too complex to compare".to_owned(),
            Self::NotASchema => "changed, and one version is not a schema".to_owned(),
            Self::InvalidKeyword(keyword) => {
                format!("changed, and one version has an invalid `{keyword}`")
            }
            Self::UnresolvedReference => {
                "changed, and has a `$ref` that cannot be resolved".to_owned()
            }
        }
    }
}

pub fn is_only_reference(schema: &Value) -> bool {
    entries(schema).all(|(key, _)| key == "$ref" || is_annotation(key))
}

fn allows_everything(schema: &Value) -> bool {
    *schema == true || (schema.is_object() && entries(schema).all(|(key, _)| is_annotation(key)))
}

/// Rejects malformed keywords, which would appear to allow nothing and so be narrower than any
/// other schema.
fn check_well_formed(schema: &Value) -> Result<(), Unsupported> {
    if !schema.is_object() && !schema.is_boolean() {
        return Err(Unsupported::NotASchema);
    }
    let is_type = |name: &Value| name.as_str().is_some_and(JsonKind::is_type_name);
    let is_valid = |keyword: &str, operand: &Value| match (keyword, operand) {
        ("type", Value::Array(names)) => names.iter().all(is_type),
        ("type", name) => is_type(name),
        // Go writes an empty slice or map as null.
        ("required" | "properties", Value::Null) => true,
        ("properties", _) => operand.is_object(),
        _ => operand.is_array(),
    };
    let keywords = [
        "type",
        "enum",
        "required",
        "properties",
        "allOf",
        "anyOf",
        "oneOf",
    ];
    for keyword in keywords {
        if schema.get(keyword).is_some_and(|it| !is_valid(keyword, it)) {
            return Err(Unsupported::InvalidKeyword(keyword));
        }
    }
    Ok(())
}

fn size(value: &Value) -> usize {
    let children = items(value).iter().chain(entries(value).map(|(_, it)| it));
    1 + children.map(size).sum::<usize>()
}

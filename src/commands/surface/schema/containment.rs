//! This module searches for values that a narrow schema allows and a wide one may reject.

use std::{collections::BTreeSet, ptr};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{
    assertions::{self, Implication},
    conjunction::{Conjunction, TypeSlice},
    document::{SchemaDocument, Unsupported},
    equivalence::Equivalence,
    incompatibility::{Incompatibility, IncompatibilityKind},
    json_kind::JsonKind,
    keywords,
    role::SchemaRole,
    union_index::UnionIndex,
};
use crate::protocol::json_schema::entries;

/// A comparison may take this many steps, plus `STEPS_PER_VALUE` for each value in the documents.
const BASE_STEPS: usize = 100_000;
const STEPS_PER_VALUE: usize = 20;
/// The maximum number of incompatibilities listed. A shared type is reported once for each use.
const MAX_INCOMPATIBILITIES: usize = 100;
const DEPTH_LIMIT: usize = 64;

/// The state of one check that the narrow schema is contained in the wide one.
pub struct ContainmentChecker<'a> {
    pub(super) role: SchemaRole,
    pub(super) narrow: SchemaDocument<'a>,
    pub(super) wide: SchemaDocument<'a>,
    wide_is_new: bool,
    pub(super) equivalence: Equivalence<'a>,
    /// The memoized comparisons. One that is reached again while in progress, as in a recursive
    /// type, is assumed to hold.
    memo: IndexMap<[BTreeSet<*const Value>; 2], Vec<Incompatibility>>,
    depth: usize,
    steps_left: usize,
}

impl<'a> ContainmentChecker<'a> {
    pub fn check(
        role: SchemaRole,
        narrow: &SchemaDocument<'a>,
        wide: &SchemaDocument<'a>,
        wide_is_new: bool,
    ) -> Vec<Incompatibility> {
        let mut search = Self {
            role,
            narrow: narrow.clone(),
            wide: wide.clone(),
            wide_is_new,
            equivalence: Equivalence::new(narrow, wide),
            memo: IndexMap::new(),
            depth: 0,
            steps_left: BASE_STEPS + STEPS_PER_VALUE * (narrow.size + wide.size),
        };
        search.search(&[narrow.root], &[wide.root])
    }

    /// Returns whether the current schemas describe a call's whole arguments, which are always an
    /// object.
    pub(super) fn is_at_arguments(&self) -> bool {
        self.role == SchemaRole::Input && self.depth == 0
    }

    /// Deducts `steps` from the budget. Returns false once the budget is exhausted.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        self.steps_left > 0
    }

    /// Compares two sides, each a list of schemas that a value must all satisfy.
    pub(super) fn compare_schemas(
        &mut self,
        narrow: &[&'a Value],
        wide: &[&'a Value],
        path: &str,
    ) -> Vec<Incompatibility> {
        // A type that is used in many places is compared once.
        let key = [(&self.narrow, narrow), (&self.wide, wide)].map(|(document, all)| {
            let targets = all.iter().map(|schema| document.dereference(schema));
            targets.map(ptr::from_ref).collect()
        });
        if !self.memo.contains_key(&key) {
            let earlier = self.memo.len();
            self.memo.insert(key.clone(), Vec::new());
            self.depth += 1;
            let incompatibilities = self.search(narrow, wide);
            self.depth -= 1;
            if incompatibilities
                .iter()
                .any(Incompatibility::is_significant)
            {
                // Discard the successes found in the meantime, which may have assumed that this one
                // holds.
                let later = self.memo.split_off(earlier);
                self.memo
                    .extend(later.into_iter().filter(|(_, incompatibilities)| {
                        incompatibilities
                            .iter()
                            .any(Incompatibility::is_significant)
                    }));
            }
            self.memo.insert(key.clone(), incompatibilities);
        }
        let below = |incompatibility: &Incompatibility| Incompatibility {
            path: format!("{path}{}", incompatibility.path),
            ..incompatibility.clone()
        };
        self.memo[&key].iter().map(below).collect()
    }

    fn search(&mut self, narrow: &[&'a Value], wide: &[&'a Value]) -> Vec<Incompatibility> {
        if wide.iter().all(|wide| {
            (*wide == true && !self.is_at_arguments())
                || narrow
                    .iter()
                    .any(|narrow| self.equivalence.schemas(narrow, wide))
        }) {
            return Vec::new();
        }
        let mut incompatibilities = IndexSet::new();
        if let Err(unsupported) =
            self.collect_incompatibilities(narrow, wide, &mut incompatibilities)
        {
            incompatibilities.insert(Incompatibility::unproved(unsupported.describe()));
        }
        let mut incompatibilities = Vec::from_iter(incompatibilities);
        incompatibilities.sort_by_key(|incompatibility| incompatibility.kind);
        if let Some(kind) = incompatibilities
            .get(MAX_INCOMPATIBILITIES)
            .map(|incompatibility| incompatibility.kind)
        {
            incompatibilities.truncate(MAX_INCOMPATIBILITIES - 1);
            incompatibilities.push(Incompatibility::new(
                kind,
                "",
                "has more changes than are listed",
            ));
        }
        incompatibilities
    }

    fn collect_incompatibilities(
        &mut self,
        narrow: &[&'a Value],
        wide: &[&'a Value],
        incompatibilities: &mut IndexSet<Incompatibility>,
    ) -> Result<(), Unsupported> {
        if self.depth >= DEPTH_LIMIT || !self.spend(1) {
            return Err(Unsupported::TooComplex);
        }
        let narrow = self.narrow.conjunctions(narrow)?;
        let wide = UnionIndex::new(&self.wide, self.wide.conjunctions(wide)?);
        self.spend(narrow.len() + wide.conjunctions.len());
        let is_new_a_union = self.by_direction(wide.conjunctions.len(), narrow.len()) > 1;
        let counterparts = self.counterparts(&narrow, &wide);
        for (conjunction, counterpart) in narrow.iter().zip(counterparts) {
            for slice in conjunction.slices() {
                if slice.kind == JsonKind::Object || !self.is_at_arguments() {
                    incompatibilities.extend(self.compare_slice(
                        conjunction,
                        slice,
                        &wide,
                        counterpart,
                        is_new_a_union,
                    )?);
                }
            }
        }
        Ok(())
    }

    /// Compares a slice with one conjunction of the wide side.
    pub(super) fn compare_conjunctions(
        &mut self,
        conjunction: &Conjunction<'a>,
        slice: TypeSlice<'a>,
        wide: &Conjunction<'a>,
        is_new_a_union: bool,
    ) -> Vec<Incompatibility> {
        let mut incompatibilities = Vec::new();
        if slice.kind == JsonKind::Object {
            incompatibilities.extend(self.compare_fields(conjunction, wide, is_new_a_union));
        }
        for &part in &wide.parts {
            for (keyword, _) in
                entries(part).filter(|(keyword, _)| keywords::applies_to(keyword, slice.kind))
            {
                incompatibilities.extend(self.compare_keyword(conjunction, slice, part, keyword));
            }
        }
        if slice.kind == JsonKind::Object
            && !incompatibilities.is_empty()
            && self.is_now_any_object(conjunction, is_new_a_union)
        {
            return vec![Incompatibility::certain("", "can now be any object")];
        }
        // The items and fields of an enumerated value are not inspected.
        if slice.value.is_some() && matches!(slice.kind, JsonKind::Array | JsonKind::Object) {
            incompatibilities
                .iter_mut()
                .for_each(Incompatibility::mark_unproved);
        }
        incompatibilities
    }

    fn compare_keyword(
        &mut self,
        conjunction: &Conjunction<'a>,
        slice: TypeSlice<'a>,
        part: &'a Value,
        keyword: &'a str,
    ) -> Vec<Incompatibility> {
        let is_tuple = |part: &Value| part.get("prefixItems").is_some() || part["items"].is_array();
        let follows = match keyword {
            _ if keywords::is_expanded(keyword) || keywords::is_annotation(keyword) => {
                Implication::Yes
            }
            // `compare_fields` handles these.
            "properties" | "required" => Implication::Yes,
            "$ref" if self.wide.target(part).is_some() => Implication::Yes,
            // Every name is a string.
            "propertyNames" if part[keyword] == serde_json::json!({ "type": "string" }) => {
                Implication::Yes
            }
            "items" if !is_tuple(part) => {
                let own = Vec::from_iter(
                    conjunction
                        .parts
                        .iter()
                        .filter(|own| !is_tuple(own))
                        .filter_map(|own| own.get(keyword)),
                );
                let mut incompatibilities = self.compare_schemas(&own, &[&part[keyword]], "[]");
                if conjunction.parts.iter().copied().any(is_tuple) {
                    incompatibilities
                        .iter_mut()
                        .for_each(Incompatibility::mark_unproved);
                }
                return incompatibilities;
            }
            "additionalProperties" => return self.compare_additional_fields(conjunction, part),
            _ => match assertions::follows(keyword, &part[keyword], conjunction, slice) {
                Some(follows) => follows,
                None if self.has_same_keyword(conjunction, part, keyword) => Implication::Yes,
                None => Implication::Unknown,
            },
        };
        let kind = match follows {
            Implication::Yes => return Vec::new(),
            Implication::No => IncompatibilityKind::Certain,
            Implication::Unknown => IncompatibilityKind::Unproved,
        };
        let show = |operand: Option<&Value>| operand.map_or("none".to_owned(), Value::to_string);
        let [narrow, wide] = [conjunction.operands(keyword).next(), part.get(keyword)].map(show);
        let text = if narrow == wide {
            format!("changed in something that its `{keyword}` depends on")
        } else {
            let (old, new) = self.by_direction((narrow.as_str(), wide.as_str()), (&wide, &narrow));
            format!("had its `{keyword}` changed from {old} to {new}")
        };
        vec![Incompatibility::new(kind, "", text)]
    }

    /// Returns whether the narrow side has the same keyword. This is the only way for an
    /// unsupported keyword to hold.
    fn has_same_keyword(
        &mut self,
        conjunction: &Conjunction<'a>,
        part: &'a Value,
        keyword: &str,
    ) -> bool {
        let related_keywords = keywords::related_keywords(keyword);
        conjunction.parts.iter().any(|own| {
            if related_keywords.is_empty() {
                return self.equivalence.schemas(own, part);
            }
            related_keywords.iter().all(|keyword| {
                self.equivalence
                    .operands(keyword, own.get(keyword), part.get(keyword))
            })
        })
    }

    /// Chooses a value according to whether the wide schema is the new one.
    pub(super) fn by_direction<T>(&self, if_wide_is_new: T, otherwise: T) -> T {
        if self.wide_is_new {
            if_wide_is_new
        } else {
            otherwise
        }
    }
}

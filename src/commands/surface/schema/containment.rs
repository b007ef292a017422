//! This module searches for values that a narrow schema allows and a wide one may reject.

use std::{collections::BTreeSet, ptr};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{
    alternatives::Alternatives,
    assertions::{self, Implication},
    conjunction::{Conjunction, TypeSlice},
    document::{SchemaDocument, Unsupported},
    equivalence::Equivalence,
    incompatibility::{Incompatibility, IncompatibilityKind},
    json_kind::JsonKind,
    keywords,
    role::SchemaRole,
};
use crate::protocol::json_schema::entries;

/// A comparison may take this many steps, plus `STEPS_PER_VALUE` for each value in the documents.
const BASE_STEPS: usize = 100_000;
const STEPS_PER_VALUE: usize = 20;
/// The maximum number of incompatibilities listed. A shared type is reported once for each use.
const GAP_LIMIT: usize = 100;
const DEPTH_LIMIT: usize = 64;

/// The state of one check that the narrow schema is contained in the wide one.
pub struct Containment<'a> {
    pub(super) role: SchemaRole,
    pub(super) narrow: SchemaDocument<'a>,
    pub(super) wide: SchemaDocument<'a>,
    wide_is_new: bool,
    pub(super) likeness: Equivalence<'a>,
    /// The memoized comparisons. One that is reached again while in progress, as in a recursive
    /// type, is assumed to hold.
    answers: IndexMap<[BTreeSet<*const Value>; 2], Vec<Incompatibility>>,
    depth: usize,
    steps_left: usize,
}

impl<'a> Containment<'a> {
    pub fn gaps(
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
            likeness: Equivalence::new(narrow, wide),
            answers: IndexMap::new(),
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
    pub(super) fn of_schemas(
        &mut self,
        narrow: &[&'a Value],
        wide: &[&'a Value],
        path: &str,
    ) -> Vec<Incompatibility> {
        // A type that is used in many places is compared once.
        let question = [(&self.narrow, narrow), (&self.wide, wide)].map(|(document, all)| {
            let targets = all.iter().map(|schema| document.dereference(schema));
            targets.map(ptr::from_ref).collect()
        });
        if !self.answers.contains_key(&question) {
            let earlier = self.answers.len();
            self.answers.insert(question.clone(), Vec::new());
            self.depth += 1;
            let gaps = self.search(narrow, wide);
            self.depth -= 1;
            if gaps.iter().any(Incompatibility::counts) {
                // Discard the successes found in the meantime, which may have assumed that this one
                // holds.
                let later = self.answers.split_off(earlier);
                self.answers.extend(
                    later
                        .into_iter()
                        .filter(|(_, gaps)| gaps.iter().any(Incompatibility::counts)),
                );
            }
            self.answers.insert(question.clone(), gaps);
        }
        let below = |gap: &Incompatibility| Incompatibility {
            path: format!("{path}{}", gap.path),
            ..gap.clone()
        };
        self.answers[&question].iter().map(below).collect()
    }

    fn search(&mut self, narrow: &[&'a Value], wide: &[&'a Value]) -> Vec<Incompatibility> {
        if wide.iter().all(|wide| {
            (*wide == true && !self.is_at_arguments())
                || narrow
                    .iter()
                    .any(|narrow| self.likeness.schemas(narrow, wide))
        }) {
            return Vec::new();
        }
        let mut gaps = IndexSet::new();
        if let Err(unsupported) = self.collect_gaps(narrow, wide, &mut gaps) {
            gaps.insert(Incompatibility::unproved(unsupported.describe()));
        }
        let mut gaps = Vec::from_iter(gaps);
        gaps.sort_by_key(|gap| gap.kind);
        if let Some(kind) = gaps.get(GAP_LIMIT).map(|gap| gap.kind) {
            gaps.truncate(GAP_LIMIT - 1);
            gaps.push(Incompatibility::new(
                kind,
                "",
                "has more changes than are listed",
            ));
        }
        gaps
    }

    fn collect_gaps(
        &mut self,
        narrow: &[&'a Value],
        wide: &[&'a Value],
        gaps: &mut IndexSet<Incompatibility>,
    ) -> Result<(), Unsupported> {
        if self.depth >= DEPTH_LIMIT || !self.spend(1) {
            return Err(Unsupported::TooComplex);
        }
        let narrow = self.narrow.cases(narrow)?;
        let wide = Alternatives::new(&self.wide, self.wide.cases(wide)?);
        self.spend(narrow.len() + wide.cases.len());
        let is_new_a_union = self.tense(wide.cases.len(), narrow.len()) > 1;
        let counterparts = self.counterparts(&narrow, &wide);
        for (case, counterpart) in narrow.iter().zip(counterparts) {
            for slice in case.slices() {
                if slice.kind == JsonKind::Object || !self.is_at_arguments() {
                    gaps.extend(self.of_slice(case, slice, &wide, counterpart, is_new_a_union)?);
                }
            }
        }
        Ok(())
    }

    /// Compares a slice with one conjunction of the wide side.
    pub(super) fn of_cases(
        &mut self,
        case: &Conjunction<'a>,
        slice: TypeSlice<'a>,
        wide: &Conjunction<'a>,
        is_new_a_union: bool,
    ) -> Vec<Incompatibility> {
        let mut gaps = Vec::new();
        if slice.kind == JsonKind::Object {
            gaps.extend(self.of_fields(case, wide, is_new_a_union));
        }
        for &part in &wide.parts {
            for (keyword, _) in
                entries(part).filter(|(keyword, _)| keywords::concerns(keyword, slice.kind))
            {
                gaps.extend(self.of_keyword(case, slice, part, keyword));
            }
        }
        if slice.kind == JsonKind::Object
            && !gaps.is_empty()
            && self.is_now_any_object(case, is_new_a_union)
        {
            return vec![Incompatibility::certain("", "can now be any object")];
        }
        // The items and fields of an enumerated value are not inspected.
        if slice.value.is_some() && matches!(slice.kind, JsonKind::Array | JsonKind::Object) {
            gaps.iter_mut().for_each(Incompatibility::doubt);
        }
        gaps
    }

    fn of_keyword(
        &mut self,
        case: &Conjunction<'a>,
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
                    case.parts
                        .iter()
                        .filter(|own| !is_tuple(own))
                        .filter_map(|own| own.get(keyword)),
                );
                let mut gaps = self.of_schemas(&own, &[&part[keyword]], "[]");
                if case.parts.iter().copied().any(is_tuple) {
                    gaps.iter_mut().for_each(Incompatibility::doubt);
                }
                return gaps;
            }
            "additionalProperties" => return self.of_other_fields(case, part),
            _ => match assertions::follows(keyword, &part[keyword], case, slice) {
                Some(follows) => follows,
                None if self.is_repeated(case, part, keyword) => Implication::Yes,
                None => Implication::Unknown,
            },
        };
        let kind = match follows {
            Implication::Yes => return Vec::new(),
            Implication::No => IncompatibilityKind::Certain,
            Implication::Unknown => IncompatibilityKind::Unproved,
        };
        let show = |operand: Option<&Value>| operand.map_or("none".to_owned(), Value::to_string);
        let [narrow, wide] = [case.operands(keyword).next(), part.get(keyword)].map(show);
        let text = if narrow == wide {
            format!("changed in something that its `{keyword}` depends on")
        } else {
            let (old, new) = self.tense((narrow.as_str(), wide.as_str()), (&wide, &narrow));
            format!("had its `{keyword}` changed from {old} to {new}")
        };
        vec![Incompatibility::new(kind, "", text)]
    }

    /// Returns whether the narrow side has the same keyword. This is the only way for an
    /// unsupported keyword to hold.
    fn is_repeated(&mut self, case: &Conjunction<'a>, part: &'a Value, keyword: &str) -> bool {
        let family = keywords::family(keyword);
        case.parts.iter().any(|own| {
            if family.is_empty() {
                return self.likeness.schemas(own, part);
            }
            family.iter().all(|keyword| {
                self.likeness
                    .operands(keyword, own.get(keyword), part.get(keyword))
            })
        })
    }

    /// Chooses a value according to whether the wide schema is the new one.
    pub(super) fn tense<T>(&self, if_wide_is_new: T, otherwise: T) -> T {
        if self.wide_is_new {
            if_wide_is_new
        } else {
            otherwise
        }
    }
}

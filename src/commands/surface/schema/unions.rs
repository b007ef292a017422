//! This module implements the containment check for the branches of an `anyOf` or a `oneOf`.

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use super::{
    conjunction::{Conjunction, TypeSlice},
    containment::ContainmentChecker,
    document::{SchemaDocument, Unsupported},
    incompatibility::{Incompatibility, IncompatibilityKind},
    json_kind::JsonKind,
    union_index::{LINEAR_SEARCH_LIMIT, UnionIndex},
};

impl<'a> ContainmentChecker<'a> {
    /// Finds, for each narrow conjunction, a wide one with the same fingerprint to try first.
    pub(super) fn counterparts(
        &mut self,
        narrow: &[Conjunction<'a>],
        wide: &UnionIndex<'a>,
    ) -> Vec<Option<usize>> {
        if wide.conjunctions.len() <= LINEAR_SEARCH_LIMIT {
            return vec![None; narrow.len()];
        }
        let mut fingerprint = |side, conjunction: &Conjunction<'a>| {
            Some(
                self.equivalence
                    .fingerprint(side, conjunction.parts.last()?),
            )
        };
        let positions: HashMap<_, _> = (0..wide.conjunctions.len())
            .map(|index| (fingerprint(1, &wide.conjunctions[index]), index))
            .collect();
        let find = |conjunction| positions.get(&fingerprint(0, conjunction)).copied();
        narrow.iter().map(find).collect()
    }

    /// Compares a slice with the wide side, and returns the incompatibilities with the closest
    /// conjunction.
    pub(super) fn compare_slice(
        &mut self,
        conjunction: &Conjunction<'a>,
        slice: TypeSlice<'a>,
        wide: &UnionIndex<'a>,
        counterpart: Option<usize>,
        is_new_a_union: bool,
    ) -> Result<Vec<Incompatibility>, Unsupported> {
        let shortlists = wide.shortlists(&self.narrow, conjunction, slice);
        let mut unlisted = wide.unlisted(slice.kind);
        if !shortlists.is_empty() {
            // These cannot match, but the nearest of them explains the change.
            unlisted = &unlisted[..LINEAR_SEARCH_LIMIT];
        }
        let was_nullable = conjunction.operands("nullable").any(|flag| *flag == true);
        let mut seen = HashSet::new();
        let candidates = counterpart
            .into_iter()
            .chain(slice.value.iter().flat_map(|_| wide.listing(slice)))
            .chain(shortlists.iter().flatten().chain(unlisted).copied())
            .filter(|&index| seen.insert(index))
            .map(|index| &wide.conjunctions[index])
            .filter(|other| other.has_kind(slice.kind, was_nullable))
            .filter(|other| match slice.value {
                Some(value) => other.may_be(value),
                None => !other.lists_values(),
            });

        let weight = |incompatibilities: &[Incompatibility]| {
            (
                incompatibilities
                    .iter()
                    .filter(|incompatibility| incompatibility.is_significant())
                    .count(),
                incompatibilities.len(),
            )
        };
        let mut nearest: Option<Vec<Incompatibility>> = None;
        for (tried, other) in candidates.enumerate() {
            if !self.spend(1) {
                return Err(Unsupported::TooComplex);
            }
            let mut incompatibilities =
                self.compare_conjunctions(conjunction, slice, other, is_new_a_union);
            if weight(&incompatibilities).0 == 0
                && self.may_fit_two_branches(conjunction, slice, other, wide)
            {
                incompatibilities.push(Incompatibility::unproved(
                    "has a changed `oneOf`, whose branches may overlap",
                ));
            }
            let (counted, all) = weight(&incompatibilities);
            if all == 0
                || (counted == 0 && (tried >= LINEAR_SEARCH_LIMIT || !shortlists.is_empty()))
            {
                return Ok(incompatibilities);
            }
            nearest = nearest
                .filter(|known| weight(known) <= (counted, all))
                .or(Some(incompatibilities));
        }

        let mut incompatibilities = match nearest {
            // Several alternatives may allow together what none allows alone.
            Some(mut incompatibilities)
                if slice.value.is_none() && self.is_split(conjunction, slice, wide) =>
            {
                incompatibilities
                    .iter_mut()
                    .for_each(Incompatibility::mark_unproved);
                incompatibilities
            }
            Some(incompatibilities) => incompatibilities,
            None => vec![self.missing(conjunction, slice, wide)],
        };
        // Such a keyword may have ruled out the very values that are missing.
        if has_conditions(&self.narrow, conjunction)
            && !wide
                .conjunctions
                .iter()
                .take(LINEAR_SEARCH_LIMIT)
                .any(|other| has_conditions(&self.wide, other))
        {
            incompatibilities
                .iter_mut()
                .for_each(Incompatibility::mark_unproved);
        }
        Ok(incompatibilities)
    }

    /// Describes a slice for which the wide side has no candidate conjunction.
    fn missing(
        &self,
        conjunction: &Conjunction<'a>,
        slice: TypeSlice<'a>,
        wide: &UnionIndex<'a>,
    ) -> Incompatibility {
        let noun = slice.kind.noun();
        let (kind, what) = match slice.value {
            _ if !wide.has_kind(slice.kind) => (IncompatibilityKind::Certain, noun.to_owned()),
            Some(value) => (IncompatibilityKind::Certain, value.to_string()),
            None => {
                // The enumeration may cover every value, for example of a short range.
                let kind = if conjunction.restricts(slice.kind) {
                    IncompatibilityKind::Unproved
                } else {
                    IncompatibilityKind::Certain
                };
                (kind, format!("{noun} other than the enumerated values"))
            }
        };
        let text = format!("can {} be {what}", self.by_direction("no longer", "now"));
        Incompatibility::new(kind, "", text)
    }

    /// Returns whether a value that satisfies `chosen` may match a second branch of one of its
    /// `oneOf`s.
    fn may_fit_two_branches(
        &mut self,
        conjunction: &Conjunction<'a>,
        slice: TypeSlice<'a>,
        chosen: &Conjunction<'a>,
        wide: &UnionIndex<'a>,
    ) -> bool {
        chosen.choices.iter().any(|&(branches, taken)| {
            let is_unchanged = conjunction.choices.iter().any(|(own, _)| {
                self.equivalence
                    .operands("oneOf", Some(own), Some(branches))
            });
            let is_other_branch = |other: &Conjunction<'a>| {
                let mut choices = other.choices.iter();
                choices.any(|&(theirs, index)| ptr::eq(theirs, branches) && index != taken)
            };
            !is_unchanged && self.overlaps_at_least(1, conjunction, slice, wide, is_other_branch)
        })
    }

    fn is_split(
        &mut self,
        conjunction: &Conjunction<'a>,
        slice: TypeSlice<'a>,
        wide: &UnionIndex<'a>,
    ) -> bool {
        wide.conjunctions.len() > 1 && self.overlaps_at_least(2, conjunction, slice, wide, |_| true)
    }

    /// Returns whether at least `count` of the chosen wide conjunctions may share a value with the
    /// slice.
    fn overlaps_at_least(
        &mut self,
        count: usize,
        conjunction: &Conjunction<'a>,
        slice: TypeSlice<'a>,
        wide: &UnionIndex<'a>,
        is_chosen: impl Fn(&Conjunction<'a>) -> bool,
    ) -> bool {
        let shortlists = wide.shortlists(&self.narrow, conjunction, slice);
        let shortest = shortlists.iter().min_by_key(|list| list.len());
        let unlisted = shortest.map_or(wide.unlisted(slice.kind), Vec::as_slice);
        wide.listing(slice)
            .chain(unlisted.iter().copied())
            .map(|index| &wide.conjunctions[index])
            .filter(|other| is_chosen(other))
            .filter(|other| {
                slice.kind != JsonKind::Object
                    || !self.spend(1)
                    || !self.are_disjoint(conjunction, other)
            })
            .nth(count - 1)
            .is_some()
    }

    /// Returns whether no object satisfies both, as when the variants of an enum have different
    /// tags.
    fn are_disjoint(&self, conjunction: &Conjunction<'a>, other: &Conjunction<'a>) -> bool {
        conjunction.required().chain(other.required()).any(|name| {
            let own = self.narrow.few_conjunctions(&conjunction.field(name));
            let theirs = self.wide.few_conjunctions(&other.field(name));
            own.zip(theirs).is_some_and(|(own, theirs)| {
                let mut slices = own.iter().flat_map(Conjunction::slices);
                slices.all(|slice| theirs.iter().all(|their| !their.may_overlap(slice)))
            })
        })
    }
}

/// Returns whether the conjunction excludes values through keywords that are not interpreted.
fn has_conditions<'a>(document: &SchemaDocument<'a>, conjunction: &Conjunction<'a>) -> bool {
    conjunction.parts.iter().any(|part| {
        part.get("not").is_some()
            || part.get("if").is_some()
            || (part.get("$ref").is_some() && document.target(part).is_none())
    })
}

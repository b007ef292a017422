//! This module implements the containment check for an object's fields.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use super::{
    conjunction::Conjunction,
    containment::ContainmentChecker,
    incompatibility::{Incompatibility, IncompatibilityKind},
    json_kind::JsonKind,
    keywords,
    role::SchemaRole,
};
use crate::protocol::json_schema::{entries, items};

impl<'a> ContainmentChecker<'a> {
    pub(super) fn compare_fields(
        &mut self,
        conjunction: &Conjunction<'a>,
        wide: &Conjunction<'a>,
        is_new_a_union: bool,
    ) -> Vec<Incompatibility> {
        let [own, theirs] = [conjunction, wide].map(|side| side.fields().collect::<IndexSet<_>>());
        let (old_names, new_names) = self.by_direction((&own, &theirs), (&theirs, &own));
        let (old, new) = self.by_direction((conjunction, wide), (wide, conjunction));
        let was_struct = (self.is_at_arguments() || has_type(old))
            && old
                .operands("additionalProperties")
                .all(|rest| *rest == false);
        let is_free_form = self.is_free_form(new, is_new_a_union);
        let mut incompatibilities = Vec::new();
        for name in own.union(&theirs) {
            let path = format!(".{name}");
            if !new_names.contains(name) && !is_free_form {
                // For an input, the search from old to new finds the fields that were actually
                // removed.
                let text = match self.role {
                    SchemaRole::Input => {
                        self.by_direction("was removed", "is missing from a new alternative")
                    }
                    SchemaRole::Output => "was removed",
                };
                incompatibilities.push(Incompatibility::certain(&path, text));
                continue;
            }
            if !old_names.contains(name) {
                incompatibilities.push(Incompatibility::new(
                    IncompatibilityKind::Addition,
                    &path,
                    "was added",
                ));
                // A map, unlike a struct, already accepted this name, so its values must be
                // compared.
                if was_struct {
                    continue;
                }
            }
            incompatibilities.extend(self.compare_schemas(
                &conjunction.field(name),
                &wide.field(name),
                &path,
            ));
        }
        let required: HashSet<_> = conjunction.required().collect();
        let text = self.by_direction("is now required", "is no longer required");
        let newly_required = wide.required().filter(|name| !required.contains(name));
        incompatibilities
            .extend(newly_required.map(|name| Incompatibility::certain(&format!(".{name}"), text)));
        incompatibilities
    }

    /// Returns whether a new input is meant to accept any field, as opposed to a struct whose last
    /// field was removed.
    fn is_free_form(&self, new: &Conjunction<'a>, is_in_union: bool) -> bool {
        let is_map = new.operands("additionalProperties").next().is_some() || !has_type(new);
        self.role == SchemaRole::Input
            && new.fields().next().is_none()
            && !new.is_closed()
            && (is_in_union || (is_map && !self.is_at_arguments()))
    }

    /// Returns whether the narrow conjunction is a new input that accepts every object.
    pub(super) fn is_now_any_object(
        &self,
        conjunction: &Conjunction<'a>,
        is_in_union: bool,
    ) -> bool {
        let restricts = |(keyword, operand): (&String, &Value)| match keyword.as_str() {
            "properties" | "$ref" => false,
            "required" => !items(operand).is_empty(),
            "additionalProperties" => *operand != true && *operand != serde_json::json!({}),
            _ if keywords::is_annotation(keyword) || keywords::is_expanded(keyword) => false,
            _ => keywords::applies_to(keyword, JsonKind::Object),
        };
        self.by_direction(false, true)
            && self.is_free_form(conjunction, is_in_union)
            && !conjunction.lists_values()
            && !conjunction
                .parts
                .iter()
                .copied()
                .flat_map(entries)
                .any(restricts)
    }

    /// Compares the schemas of the fields that neither side names.
    pub(super) fn compare_additional_fields(
        &mut self,
        conjunction: &Conjunction<'a>,
        part: &'a Value,
    ) -> Vec<Incompatibility> {
        const PATTERNS: &str = "patternProperties";
        let mut own = conjunction.parts.clone();
        own.retain(|own| {
            own.get(PATTERNS).is_none()
                || self
                    .equivalence
                    .operands(PATTERNS, own.get(PATTERNS), part.get(PATTERNS))
        });
        let own = Vec::from_iter(own.iter().filter_map(|own| own.get("additionalProperties")));
        let rest = &part["additionalProperties"];
        let mut incompatibilities = self.compare_schemas(&own, &[rest], ".*");
        if *rest == false && !incompatibilities.is_empty() {
            incompatibilities = vec![Incompatibility::certain(
                "",
                format!(
                    "can {} have additional fields",
                    self.by_direction("no longer", "now")
                ),
            )];
        }
        // The named fields are not matched against the patterns.
        if part.get(PATTERNS).is_some()
            && conjunction
                .fields()
                .any(|name| part["properties"].get(name).is_none())
        {
            incompatibilities.push(Incompatibility::unproved(
                "changed in something that its `patternProperties` depends on",
            ));
        }
        incompatibilities
    }
}

fn has_type(conjunction: &Conjunction) -> bool {
    conjunction.operands("type").next().is_some()
}

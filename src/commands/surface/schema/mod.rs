//! This module classifies the changes between two versions of a schema.
//!
//! An input schema may only widen, and an output schema may only narrow. Both reduce to one
//! question: does every value of a *narrow* schema satisfy a *wide* one? A change is compatible
//! only if that is proved.

mod assertions;
mod conjunction;
mod containment;
mod document;
mod equivalence;
mod fields;
mod incompatibility;
mod json_kind;
mod keywords;
mod literal;
mod role;
mod union_index;
mod unions;

use indexmap::IndexSet;
use serde_json::Value;

use self::{
    containment::ContainmentChecker,
    document::SchemaDocument,
    equivalence::Equivalence,
    incompatibility::{Incompatibility, IncompatibilityKind},
};
use super::change::{breaking, compatible, unproved};
use crate::protocol::{
    json_schema::{self, entries},
    rules::Violation,
};

pub use role::SchemaRole;

pub fn changes(role: SchemaRole, old: &Value, new: &Value) -> Vec<Violation> {
    let noun = match role {
        SchemaRole::Input => "input",
        SchemaRole::Output => "output",
    };
    // An empty schema is recorded as an absent one.
    let [old, new] = [old, new].map(|it| if it.is_null() { &Value::Bool(true) } else { it });
    let (old, new) = (SchemaDocument::new(old), SchemaDocument::new(new));
    if let Some(reason) = incomparable_reason(&old, &new) {
        return vec![unproved(format!("the {noun} changed, and {reason}"))];
    }
    let narrowed = ContainmentChecker::check(role, &old, &new, true);
    let widened = ContainmentChecker::check(role, &new, &old, false);
    let (harmful, harmless) = match role {
        SchemaRole::Input => (narrowed, widened),
        SchemaRole::Output => (widened, narrowed),
    };

    let describe = |Incompatibility { path, text, .. }: &Incompatibility| match path.as_str() {
        "" => format!("the {noun} {text}"),
        path => format!("the {noun} `{}` {text}", path.trim_start_matches('.')),
    };
    let (harmful, additions): (Vec<_>, Vec<_>) = harmful
        .into_iter()
        .partition(Incompatibility::is_significant);
    let mut all: IndexSet<_> = harmful
        .iter()
        .map(|incompatibility| match incompatibility.kind {
            IncompatibilityKind::Certain => breaking(describe(incompatibility)),
            _ => unproved(describe(incompatibility)),
        })
        .collect();
    let others = additions.iter().chain(&harmless);
    let others = others.filter(|incompatibility| {
        harmful
            .iter()
            .all(|known| known.path != incompatibility.path)
    });
    all.extend(others.map(|incompatibility| compatible(describe(incompatibility))));
    if all.is_empty() && !Equivalence::with_annotations(&old, &new).schemas(old.root, new.root) {
        all.insert(compatible(format!(
            "the {noun} schema allows the same values, but its descriptions, defaults or structure changed"
        )));
    }
    all.into_iter().collect()
}

/// Returns the reason that two schemas cannot be compared at all, if there is one.
fn incomparable_reason(old: &SchemaDocument, new: &SchemaDocument) -> Option<String> {
    let is_dialect_changed = old.ref_hides_siblings != new.ref_hides_siblings;
    for root in [old.root, new.root] {
        for each in json_schema::subschemas(root) {
            // References below a nested `$id` do not resolve against the root.
            if !std::ptr::eq(each.base, root) {
                return Some("has a nested `$id`".to_owned());
            }
            for (keyword, _) in entries(each.schema) {
                if ["$dynamicRef", "$recursiveRef"].contains(&keyword.as_str()) {
                    return Some(format!("has a `{keyword}`"));
                }
                if is_dialect_changed && keywords::depends_on_dialect(keyword) {
                    return Some(format!(
                        "its new `$schema` may interpret `{keyword}` differently"
                    ));
                }
            }
        }
    }
    None
}

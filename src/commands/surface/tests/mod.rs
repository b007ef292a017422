//! These tests compare surfaces without starting a server.

mod classification;
mod scale;
mod soundness;

use serde_json::Value;

use super::{compare, model::Surface};
use crate::protocol::{
    ListKind,
    rules::{Rule, Violation},
};

/// Compares two surfaces that each have one item, or none for null.
fn changes(kind: ListKind, old: Value, new: Value) -> Vec<Violation> {
    let [old, new] = [old, new].map(|mut item| {
        if item.is_object() {
            item[kind.item_key()] = "it".into();
        }
        let mut surface = Surface::default();
        for empty in ListKind::ALL {
            surface.insert(empty, Vec::new());
        }
        surface.insert(kind, vec![item]);
        surface
    });
    compare::changes(&old, &new)
}

fn is_breaking(change: &Violation) -> bool {
    change.rule == Rule::SurfaceBreaking
}

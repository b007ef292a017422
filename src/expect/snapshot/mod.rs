//! Parses `expect.snapshot`, and renders and stores the snapshots that `--update` saves.

pub mod render;
pub mod store;

use std::path::PathBuf;

pub use render::SnapshotContext;
pub use store::{SnapshotKey, Snapshots, remove_snapshot, unused_snapshots};

use super::{Redactions, table::non_empty_table};
use crate::syntax::{
    document::{Diagnostic, Diagnostics, Fields, Node, NodeKind},
    vars::Text,
};

/// The options of `expect.snapshot`.
#[derive(Debug, Default)]
pub struct Snapshot {
    name: Option<String>,
    pub redact: Redactions,
}

impl Snapshot {
    pub fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<Self> {
        match node.kind {
            NodeKind::Bool(true) => return Some(Self::default()),
            NodeKind::Table(_) => diagnostics.keep(non_empty_table(node, "`expect.snapshot`"))?,
            _ => {
                return diagnostics
                    .reject(node.mismatch("`true`, or a table of `name` and `redact`"));
            }
        };
        let mut fields = Fields::new(
            node,
            "`expect.snapshot`",
            &[&["name", "redact"]],
            diagnostics,
        )?;
        let name = fields.get("name", |node| match node.name()?.value {
            name if name.contains("${") => Err(Diagnostic::at(
                &node.span,
                "a snapshot's name cannot contain variables",
            )
            .help("each row already has its own snapshot")),
            name => Ok(name),
        });
        Some(Self {
            name,
            redact: Redactions::read(&mut fields),
        })
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.redact.visit(visit);
    }

    pub fn file(&self, key: &SnapshotKey) -> PathBuf {
        key.file(self.name.as_deref())
    }
}

//! This module handles the snapshots that no case uses any more.

use std::{collections::HashSet, path::PathBuf};

use super::Emitter;
use crate::{
    config::Project,
    events::Event,
    expect::{remove_snapshot, unused_snapshots},
    syntax::document::Diagnostic,
};

/// Warns of each unused snapshot, or removes it.
pub fn handle_unused_snapshots(
    project: &Project,
    in_use: &HashSet<PathBuf>,
    remove: bool,
    emitter: &Emitter,
) {
    for file in unused_snapshots(&project.suite_dirs(), in_use) {
        let shown = project.display_path(&file);
        emitter.emit(match remove.then(|| remove_snapshot(&file)) {
            None => Event::Warning(
                Diagnostic::new(format!("no case uses the snapshot {shown}"))
                    .help("`--update` removes it"),
            ),
            Some(Ok(())) => Event::Note {
                word: "Removed",
                text: shown,
            },
            Some(Err(error)) => Event::Warning(Diagnostic::new(format!(
                "failed to remove {shown}: {error}"
            ))),
        });
    }
}

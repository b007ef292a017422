//! This module handles the surface files of servers and profiles that no longer exist.

use std::fs;

use super::store::{OrphanedFile, orphans};
use crate::{
    events::{Event, Finding},
    protocol::rules::{Rule, Violation},
    runner::Launcher,
    syntax::document::Diagnostic,
};

/// Removes each orphaned file if `update` is set, and otherwise reports it as a breaking change.
pub fn handle_orphans(launcher: &Launcher, update: bool) {
    for orphan in orphans(launcher.project) {
        launcher.emitter.emit(match orphan {
            Ok(orphan) if update => remove(launcher, &orphan),
            Ok(orphan) => breaking_change(launcher, &orphan),
            Err(diagnostic) => Event::Warning(diagnostic),
        });
    }
}

fn remove(launcher: &Launcher, OrphanedFile { file, .. }: &OrphanedFile) -> Event {
    let text = launcher.project.display_path(file);
    match fs::remove_file(file) {
        Ok(()) => Event::Note {
            word: "Removed",
            text,
        },
        Err(error) => Event::Warning(Diagnostic::new(format!("failed to remove {text}: {error}"))),
    }
}

fn breaking_change(
    launcher: &Launcher,
    OrphanedFile {
        file,
        profile,
        server,
    }: &OrphanedFile,
) -> Event {
    let message = format!(
        "the server or its profile was removed, and {} records it",
        launcher.project.display_path(file)
    );
    Event::Finding(Finding::new(
        profile.as_str().into(),
        server.as_str().into(),
        Violation::new(Rule::SurfaceBreaking, message),
    ))
}

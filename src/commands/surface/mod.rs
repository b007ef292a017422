//! This module implements `surface`, which records what a server offers and later compares it with
//! that record.

mod change;
mod compare;
mod handshake;
mod listings;
mod model;
mod schema;
mod store;
#[cfg(test)]
mod tests;

use self::listings::Listings;
use crate::{
    events::Event,
    protocol::rules::{Rule, Violation},
    runner::{CaseError, ServerContext},
    syntax::document::Diagnostic,
};
pub use store::{OrphanedFile, orphans};

/// Writes the server's surface file, unless it is up to date.
pub async fn record(visit: &ServerContext<'_>) -> Result<(), CaseError> {
    let project = visit.launcher.project;
    let file = store::file(project, &visit.profile.name, &visit.server.name);
    let offered = Listings::ask(visit)
        .await?
        .to_surface(visit, &visit.portable_text());
    // Replace an unreadable file, since its error tells the user to record it again.
    if store::read(project, &file).ok().flatten().as_ref() != Some(&offered) {
        store::write(project, &file, &offered)?;
        let text = serde_json::json!([offered.server, offered.lists]).to_string();
        if visit.launcher.emitter.secrets.has_ordinary_secret(&text) {
            let seen = format!(
                "{} contains a secret that is too ordinary to mask",
                project.shown(&file)
            );
            visit.report([Violation::new(Rule::OrdinarySecret, seen)]);
        }
        visit.launcher.emitter.emit(Event::Note {
            word: "Recorded",
            text: project.shown(&file),
        });
    }
    Ok(())
}

/// Reports how the server differs from its recorded surface.
pub async fn verify(visit: &ServerContext<'_>) -> Result<(), CaseError> {
    let project = visit.launcher.project;
    let file = store::file(project, &visit.profile.name, &visit.server.name);
    let recorded = store::read(project, &file)?.ok_or_else(|| {
        Diagnostic::new(format!(
            "no surface is recorded in {}",
            project.shown(&file)
        ))
        .help("record it with `cargo mcp-test surface --update`, and commit the file")
    })?;
    let listings = Listings::ask(visit).await?;
    let changes_with = |rewrite: &dyn Fn(&str) -> String| {
        compare::changes(&recorded, &listings.to_surface(visit, rewrite))
    };
    let mut changes = changes_with(&visit.portable_text());
    if recorded.server.is_none() && !changes.is_empty() {
        // Version 1 files were written with different masking.
        changes = std::cmp::min_by_key(
            changes,
            changes_with(&|text| visit.format_1_text(text)),
            Vec::len,
        );
    }
    visit.report(changes);
    if recorded.server.is_none() {
        visit.launcher.emitter.emit(Event::Note {
            word: "Note",
            text: format!(
                "{} uses format version 1, so capabilities were not compared; `--update` records them",
                project.shown(&file)
            ),
        });
    }
    Ok(())
}

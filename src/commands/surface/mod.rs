//! This module implements `surface`, which records what a server offers and later compares it with
//! that record.

mod change;
mod compare;
mod handshake;
mod listings;
mod model;
mod orphans;
mod schema;
mod store;
#[cfg(test)]
mod tests;

use self::listings::Listings;
use crate::{
    events::Event,
    protocol::rules::{Rule, Violation},
    runner::{CaseError, StandaloneServer},
    syntax::document::Diagnostic,
};
pub use orphans::handle_orphans;

/// Writes the server's surface file, unless it is up to date.
pub async fn record(context: &StandaloneServer<'_>) -> Result<(), CaseError> {
    let project = context.launcher.project;
    let file = store::file(project, &context.profile.name, &context.server.name);
    let offered = Listings::fetch(context)
        .await?
        .to_surface(context, &context.redactor());
    // Replace an unreadable file, since its error tells the user to record it again.
    if store::read(project, &file).ok().flatten().as_ref() != Some(&offered) {
        store::write(project, &file, &offered)?;
        let text = serde_json::json!([offered.server, offered.lists]).to_string();
        if context.launcher.emitter.secrets.has_ordinary_secret(&text) {
            let message = format!(
                "{} contains a secret that is too ordinary to mask",
                project.display_path(&file)
            );
            context.report([Violation::new(Rule::OrdinarySecret, message)]);
        }
        context.launcher.emitter.emit(Event::Note {
            word: "Recorded",
            text: project.display_path(&file),
        });
    }
    Ok(())
}

/// Reports how the server differs from its recorded surface.
pub async fn verify(context: &StandaloneServer<'_>) -> Result<(), CaseError> {
    let project = context.launcher.project;
    let file = store::file(project, &context.profile.name, &context.server.name);
    let recorded = store::read(project, &file)?.ok_or_else(|| {
        Diagnostic::new(format!(
            "no surface is recorded in {}",
            project.display_path(&file)
        ))
        .help("record it with `cargo mcp-test surface --update`, and commit the file")
    })?;
    let listings = Listings::fetch(context).await?;
    let changes_with = |rewrite: &dyn Fn(&str) -> String| {
        compare::changes(&recorded, &listings.to_surface(context, rewrite))
    };
    let mut changes = changes_with(&context.redactor());
    if recorded.server.is_none() && !changes.is_empty() {
        // Version 1 files were written with different masking.
        changes = std::cmp::min_by_key(
            changes,
            changes_with(&|text| context.redact_format_1(text)),
            Vec::len,
        );
    }
    context.report(changes);
    if recorded.server.is_none() {
        context.launcher.emitter.emit(Event::Note {
            word: "Note",
            text: format!(
                "{} uses format version 1, so capabilities were not compared; `--update` records them",
                project.display_path(&file)
            ),
        });
    }
    Ok(())
}

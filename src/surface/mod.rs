//! `surface`: what a server offers, recorded in a file and compared with that later.

mod change;
mod compare;
mod handshake;
mod offer;
mod schema;
mod store;
#[cfg(test)]
mod tests;

use self::offer::Surface;
pub use self::store::{Orphan, orphans};
use crate::{
    document::Problem,
    event::Event,
    run::{Setback, Visit},
};

pub async fn record(visit: &Visit<'_>) -> Result<(), Setback> {
    let project = visit.launcher.project;
    let file = store::file(project, &visit.profile.name, &visit.server.name);
    let offered = Surface::ask(visit).await?;
    // A file that cannot be read is replaced: its error says to record it again.
    if store::read(project, &file).ok().flatten().as_ref() != Some(&offered) {
        store::write(project, &file, &offered)?;
        visit.launcher.emitter.emit(Event::Note {
            word: "Recorded",
            text: project.shown(&file),
        });
    }
    Ok(())
}

pub async fn verify(visit: &Visit<'_>) -> Result<(), Setback> {
    let project = visit.launcher.project;
    let file = store::file(project, &visit.profile.name, &visit.server.name);
    let recorded = store::read(project, &file)?.ok_or_else(|| {
        Problem::new(format!(
            "no surface is recorded in {}",
            project.shown(&file)
        ))
        .help("record it with `cargo mcp-test surface --update`, and commit the file")
    })?;
    visit.report(compare::changes(&recorded, &Surface::ask(visit).await?));
    if recorded.server.is_none() {
        visit.launcher.emitter.emit(Event::Note {
            word: "Note",
            text: format!(
                "{} is of version 1, so capabilities were not compared; `--update` records them",
                project.shown(&file)
            ),
        });
    }
    Ok(())
}

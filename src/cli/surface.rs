//! This module implements `surface`, which records or compares what servers offer.

use std::fs;

use super::{
    Exit,
    per_server::{self, PerServerArgs},
    runtime,
};
use crate::{
    commands::surface::{self, OrphanedFile},
    events::{Event, Finding},
    protocol::rules::{Rule, Violation},
    runner::Launcher,
    syntax::document::Diagnostic,
};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    /// Record what the servers offer now
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    per_server: PerServerArgs,
}

pub fn run(
    Args {
        update,
        per_server: args,
    }: &Args,
) -> Result<Exit, Exit> {
    let (workspace, settings) = args.load("surface")?;
    let targets = per_server::select(&workspace)?;

    let mut runner = args.runner("surface", &workspace);
    runner.rerun.extend(update.then(|| "--update".to_owned()));
    runtime::with_reports(
        &workspace,
        &args.connection,
        settings,
        async |launcher, interrupt| {
            if *update {
                runner
                    .run(launcher, &targets, &interrupt, surface::record)
                    .await;
            } else {
                runner
                    .run(launcher, &targets, &interrupt, surface::verify)
                    .await;
            }
            if workspace.is_fully_selected() && !interrupt.is_cancelled() {
                for orphan in surface::orphans(&workspace.project) {
                    launcher.emitter.emit(match orphan {
                        Ok(orphan) if *update => remove(launcher, &orphan),
                        Ok(orphan) => missing(launcher, &orphan),
                        Err(diagnostic) => Event::Warning(diagnostic),
                    });
                }
            }
        },
    )
}

fn remove(launcher: &Launcher, OrphanedFile { file, .. }: &OrphanedFile) -> Event {
    let text = launcher.project.shown(file);
    match fs::remove_file(file) {
        Ok(()) => Event::Note {
            word: "Removed",
            text,
        },
        Err(error) => Event::Warning(Diagnostic::new(format!("cannot remove {text}: {error}"))),
    }
}

fn missing(
    launcher: &Launcher,
    OrphanedFile {
        file,
        profile,
        server,
    }: &OrphanedFile,
) -> Event {
    let seen = format!(
        "the server or its profile was removed, and {} records it",
        launcher.project.shown(file)
    );
    Event::Finding(Finding::new(
        profile.as_str().into(),
        server.as_str().into(),
        Violation::new(Rule::SurfaceBreaking, seen),
    ))
}

//! `surface`.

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
    tour: PerServerArgs,
}

pub fn run(Args { update, tour: args }: &Args) -> Result<Exit, Exit> {
    let (loaded, settings) = args.load("surface")?;
    let targets = per_server::select(&loaded, &args.common)?;
    let filter = args.common.servers.filter();
    let is_whole = filter.is_full() && filter.profiles.is_empty() && !args.common.ad_hoc.is_given();
    let mut tour = args.tour("surface", &loaded);
    tour.rerun.extend(update.then(|| "--update".to_owned()));
    runtime::with_reports(
        &loaded,
        &args.connection_args,
        settings,
        async |launcher, interrupt| {
            match update {
                true => {
                    tour.run(launcher, &targets, &interrupt, surface::record)
                        .await
                }
                false => {
                    tour.run(launcher, &targets, &interrupt, surface::verify)
                        .await
                }
            }
            if is_whole && !interrupt.is_cancelled() {
                for orphan in surface::orphans(&loaded.project) {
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

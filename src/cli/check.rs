//! `check`.

use std::{env, sync::Arc};

use super::{Exit, per_server::PerServerArgs, runtime};
use crate::{
    commands::check::{self, Repository},
    config::Project,
    events::{Event, Finding},
    runner::Emitter,
};

/// Stands for the server in a finding about skills.
const SKILLS: &str = "skills";

pub fn run(args: &PerServerArgs) -> Result<Exit, Exit> {
    let (loaded, settings) = args.load("check")?;
    let repository = Repository::scan(&loaded.project);
    let targets = match repository.contents() {
        Some(_) if loaded.project.server_names.is_empty() => Vec::new(),
        _ => super::per_server::select(&loaded, &args.common)?,
    };
    let tour = args.tour("check", &loaded);
    runtime::with_reports(
        &loaded,
        &args.connection_args,
        settings,
        async |launcher, interrupt| {
            check_skills(&repository, &loaded.project, &launcher.emitter);
            tour.run(launcher, &targets, &interrupt, check::examine)
                .await;
        },
    )
}

/// Skills belong to no one server, so the `allow` of any counts.
fn check_skills(repository: &Repository, project: &Project, emitter: &Emitter) {
    let Some(text) = repository.contents() else {
        return;
    };
    emitter.emit(Event::Note {
        word: "Checking",
        text,
    });

    for violation in repository.check(env::home_dir().as_deref()) {
        if !project.allows(violation.rule) {
            emitter.emit(Event::Finding(Finding::new(
                Arc::clone(&project.profiles[0].name),
                SKILLS.into(),
                violation,
            )));
        }
    }
}

//! This module implements `check`, which checks servers and skills without calling a tool.

use std::{env, sync::Arc};

use super::{Exit, per_server::PerServerArgs, runtime};
use crate::{
    commands::check::{self, Repository},
    config::Project,
    events::{Event, Finding},
    runner::Emitter,
};

/// The name that takes the place of a server in a finding about skills.
const SKILLS: &str = "skills";

pub fn run(args: &PerServerArgs) -> Result<Exit, Exit> {
    let (workspace, settings) = args.load("check")?;
    let repository = Repository::scan(&workspace.project);
    let targets = match repository.contents() {
        Some(_) if workspace.project.server_names.is_empty() => Vec::new(),
        _ => super::per_server::select(&workspace)?,
    };
    let runner = args.runner("check", &workspace);
    runtime::with_reports(
        &workspace,
        &args.connection,
        settings,
        async |launcher, interrupt| {
            check_skills(&repository, &workspace.project, &launcher.emitter);
            runner
                .run(launcher, &targets, &interrupt, check::examine)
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

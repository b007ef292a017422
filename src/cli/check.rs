//! This module implements `check`, which checks servers and skills without calling a tool.

use super::{Exit, per_server::PerServerArgs, runtime};
use crate::commands::check::{self, SkillsAndPlugins};

pub fn run(args: &PerServerArgs) -> Result<Exit, Exit> {
    let (workspace, settings) = args.load("check")?;
    let repository = SkillsAndPlugins::scan(&workspace.project);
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
            check::check_repository(&repository, &workspace.project, &launcher.emitter);
            runner
                .run(launcher, &targets, &interrupt, check::check_server)
                .await;
        },
    )
}

//! This module decides which cells a changed file can affect.

use std::path::Path;

use super::Cell;
use crate::{
    cargo::CargoWorkspace,
    config::{Launch, Project, Server},
};

/// Returns whether a change to the file `changed` can affect `cell`. Returns `true` when in doubt.
pub fn is_affected(
    cell: &Cell,
    changed: &Path,
    project: &Project,
    workspace: Option<&CargoWorkspace>,
) -> bool {
    let mut servers = cell.cases.iter().flat_map(|planned| &planned.servers);
    let declares = |server: &&Server| **server.span.file() == project.display_path(changed);
    let declares_mock = || {
        project
            .mocks
            .values()
            .any(|mock| **mock.span.file() == project.display_path(changed))
    };
    let dir = changed.parent().unwrap_or(changed);

    if project.suites.iter().any(|suite| suite.path == changed) {
        return cell.suite.path == changed || servers.any(declares) || declares_mock();
    }
    if changed.ends_with("_defaults.toml") {
        return cell.suite.path.starts_with(dir) || servers.any(declares) || declares_mock();
    }
    if dir == project.profile_dir()
        && changed
            .extension()
            .is_some_and(|extension| extension == "toml")
    {
        return cell
            .profile
            .lineage
            .iter()
            .any(|name| changed.file_stem().is_some_and(|stem| stem == &**name));
    }
    let is_rust = changed
        .extension()
        .is_some_and(|extension| extension == "rs");
    let Some(dependents) = workspace
        .filter(|_| is_rust)
        .and_then(|workspace| workspace.dependents_of(changed))
    else {
        return true;
    };
    let steps = cell
        .cases
        .iter()
        .flat_map(|planned| cell.steps(planned))
        .chain(cell.suite.all_hooks());
    steps.into_iter().any(|step| step.action.starts_program())
        || servers.any(|server| match &server.launch {
            Some(Launch::Crate(choice)) => dependents.contains(&choice.package.as_str()),
            _ => true,
        })
}

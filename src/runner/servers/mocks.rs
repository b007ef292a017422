//! This module creates the mocks of a test environment, and turns their failures into findings.

use std::{path::Path, sync::Arc};

use super::Launcher;
use crate::{
    config::{Profile, Server, Suite},
    mock::{MockFailure, MockSet, MockSettings, RecordingKey},
    protocol::rules::{Rule, Violation},
};

/// Returns the mocks for a cell of `suite`, or `None` if the project declares none. A command that
/// has no suite replays the recordings of all suites.
pub fn create(
    launcher: &Launcher,
    profile: &Profile,
    suite: Option<&Suite>,
    server: Option<&Server>,
    tmp: &Path,
) -> Option<Arc<MockSet>> {
    let project = launcher.project;
    if project.mocks.is_empty() {
        return None;
    }
    let key = |suite: &Suite| RecordingKey {
        suite_file: suite.path.clone(),
        profile: Arc::clone(&profile.name),
        server: server.map(|server| Arc::clone(&server.name)),
    };
    Some(MockSet::new(MockSettings {
        mocks: project.mocks.values().cloned().collect(),
        root: project.root.clone(),
        tmp: tmp.to_owned(),
        secrets: Arc::clone(&launcher.emitter.secrets),
        observer: launcher
            .shows_traffic
            .then(|| launcher.emitter.observer(profile.name.to_string())),
        recordings: Arc::clone(&launcher.recordings),
        recording_keys: suite
            .map_or(&project.suites[..], std::slice::from_ref)
            .iter()
            .map(key)
            .collect(),
    }))
}

/// Describes a request that came while no case ran.
pub fn to_violation(failure: MockFailure) -> Violation {
    let lines = failure
        .diagnostics
        .into_iter()
        .flat_map(|diagnostic| [diagnostic.message].into_iter().chain(diagnostic.help));
    let message = format!("outside any case, {}", Vec::from_iter(lines).join("\n"));
    Violation::new(Rule::UnmatchedRequest, message).about(failure.subject)
}

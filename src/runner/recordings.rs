//! This module saves the recordings of a run with `--record`.

use super::Launcher;
use crate::{
    events::Event, mock::RecordingKey, plan::Cell, protocol::rules::Rule,
    syntax::document::Diagnostic,
};

/// Writes the recordings that have changed. If `cells` have
/// `all_cases` of their suites, the exchanges of cases that no longer exist are removed.
pub fn save_recordings(launcher: &Launcher, cells: &[Cell], all_cases: bool) {
    let (emitter, project) = (&launcher.emitter, launcher.project);
    let warn = |rule: Rule, message| {
        if !project.allows(rule) {
            emitter.emit(Event::Warning(
                Diagnostic::new(message).with_rule(rule).help(rule.advice()),
            ));
        }
    };
    if !launcher.recordings.are_used() {
        let text = "`--record` recorded nothing: no selected case used a mock that has `record`"
            .to_owned();
        emitter.emit(Event::Note { word: "Note", text });
    }
    let case_names = |key: &RecordingKey| {
        let is_own = |cell: &&Cell| {
            cell.suite.path == key.suite_file
                && cell.profile.name == key.profile
                && cell.server.map(|server| &server.name) == key.server.as_ref()
        };
        let cases = &cells.iter().find(is_own)?.cases;
        let is_complete = all_cases
            && cases
                .iter()
                .all(|planned| planned.case.options.only.is_none());
        is_complete.then(|| cases.iter().map(|planned| &*planned.name).collect())
    };

    for saved in launcher.recordings.save(&emitter.secrets, case_names) {
        if saved.has_ordinary_secret {
            warn(
                Rule::OrdinarySecret,
                format!(
                    "{} contains a secret that is too ordinary to mask",
                    saved.name
                ),
            );
        }

        if saved.may_break_cases {
            let message = format!(
                "in {}, a response from startup or `before-all` has changed, and only some cases were recorded",
                saved.name
            );
            warn(Rule::PartialRecording, message);
        }
        emitter.emit(match saved.outcome {
            Ok(()) => Event::Note {
                word: "Recorded",
                text: saved.name,
            },
            Err(error) => {
                Event::UnwrittenRecording(format!("failed to write {}: {error}", saved.name))
            }
        });
    }
    if all_cases {
        for (mock, path) in launcher.recordings.unused_redactions() {
            let message = format!("`{path}` selects nothing that the mock `{mock}` has recorded");
            warn(Rule::UnusedRedact, message);
        }
    }
}

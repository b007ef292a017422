//! This module formats GitHub Actions annotations, the only workflow commands that a run prints.

use std::path::Path;

use crate::{
    protocol::rules::Level,
    report::{
        console::{render, terminal::plain},
        escape::{one_line, printable},
        findings::{self, FindingGroup},
        run_record::RunRecord,
    },
};

/// The limit for each kind of annotation. GitHub shows only a few per step, and each repeats a
/// failure from the log.
const MAX_OF_A_KIND: usize = 50;

/// Returns the annotations for a run. `root` is the project root, relative to the top of the
/// repository.
pub fn annotations(record: &RunRecord, root: &Path) -> String {
    let place = |file: &str, line: usize| {
        let file = root.join(file).to_string_lossy().replace('\\', "/");
        format!("file={},line={line},", property(&file))
    };
    let mut text = String::new();
    for objection in &record.objections {
        text += &command(Level::Error, "", objection.name, &objection.message);
    }
    for failure in record.failures().iter().take(MAX_OF_A_KIND) {
        let first = failure.explanation.diagnostics.first();
        let place = match first.and_then(|diagnostic| diagnostic.excerpt.as_ref()) {
            Some(at) => place(&at.file, at.line),
            None => place(&failure.case.file, failure.case.line),
        };
        let message = plain(&render::failure(failure.explanation));
        text += &command(Level::Error, &place, &failure.title(), &message);
    }
    for group in findings::group(&record.findings).iter().take(MAX_OF_A_KIND) {
        let message = plain(&render::diagnostic(
            &group.diagnostic(FindingGroup::FEW),
            group.level,
        ));
        text += &command(group.level, "", &group.title(), &message);
    }
    for warning in record.warnings.iter().take(MAX_OF_A_KIND) {
        let at = warning.excerpt.as_ref();
        let place = at.map_or_else(String::new, |at| place(&at.file, at.line));
        text += &command(Level::Warning, &place, "mcp-test", &warning.message);
    }
    text
}

fn command(level: Level, place: &str, title: &str, message: &str) -> String {
    let (title, message) = (property(title), data(message.trim_end()));
    format!("::{level} {place}title={title}::{message}\n")
}

fn data(text: &str) -> String {
    let text = printable(text).replace("##[", "##\\u005b");
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&one_line(text))
        .replace(':', "%3A")
        .replace(',', "%2C")
}

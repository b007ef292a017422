//! This module stores the list of cases that `--failed` reruns.

use std::{
    collections::{BTreeSet, HashSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    events::{Outcome, SkipCause},
    report::{run_record::RunRecord, settings::Settings},
    util::atomic_write::write_atomically,
};

pub fn path(output_dir: &Path) -> PathBuf {
    output_dir.join("failed.json")
}

/// Returns the ids of the cases that, when last selected, failed, were not reached, or were in a
/// suite that violated a rule.
pub fn previous_failures(output_dir: &Path) -> Result<HashSet<String>, String> {
    let path = path(output_dir);
    match fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(HashSet::new()),
        read => read.map_err(|error| {
            let path = path.display();
            format!("failed to read {path}: {error}; run once without --failed")
        }),
    }
}

/// Updates the list with this run's results. Cases outside this run are kept, so that rerunning one
/// failure does not forget the others.
pub fn save(settings: &Settings, record: &RunRecord) -> io::Result<()> {
    let output_dir = &settings.output_dir;
    let earlier = previous_failures(output_dir).ok().map(BTreeSet::from_iter);
    let mut ids = earlier.clone().unwrap_or_default();
    ids.retain(|id| !settings.obsolete_ids.contains(id));
    for case in &record.cases {
        let suite = (Arc::clone(&case.profile), Arc::clone(&case.suite));
        let violated_rule = record.failing_suites.contains(&suite);
        let is_resolved = match &case.outcome {
            Outcome::Pass => {
                !violated_rule && (case.warnings.is_empty() || !settings.deny_warnings)
            }
            // It may fail again once its other profiles are selected.
            Outcome::Skip(skip) if matches!(skip.cause, SkipCause::UnverifiedTool(_)) => continue,
            Outcome::Skip(skip) if violated_rule && !skip.cause.lacks_credentials() => false,
            Outcome::Skip(skip) => skip.cause != SkipCause::NotRun,
            Outcome::Fail(_) | Outcome::Error(_) => false,
        };
        if !is_resolved {
            ids.insert(case.id());
        } else if !ids.is_empty() {
            ids.remove(&case.id());
        }
    }
    // Some file systems flush to disk when a file is replaced.
    if earlier.as_ref() == Some(&ids) {
        return Ok(());
    }
    write_atomically(&path(output_dir), |sink| {
        Ok(serde_json::to_writer_pretty(sink, &ids)?)
    })
}

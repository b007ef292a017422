//! Which snapshot belongs to which step.

use std::{collections::HashSet, path::PathBuf};

use super::{Cell, PlannedCase};
use crate::{
    config::{Hook, Step},
    expect::SnapshotKey,
};

/// How a step is told from its neighbours. The only step of a case needs no label.
pub fn step_label(hook: Option<Hook>, index: usize, count: usize) -> String {
    match hook {
        Some(hook) => format!("{} {}", hook.key(), index + 1),
        None if count == 1 => String::new(),
        None => (index + 1).to_string(),
    }
}

/// `planned` is absent for a hook that serves the whole cell.
pub fn snapshot_key(cell: &Cell, planned: Option<&PlannedCase>, step: String) -> SnapshotKey {
    SnapshotKey {
        suite_file: cell.suite.path.clone(),
        profile: cell.profile.name.to_string(),
        server: match planned {
            Some(planned) => cell.server_shown(planned),
            None => cell.server,
        }
        .map(|server| server.name.to_string()),
        case: planned
            .map(|planned| planned.name.to_string())
            .unwrap_or_default(),
        step,
    }
}

/// Every snapshot that some step of `cells` would use.
pub fn snapshot_files(cells: &[Cell]) -> HashSet<PathBuf> {
    let mut files = HashSet::new();
    for cell in cells {
        let mut note = |planned, hook, steps: Vec<&Step>| {
            for (index, step) in steps.iter().enumerate() {
                let key = snapshot_key(cell, planned, step_label(hook, index, steps.len()));
                files.extend(step.expect.snapshot_file(&key));
            }
        };
        for hook in [Hook::Setup, Hook::BeforeAll, Hook::AfterAll, Hook::Teardown] {
            note(None, Some(hook), cell.hooks(hook).collect());
        }
        for planned in &cell.cases {
            note(Some(planned), None, cell.steps(planned).collect());
            for hook in [Hook::BeforeEach, Hook::AfterEach] {
                note(Some(planned), Some(hook), cell.hooks(hook).collect());
            }
        }
    }
    files
}

//! This module maps steps to their snapshots.

use std::{collections::HashSet, path::PathBuf};

use super::{Cell, PlannedCase};
use crate::{
    config::{Hook, Step},
    expect::SnapshotKey,
};

/// Returns the label that distinguishes a step from its siblings. It is empty for the only step of
/// a case.
pub fn step_label(hook: Option<Hook>, index: usize, count: usize) -> String {
    match hook {
        Some(hook) => format!("{} {}", hook.key(), index + 1),
        None if count == 1 => String::new(),
        None => (index + 1).to_string(),
    }
}

/// Returns the key of a step's snapshot. `planned` is `None` for a hook that runs once for the
/// whole cell.
pub fn snapshot_key(cell: &Cell, planned: Option<&PlannedCase>, step: String) -> SnapshotKey {
    SnapshotKey {
        suite_file: cell.suite.path.clone(),
        profile: cell.profile.name.to_string(),
        server: match planned {
            Some(planned) => cell.reported_server(planned),
            None => cell.server,
        }
        .map(|server| server.name.to_string()),
        case: planned
            .map(|planned| planned.name.to_string())
            .unwrap_or_default(),
        step,
    }
}

/// Returns every snapshot file that a step in `cells` would use.
pub fn snapshot_files(cells: &[Cell]) -> HashSet<PathBuf> {
    let mut files = HashSet::new();
    for cell in cells {
        let mut add_files = |planned, hook, steps: Vec<&Step>| {
            for (index, step) in steps.iter().enumerate() {
                let key = snapshot_key(cell, planned, step_label(hook, index, steps.len()));
                files.extend(step.expect.snapshot_file(&key));
            }
        };
        for hook in [Hook::Setup, Hook::BeforeAll, Hook::AfterAll, Hook::Teardown] {
            add_files(None, Some(hook), cell.hooks(hook).collect());
        }
        for planned in &cell.cases {
            add_files(Some(planned), None, cell.steps(planned).collect());
            for hook in [Hook::BeforeEach, Hook::AfterEach] {
                add_files(Some(planned), Some(hook), cell.hooks(hook).collect());
            }
        }
    }
    files
}

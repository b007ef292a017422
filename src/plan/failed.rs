//! This module resolves `--failed`, allowing for cases that were renamed or removed since the last
//! run.

use std::collections::{BTreeSet, HashSet};

use super::Cell;

/// The name of the result that reports a failed `after-all` or `teardown`.
pub const AFTER_HOOKS: &str = "(after-hooks)";

/// The case ids that `--failed` selects.
pub struct FailedIds {
    /// The recorded ids, and all cases of each suite in which a recorded id no longer exists.
    pub selected: HashSet<String>,
    /// The recorded ids that no longer belong to a case.
    pub lost: BTreeSet<String>,
}

impl FailedIds {
    pub fn resolve(recorded: HashSet<String>, cells: &[Cell]) -> Self {
        let ids = |cell: &Cell| Vec::from_iter(cell.cases.iter().map(|planned| cell.id(planned)));
        let mut lost = BTreeSet::from_iter(recorded.iter().cloned());
        for id in cells.iter().filter(|_| !recorded.is_empty()).flat_map(ids) {
            lost.remove(&id);
        }
        let has_lost_case = |cell: &&Cell| {
            let prefix = format!("{}::{}::", cell.profile.name, cell.suite.id);
            lost.range(prefix.clone()..)
                .next()
                .is_some_and(|id| id.starts_with(&prefix))
        };
        let mut selected = recorded;
        selected.extend(cells.iter().filter(has_lost_case).flat_map(ids));
        Self { selected, lost }
    }
}

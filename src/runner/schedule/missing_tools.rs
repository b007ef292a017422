//! This module defers the results of cases whose tool a server does not list. Such a case is
//! skipped if another profile can run it, and fails if none can.

use std::{cell::RefCell, collections::BTreeMap, mem};

use crate::{
    events::CaseResult,
    plan::{CaseAcrossProfiles, Cell},
    runner::servers::MissingToolCase,
};

/// A result that has no outcome yet, and the tool that its case is missing.
pub type DeferredCase = (CaseResult, MissingToolCase);

#[derive(Default)]
struct AcrossProfilesState {
    /// The number of cases without their tool, including those that `missing-tool` has decided.
    missing_count: usize,
    deferred: Vec<DeferredCase>,
}

/// The cases whose outcome depends on the same case under the other profiles.
#[derive(Default)]
pub struct MissingTools(RefCell<BTreeMap<CaseAcrossProfiles, AcrossProfilesState>>);

impl MissingTools {
    /// Counts one more case of `group` whose tool is missing, and stores `deferred`. Returns all
    /// deferred cases of the group once it is certain that none of its cases can run.
    pub fn add(
        &self,
        settings: CaseAcrossProfiles,
        deferred: Option<DeferredCase>,
    ) -> Vec<DeferredCase> {
        let mut groups = self.0.borrow_mut();
        let state = groups.entry(settings).or_default();
        state.missing_count += 1;
        state.deferred.extend(deferred);
        if state.missing_count < settings.size {
            return Vec::new();
        }
        mem::take(&mut state.deferred)
    }

    /// Returns the remaining cases, each with whether a selected profile has its tool.
    pub fn take_remaining(&self, selected: &[Cell]) -> Vec<(CaseResult, MissingToolCase, bool)> {
        let groups = self.0.take();
        let mut sizes = BTreeMap::<CaseAcrossProfiles, usize>::new();
        for planned in selected.iter().flat_map(|cell| &cell.cases) {
            if planned.skip.is_none() && groups.contains_key(&planned.across_profiles) {
                *sizes.entry(planned.across_profiles).or_default() += 1;
            }
        }
        let remaining = groups.into_iter().flat_map(|(settings, state)| {
            let is_verified = sizes
                .get(&settings)
                .is_some_and(|size| *size > state.missing_count);
            state
                .deferred
                .into_iter()
                .map(move |(result, missing)| (result, missing, is_verified))
        });
        remaining.collect()
    }
}

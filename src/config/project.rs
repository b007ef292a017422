//! This module defines the loaded project.

use std::path::{Path, PathBuf};

use super::{Manifest, Profile, Suite, discover};
use crate::protocol::rules::Rule;

/// A project consists of the settings, profiles and suites under one root directory.
#[derive(Debug)]
pub struct Project {
    pub root: PathBuf,
    pub manifest: Manifest,
    /// The runnable profiles, sorted by name. The list is never empty.
    pub profiles: Vec<Profile>,
    /// The names of all declared servers, whether or not a profile enables them.
    pub server_names: Vec<String>,
    /// This is true if no server is declared, so that `LoadInputs::fallback` is used.
    pub uses_fallback: bool,
    pub suites: Vec<Suite>,
    /// The command-line paths that contain suites which would not otherwise be found.
    pub outside_paths: Vec<PathBuf>,
    /// This is true if a file could not be parsed. A name that is not found may be declared in that
    /// file.
    pub is_partial: bool,
}

impl Project {
    /// Formats a path for messages and reports.
    pub fn display_path(&self, path: &Path) -> String {
        discover::display_path(&self.root, path)
    }

    /// Returns whether any server allows `rule`. This silences warnings that do not belong to one
    /// server.
    pub fn allows(&self, rule: Rule) -> bool {
        self.profiles.iter().any(|profile| profile.allows(rule))
    }

    pub fn profile_dir(&self) -> PathBuf {
        discover::profile_dir(&self.root, &self.manifest)
    }

    /// Returns the directories that contain suites, except those nested in another of them.
    pub fn suite_dirs(&self) -> Vec<PathBuf> {
        let parents = self
            .suites
            .iter()
            .filter_map(|suite| suite.path.parent().map(PathBuf::from));
        let default_dir = self
            .manifest
            .suites
            .is_none()
            .then(|| self.root.join(discover::SUITES));
        let mut dirs: Vec<_> = parents.chain(default_dir).collect();
        dirs.sort();
        dirs.dedup_by(|inner, outer| inner.starts_with(outer));
        dirs
    }
}

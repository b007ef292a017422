//! This module defines the loaded project.

use std::path::{Path, PathBuf};

use super::{Manifest, Profile, Suite, discover};
use crate::protocol::rules::Rule;

#[derive(Debug)]
pub struct Project {
    pub root: PathBuf,
    pub manifest: Manifest,
    /// Those that can be run, by name. Never empty.
    pub profiles: Vec<Profile>,
    /// Of every declared server, whether or not a profile enables it.
    pub server_names: Vec<String>,
    /// No server is declared, so those of `LoadInputs::fallback` are taken.
    pub uses_fallback: bool,
    pub suites: Vec<Suite>,
    /// The paths from the command line that hold suites which would not be found without them.
    pub outside_paths: Vec<PathBuf>,
    /// A file could not be parsed, so a name that is not found may well be declared in it.
    pub is_partial: bool,
}

impl Project {
    /// A path as messages and reports show it.
    pub fn shown(&self, path: &Path) -> String {
        discover::shown(&self.root, path)
    }

    /// Whether any server allows the rule, which silences a warning that belongs to no one server.
    pub fn allows(&self, rule: Rule) -> bool {
        self.profiles.iter().any(|profile| profile.allows(rule))
    }

    pub fn profile_folder(&self) -> PathBuf {
        discover::profile_folder(&self.root, &self.manifest)
    }

    /// Where suites are kept, without the folders that lie in another.
    pub fn suite_folders(&self) -> Vec<PathBuf> {
        let parents = self
            .suites
            .iter()
            .filter_map(|suite| suite.path.parent().map(PathBuf::from));
        let usual = self
            .manifest
            .suites
            .is_none()
            .then(|| self.root.join(discover::SUITES));
        let mut folders: Vec<_> = parents.chain(usual).collect();
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        folders
    }
}

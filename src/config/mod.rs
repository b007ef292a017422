//! Files to a checked model. Every value keeps the place where it was written, and reading goes on
//! past a mistake, so that all of them are reported in one go.

mod action;
mod agent;
mod case;
mod case_options;
mod discover;
mod dotenv;
pub mod editor_schema;
pub mod json_cases;
mod load;
mod manifest;
mod name_pattern;
mod overlay;
mod profile;
mod server;
mod shared_keys;
mod step;
mod suite;

use std::path::{Path, PathBuf};

pub use action::{Action, RunCommand};
pub use agent::{AgentFailure, AgentStep};
pub use case::Case;
pub use case_options::{CaseOptions, MissingTool};
pub use dotenv::{find_dotenv, read_dotenv};
pub use load::{AD_HOC, LoadInputs, load};
pub use manifest::{FILE as SETTINGS_FILE, Manifest, is_settings_file};
pub use name_pattern::NamePattern;
pub use profile::Profile;
pub use server::{CrateSelection, Launch, Server};
pub use shared_keys::EnvTable;
pub use step::Step;
pub use suite::{Hook, Suite};

use crate::protocol::rules::Rule;

#[derive(Debug)]
pub struct Project {
    pub root: PathBuf,
    pub manifest: Manifest,
    /// Those that can be run, by name. Never empty.
    pub profiles: Vec<Profile>,
    /// Of every declared server, whether or not a profile enables it.
    pub server_names: Vec<String>,
    /// No server is declared, so those of [`LoadInputs::fallback`] are taken.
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
        let mut servers = self
            .profiles
            .iter()
            .flat_map(|profile| profile.servers.values());
        servers.any(|server| server.allow.contains(&rule))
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

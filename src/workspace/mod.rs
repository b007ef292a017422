//! This module finds a project, loads and validates its files, and selects what to run.
//!
//! It takes plain options and returns diagnostics. It prints nothing.

mod ad_hoc;
mod detected;
mod load;
mod location;
mod options;
mod select;

use std::{path::PathBuf, sync::Arc};

pub use ad_hoc::AdHocServer;
pub use detected::server_table;
pub use location::Location;
pub use options::{EnvFile, LoadOptions, SelectOptions};
pub use select::{SelectError, Selection, count_cases};

use crate::{
    cargo::{CargoWorkspace, DetectedServer},
    config::Project,
    secrets::{MaskPurpose, Secrets},
    syntax::{document::Diagnostic, vars::Environment},
};

/// A project whose files have no errors, with the environment that it runs in.
pub struct Workspace {
    /// The options that it was loaded with.
    pub options: LoadOptions,

    /// The cargo workspace that contains the project, if there is one.
    pub cargo: Option<Arc<CargoWorkspace>>,
    pub project: Project,
    /// The process's variables, which override those of `.env`.
    pub environment: Arc<Environment>,
    /// The secrets of the run. Their parent has those that are known before anything runs.
    pub secrets: Arc<Secrets>,
    /// The servers that were found in the cargo workspace because the project declares none.
    pub detected: Vec<DetectedServer>,
    /// The warnings from loading, with secrets masked and allowed rules removed.
    pub warnings: Vec<Diagnostic>,
    /// The absolute form of [`SelectOptions::paths`].
    suite_paths: Vec<PathBuf>,
}

impl Workspace {
    /// Replaces each secret from the environment by `${env.NAME}`, so that `value` still works.
    pub fn replace_secrets(&self, value: &str, masking: MaskPurpose) -> String {
        let mut value = value.to_owned();
        for (name, secret) in self.environment.iter() {
            if value.contains(secret) && self.secrets.mask_for(masking, secret) != secret {
                value = value.replace(secret, &format!("${{env.{name}}}"));
            }
        }
        match masking {
            MaskPurpose::Shown => self.secrets.mask(&value).into_owned(),
            // In a file, each remaining secret gets a variable of its own later.
            MaskPurpose::Stored | MaskPurpose::Format1 => value,
        }
    }
}

//! What the user asked of the reports.

use std::{collections::BTreeSet, path::PathBuf};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    #[default]
    Normal,
    Verbose,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,

    Json,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub verbosity: Verbosity,
    pub format: Format,
    /// `mcp-test` in the target folder.
    pub output_dir: PathBuf,
    pub junit: Option<PathBuf>,
    pub report_dir: Option<PathBuf>,
    pub markdown: Option<PathBuf>,
    pub deny_warnings: bool,
    /// In percent.
    pub min_coverage: Option<f64>,
    /// Whether to print annotations for GitHub Actions.
    pub github: bool,
    /// Absent for a run of cases.
    pub command: Option<&'static str>,
    /// The ids to drop from the list that `--failed` reads.
    pub obsolete_ids: BTreeSet<String>,
}

impl Settings {
    pub fn junit_path(&self) -> PathBuf {
        let default = || self.output_dir.join("junit.xml");
        self.junit.clone().unwrap_or_else(default)
    }

    /// Each command has its own, so that none removes another's.
    pub fn transcript_dir(&self) -> PathBuf {
        let mut folder = self.output_dir.join("transcripts");
        folder.extend(self.command);
        folder
    }

    pub fn json_dir(&self) -> PathBuf {
        let default = || self.output_dir.join("reports");
        self.report_dir.clone().unwrap_or_else(default)
    }
}

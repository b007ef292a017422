//! This module defines the flags that select cases.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use regex::Regex;

use super::Exit;
use crate::{
    agents::RUNTIMES,
    plan::{self, Filter, Partition},
    report,
    syntax::document::Diagnostic,
    workspace::{LoadOptions, Location, SelectError, SelectOptions, Selection, Workspace},
};

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Selecting")]
pub struct FilterArgs {
    /// Only the suites in these files or directories
    #[arg(value_name = "PATH", help_heading = None)]
    pub paths: Vec<PathBuf>,
    /// Only the cases whose id (profile::suite::name) matches
    #[arg(short, long, value_name = "REGEX")]
    grep: Vec<Regex>,
    /// Only the case with this id
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    exact: Vec<String>,
    /// Only the cases with one of these tags
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Exclude the cases with one of these tags
    #[arg(long = "exclude-tag", value_name = "TAG", value_delimiter = ',')]
    exclude_tags: Vec<String>,
    /// Only the cases that failed when they last ran
    #[arg(long)]
    failed: bool,
    /// Only one partition of the suites, as in 2/4
    #[arg(long, value_name = "M/N")]
    partition: Option<Partition>,
    /// Also run the cases that give this coding agent a task, which costs money
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',', value_parser = PossibleValuesParser::new(agent_names()))]
    agents: Vec<String>,
}

impl FilterArgs {
    /// Loads the workspace with these filters added to `options`.
    pub fn load(&self, location: Location, mut options: LoadOptions) -> Result<Workspace, Exit> {
        let previous_failures = match report::previous_failures(&location.output_dir) {
            Err(message) if self.failed => {
                return Err(Exit::BadInput.because(Diagnostic::new(message)));
            }
            // Any other run replaces a list that cannot be read.
            read => read.unwrap_or_default(),
        };
        options.select = SelectOptions {
            paths: self.paths.clone(),
            subcommands: if self.paths.is_empty() {
                Vec::new()
            } else {
                super::subcommand_names()
            },
            filter: Filter {
                grep: self.grep.clone(),
                exact: self.exact.clone(),
                tags: self.tags.clone(),
                exclude_tags: self.exclude_tags.clone(),
                ..options.select.filter
            },
            previous_failures,
            only_failed: self.failed,
            partition: self.partition,
            agents: self.agents.clone(),
        };
        Workspace::load(location, options).map_err(Exit::invalid_input)
    }
}

/// Returns the selected cases, or prints why there are none.
pub fn select(workspace: &Workspace) -> Result<Selection<'_>, Exit> {
    workspace.select_cases().map_err(|error| {
        report::print_warnings(&workspace.warnings);
        match error {
            SelectError::Invalid(diagnostics) => Exit::invalid_input(diagnostics),
            SelectError::Empty { reason, warnings } => {
                report::print_warnings(&warnings);
                Exit::NothingRan.because(*reason)
            }
        }
    })
}

fn agent_names() -> Vec<&'static str> {
    let names = RUNTIMES.iter().map(|runtime| runtime.name);
    names.chain([plan::ALL_AGENTS]).collect()
}

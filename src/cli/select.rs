//! The flags that choose cases, and the plan that they leave.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::PathBuf,
    sync::Arc,
};

use regex::Regex;

use super::{Exit, args::CommonArgs, load::Loaded};
use crate::{
    agents::RUNTIMES,
    config::AD_HOC,
    plan::{self, Cell, FailedIds, Filter, Matrix, Partition},
    protocol::rules::Rule,
    report,
    runner::AFTER_HOOKS,
    syntax::document::{Diagnostic, Diagnostics},
    util::text,
};

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Selecting")]
pub struct FilterArgs {
    /// Only the suites in these files or folders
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
    /// Leave out the cases with one of these tags
    #[arg(long = "exclude-tag", value_name = "TAG", value_delimiter = ',')]
    exclude_tags: Vec<String>,
    /// Only the cases that failed when they last ran
    #[arg(long)]
    failed: bool,
    /// Only one share of the suites, as in 2/4
    #[arg(long, value_name = "M/N")]
    partition: Option<Partition>,
    /// Also run the cases that give this coding agent a task, which costs money
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',', value_parser = clap::builder::PossibleValuesParser::new(agent_names()))]
    pub agents: Vec<String>,
}

pub struct Selection<'p> {
    /// Empty only where that is no mistake.
    pub cells: Vec<Cell<'p>>,
    pub warnings: Vec<Diagnostic>,
    /// By profile, how many of the cases that pass the filters it does not run.
    pub left_out: BTreeMap<Arc<str>, usize>,
    /// The ids that `--failed` need not remember after this run, since no case has them.
    pub obsolete_ids: BTreeSet<String>,
    /// What every case of every profile uses, if the whole of each chosen profile is selected.
    pub snapshots_in_use: Option<HashSet<PathBuf>>,
}

impl Selection<'_> {
    /// Keeps the cells that the changed files may matter to.
    pub fn narrow_to(&mut self, changed: &BTreeSet<PathBuf>, loaded: &Loaded) {
        let workspace = loaded.workspace.as_deref();
        self.cells.retain(|cell| {
            changed
                .iter()
                .any(|file| plan::is_affected(cell, file, &loaded.project, workspace))
        });
        plan::number(&mut self.cells);
    }
}

impl FilterArgs {
    pub fn select<'p>(
        &self,
        loaded: &'p Loaded,
        common: &CommonArgs,
        mut diagnostics: Diagnostics,
    ) -> Result<Selection<'p>, Exit> {
        let project = &loaded.project;
        let mut filter = self.filter(loaded, common);
        filter.check(project, &mut diagnostics);
        let Matrix {
            cells: all,
            mut left_out,
        } = plan::expand(project, &loaded.environment, &mut diagnostics);
        let total = count_cases(&all);
        let is_full = filter.is_full() && self.partition.is_none() && !common.ad_hoc.is_given();
        let snapshots_in_use = (is_full && !self.failed).then(|| plan::snapshot_files(&all));
        let failed = self.failed_ids(loaded, &all, &mut diagnostics);
        filter.failed = self.failed.then_some(failed.selected);

        let mut cells = filter.apply(project, all, &mut diagnostics);
        if common.ad_hoc.is_given() && !cells.is_empty() && !uses_ad_hoc(&cells) {
            let message =
                "no selected case would use the server on the command line: each has its own";
            diagnostics.add(
                Diagnostic::new(message)
                    .help("to point a declared server elsewhere, overlay it in a profile"),
            );
        }
        let warnings = loaded.approve(diagnostics)?;
        if cells.is_empty() && !(self.failed && failed.lost.is_empty()) {
            report::print_warnings(&warnings);
            return Err(Exit::NothingRan.because(nothing_selected(loaded, total)));
        }
        let is_in_partition = |cell: &Cell| {
            self.partition
                .is_none_or(|partition| partition.holds(&cell.suite.id))
        };
        cells.retain(is_in_partition);
        filter.retain(project, &mut left_out);
        let mut left_out_counts = BTreeMap::new();
        for cell in left_out.iter().filter(|cell| is_in_partition(cell)) {
            *left_out_counts
                .entry(Arc::clone(&cell.profile.name))
                .or_default() += cell.cases.len();
        }
        plan::skip_agents(project, &mut cells, &self.agents, &loaded.environment);
        plan::number(&mut cells);
        Ok(Selection {
            cells,
            warnings,
            left_out: left_out_counts,
            obsolete_ids: if is_full && filter.profiles.is_empty() {
                failed.lost
            } else {
                BTreeSet::new()
            },
            snapshots_in_use,
        })
    }

    fn failed_ids(
        &self,
        loaded: &Loaded,
        all: &[Cell],
        diagnostics: &mut Diagnostics,
    ) -> FailedIds {
        let recorded =
            report::previous_failures(&loaded.location.output_dir).map_err(Diagnostic::new);
        // Any other run replaces a list that cannot be read.
        let recorded = if self.failed {
            diagnostics.keep(recorded)
        } else {
            recorded.ok()
        };
        let failed = FailedIds::resolve(recorded.unwrap_or_default(), all);
        for id in failed
            .lost
            .iter()
            .filter(|id| self.failed && !id.contains(AFTER_HOOKS))
        {
            let warning = Diagnostic::new(format!(
                "`{id}` failed last time, but no case has that id now"
            ));
            diagnostics.warn(
                warning
                    .help("its whole suite is run in its place, if that still exists")
                    .of_rule(Rule::UnmatchedFilter),
            );
        }
        failed
    }

    fn filter(&self, loaded: &Loaded, common: &CommonArgs) -> Filter {
        Filter {
            paths: loaded.paths.clone(),
            grep: self.grep.clone(),
            exact: self.exact.clone(),
            tags: self.tags.clone(),
            exclude_tags: self.exclude_tags.clone(),

            ..common.servers.filter()
        }
    }
}

fn agent_names() -> Vec<&'static str> {
    RUNTIMES
        .iter()
        .map(|runtime| runtime.name)
        .chain([plan::ALL_AGENTS])
        .collect()
}

pub fn count_cases(cells: &[Cell]) -> usize {
    cells.iter().map(|cell| cell.cases.len()).sum()
}

fn uses_ad_hoc(cells: &[Cell]) -> bool {
    let mut servers = cells
        .iter()
        .flat_map(|cell| &cell.cases)
        .flat_map(|planned| &planned.servers);
    servers.any(|server| &*server.name == AD_HOC)
}

fn nothing_selected(loaded: &Loaded, total: usize) -> Diagnostic {
    let root = loaded.project.root.display();
    let help = match total {
        0 if loaded.project.suites.is_empty() => {
            format!("there are no suites under {root}; `cargo mcp-test init` writes a first one")
        }
        0 => "no suite has a case that applies to a profile".to_owned(),
        _ => format!(
            "the project has {}; `cargo mcp-test list` shows the ids",
            text::count(total, "case")
        ),
    };
    Diagnostic::new("no case was selected").help(help)
}

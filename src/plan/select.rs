//! This module filters the matrix by the options on the command line.

use std::{collections::HashSet, path::PathBuf};

use regex::Regex;

use super::{Cell, PlannedCase, unmatched};
use crate::{
    config::{Launch, NamePattern, Profile, Project, Server},
    syntax::document::{Diagnostic, Diagnostics},
    util::text,
};

/// The criteria that select cases.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The absolute paths of the files and directories to select suites from.
    pub paths: Vec<PathBuf>,
    pub profiles: Vec<NamePattern>,
    pub servers: Vec<NamePattern>,
    pub packages: Vec<NamePattern>,
    pub grep: Vec<Regex>,
    pub exact: Vec<String>,
    pub tags: Vec<String>,
    pub exclude_tags: Vec<String>,
    /// The ids that `--failed` selects.
    pub failed: Option<HashSet<String>>,
}

/// Returns the profiles that match `patterns`, or the default profiles if `patterns` is empty.
pub fn select_profiles<'p>(project: &'p Project, patterns: &[NamePattern]) -> Vec<&'p Profile> {
    let patterns = if patterns.is_empty() {
        &project.manifest.default_profiles
    } else {
        patterns
    };
    let is_chosen =
        |profile: &&Profile| patterns.is_empty() || project.selects_profile(patterns, profile);
    project.profiles.iter().filter(is_chosen).collect()
}

impl Filter {
    /// Reports the patterns that match no profile, server or package.
    pub fn check(&self, project: &Project, diagnostics: &mut Diagnostics) {
        let packages = project
            .profiles
            .iter()
            .flat_map(|profile| profile.servers.values())
            .filter_map(package);
        let packages: std::collections::BTreeSet<&str> = packages.collect();
        for pattern in &self.profiles {
            diagnostics.keep(project.check_profile_pattern(pattern));
        }
        for pattern in &self.servers {
            diagnostics
                .keep(pattern.check("server", project.server_names.iter().map(String::as_str)));
        }
        for pattern in &self.packages {
            diagnostics.keep(pattern.check("server package", packages.iter().copied()));
        }
    }

    /// Returns whether every case of the chosen profiles is selected.
    pub fn selects_all(&self) -> bool {
        let lengths = [
            self.paths.len(),
            self.servers.len(),
            self.packages.len(),
            self.grep.len(),
            self.exact.len(),
            self.tags.len(),
            self.exclude_tags.len(),
        ];
        lengths == [0; 7] && self.failed.is_none()
    }

    /// Returns the selected cells, taking `only` into account, and reports filters that match
    /// nothing.
    pub fn apply<'p>(
        &self,
        project: &Project,
        mut cells: Vec<Cell<'p>>,
        diagnostics: &mut Diagnostics,
    ) -> Vec<Cell<'p>> {
        let profiles = select_profiles(project, &self.profiles);
        if !project.is_partial {
            let checked = unmatched::FiltersToCheck {
                tags: &self.tags,
                exclude_tags: &self.exclude_tags,
                grep: &self.grep,
                paths: &self.paths,
            };
            for warning in unmatched::warnings(checked, project, &profiles, &cells) {
                diagnostics.warn(warning);
            }
        }
        let mistyped = self.mistyped_ids(&cells);
        self.retain(project, &mut cells);

        let only = cells
            .iter()
            .flat_map(|cell| &cell.cases)
            .find_map(|planned| planned.case.options.only.clone());
        if let Some(only) = only {
            diagnostics.warn(Diagnostic::at(&only, "`only` excludes all other cases"));
            retain_cases(&mut cells, |_, planned| planned.case.options.only.is_some());
        }
        for diagnostic in mistyped {
            // If other ids match, a mistyped one would omit a case from a passing run.
            if cells.is_empty() {
                diagnostics.warn(diagnostic)
            } else {
                diagnostics.add(diagnostic)
            }
        }
        cells
    }

    /// Keeps the cases that pass every filter.
    pub fn retain(&self, project: &Project, cells: &mut Vec<Cell>) {
        // An id names its profile, which need not be a default one.
        let selects_by_id =
            self.profiles.is_empty() && (!self.exact.is_empty() || self.failed.is_some());
        let profiles = select_profiles(project, &self.profiles);
        cells.retain(|cell| {
            (selects_by_id
                || profiles
                    .iter()
                    .any(|profile| profile.name == cell.profile.name))
                && (self.paths.is_empty()
                    || self
                        .paths
                        .iter()
                        .any(|path| cell.suite.path.starts_with(path)))
        });
        retain_cases(cells, |cell, planned| self.accepts(cell, planned));
    }

    pub fn accepts_server(&self, server: &Server) -> bool {
        let has_package =
            || package(server).is_some_and(|name| NamePattern::any_matches(&self.packages, name));
        (self.servers.is_empty() || NamePattern::any_matches(&self.servers, &server.name))
            && (self.packages.is_empty() || has_package())
    }

    fn accepts(&self, cell: &Cell, planned: &PlannedCase) -> bool {
        let has_any = |tags: &[String]| {
            tags.iter()
                .any(|tag| planned.case.options.tags.contains(tag))
        };
        let mut servers = planned
            .servers
            .iter()
            .copied()
            .chain(cell.reported_server(planned));
        let names_servers = !self.servers.is_empty() || !self.packages.is_empty();
        (self.tags.is_empty() || has_any(&self.tags))
            && !has_any(&self.exclude_tags)
            && (!names_servers || servers.any(|server| self.accepts_server(server)))
            && (self.grep.is_empty()
                || self
                    .grep
                    .iter()
                    .any(|regex| regex.is_match(&cell.id(planned))))
            && (self.exact.is_empty() || self.exact.contains(&cell.id(planned)))
            && self
                .failed
                .as_ref()
                .is_none_or(|failed| failed.contains(&cell.id(planned)))
    }

    fn mistyped_ids(&self, cells: &[Cell]) -> Vec<Diagnostic> {
        if self.exact.is_empty() {
            return Vec::new();
        }
        let ids = cells
            .iter()
            .flat_map(|cell| cell.cases.iter().map(|planned| cell.id(planned)));
        let ids: Vec<String> = ids.collect();
        let diagnostic = |id: &String| {
            let near = text::nearest(id, ids.iter().map(String::as_str));
            Diagnostic {
                help: near.map(|near| format!("did you mean `{near}`?")),
                ..Diagnostic::new(format!("no case has the id `{id}`"))
            }
        };
        self.exact
            .iter()
            .filter(|id| !ids.contains(id))
            .map(diagnostic)
            .collect()
    }
}

fn package(server: &Server) -> Option<&str> {
    match &server.launch {
        Some(Launch::Crate(choice)) => Some(&choice.package),
        _ => None,
    }
}

fn retain_cases<'p>(cells: &mut Vec<Cell<'p>>, keep: impl Fn(&Cell<'p>, &PlannedCase<'p>) -> bool) {
    cells.retain_mut(|cell| {
        let mut cases = std::mem::take(&mut cell.cases);
        cases.retain(|planned| keep(cell, planned));
        cell.cases = cases;
        !cell.cases.is_empty()
    });
}

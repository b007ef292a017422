//! This module implements the `unmatched-filter` rule, for tags, regexes and paths that match
//! nothing.

use std::{collections::BTreeSet, path::PathBuf};

use regex::Regex;

use super::Cell;
use crate::{
    config::{Profile, Project},
    protocol::rules::Rule,
    syntax::document::Diagnostic,
    util::text,
};

/// The command-line filters that the rule checks.
pub struct FiltersToCheck<'a> {
    pub tags: &'a [String],
    pub exclude_tags: &'a [String],
    pub grep: &'a [Regex],
    pub paths: &'a [PathBuf],
}

/// Returns the rule's warnings. `cells` is the whole matrix, and `profiles` are the selected
/// profiles.
pub fn warnings(
    filter: FiltersToCheck,
    project: &Project,
    profiles: &[&Profile],
    cells: &[Cell],
) -> Vec<Diagnostic> {
    let mut wanted = vec![
        ("--tag".to_owned(), filter.tags),
        ("--exclude-tag".to_owned(), filter.exclude_tags),
    ];
    for profile in profiles {
        wanted.push((
            format!("the `tags` of the profile `{}`", profile.name),
            &profile.tags,
        ));
        wanted.push((
            format!("the `exclude-tags` of the profile `{}`", profile.name),
            &profile.exclude_tags,
        ));
    }
    let cases = project.suites.iter().flat_map(|suite| &suite.cases);
    let known = BTreeSet::from_iter(
        cases
            .flat_map(|case| &case.options.tags)
            .map(String::as_str),
    );
    let mut warnings = Vec::new();
    for (place, tags) in wanted {
        for tag in tags.iter().filter(|tag| !known.contains(tag.as_str())) {
            let message = format!("no case has the tag `{tag}`, from {place}");
            warnings.push(Diagnostic::new(message).help(text::suggest(tag, known.iter().copied())));
        }
    }
    for regex in filter.grep {
        if !cells.iter().any(|cell| {
            cell.cases
                .iter()
                .any(|planned| regex.is_match(&cell.id(planned)))
        }) {
            warnings.push(Diagnostic::new(format!("no id matches `--grep {regex}`")));
        }
    }
    for path in filter.paths {
        if !project
            .suites
            .iter()
            .any(|suite| !suite.cases.is_empty() && suite.path.starts_with(path))
        {
            warnings.push(Diagnostic::new(format!(
                "{} contains no cases",
                project.display_path(path)
            )));
        }
    }
    warnings
        .into_iter()
        .map(|warning| warning.with_rule(Rule::UnmatchedFilter))
        .collect()
}

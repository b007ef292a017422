//! This module implements `list`, which prints the plan without building or starting anything.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{
    Exit,
    args::CommonArgs,
    filter::{self, FilterArgs},
};
use crate::{
    plan::{Cell, PlannedCase},
    report::{self, Format, Verbosity, one_line, printable},
    secrets::Secrets,
    util::text,
    workspace::count_cases,
};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    cases: FilterArgs,
    #[command(flatten)]
    common: CommonArgs,
}

pub fn run(Args { cases, common }: &Args) -> Result<Exit, Exit> {
    let (location, options) = common.locate();
    let workspace = cases.load(location, options)?;
    let selection = filter::select(&workspace)?;
    report::print_warnings(&workspace.warnings);
    report::print_warnings(&selection.warnings);

    let verbosity = common.console.verbosity();
    let entries = selection.cells.iter().flat_map(|cell| {
        cell.cases
            .iter()
            .map(|case| entry(cell, case, &workspace.secrets))
    });
    super::exit::print(&match common.console.reporter {
        Format::Json => printable(&format!(
            "{:#}",
            json!({ "version": 1, "cases": Vec::from_iter(entries) })
        ))
        .into_owned(),
        Format::Human => entries.map(|entry| lines(&entry, verbosity)).collect(),
    })?;
    if verbosity != Verbosity::Quiet {
        for cells in selection
            .cells
            .chunk_by(|one, next| one.profile.name == next.profile.name)
        {
            report::print_status("Profile", workspace.secrets.mask(&overview(cells)));
        }
        for (profile, cases) in &selection.left_out {
            report::print_status(
                "Left out",
                format!("{profile}: {}", text::count(*cases, "case")),
            );
        }
    }
    Ok(Exit::Success)
}

fn entry(cell: &Cell, case: &PlannedCase, secrets: &Secrets) -> Value {
    let definition = case.case;
    json!({
        "id": cell.id(case),
        "profile": *cell.profile.name,
        "server": cell.reported_server(case).map(|server| &*server.name),
        "suite": *cell.suite.id,
        "test": *case.name,
        "file": **definition.span.file(),
        "line": definition.span.line(),
        "tags": definition.options.tags,
        "description": definition.options.description.as_deref().map(|text| secrets.mask(text)),
        "skip": case.skip.as_ref().map(|skip| secrets.mask(&skip.reason)),
    })
}

/// Formats one case. The id is alone on its line, so that a script can pass it to `--exact`.
fn lines(entry: &Value, verbosity: Verbosity) -> String {
    let word = |value: &Value| one_line(value.as_str().unwrap_or_default()).into_owned();
    let mut lines = word(&entry["id"]) + "\n";
    if verbosity == Verbosity::Verbose {
        let tags: Vec<_> = entry["tags"]
            .as_array()
            .into_iter()
            .flatten()
            .map(word)
            .collect();
        let details = [
            ("at", format!("{}:{}", word(&entry["file"]), entry["line"])),
            ("server", word(&entry["server"])),
            ("tags", tags.join(", ")),
            ("about", word(&entry["description"])),
            ("skipped", word(&entry["skip"])),
        ];
        for (label, detail) in details.iter().filter(|(_, detail)| !detail.is_empty()) {
            let _ = writeln!(lines, "{label:>11}  {detail}");
        }
    }
    lines
}

/// Returns a line such as `dba: 12 cases, 8 on warehouse, 4 on notes (its description)`.
fn overview(cells: &[Cell]) -> String {
    let mut by_server = indexmap::IndexMap::<&str, usize>::new();
    for cell in cells {
        for server in cell
            .cases
            .iter()
            .filter_map(|case| cell.reported_server(case))
        {
            *by_server.entry(&server.name).or_default() += 1;
        }
    }
    let profile = cells[0].profile;
    let shares: String = by_server
        .iter()
        .map(|(server, cases)| format!(", {cases} on {server}"))
        .collect();
    let about = profile
        .description
        .as_ref()
        .map(|text| format!(" ({text})"))
        .unwrap_or_default();
    format!(
        "{}: {}{shares}{about}",
        profile.name,
        text::count(count_cases(cells), "case")
    )
}

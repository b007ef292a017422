//! These tests check that files written by an earlier release still pass. The files are in
//! `tests/fixtures/format-1/`.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::support::{FAULTY, Project, REPOSITORY, Run};

const SNAPSHOTS: &str = "suites/__snapshots__";
const SURFACES: &str = "suites/__surface__/default";

/// Returns the contents of each file in and below `dir`, keyed by its relative path.
fn files(dir: impl AsRef<Path>) -> BTreeMap<PathBuf, String> {
    let entries = WalkDir::new(&dir).into_iter().map(Result::unwrap);
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| {
            let path = entry.path().strip_prefix(&dir).unwrap();
            (path.to_owned(), fs::read_to_string(entry.path()).unwrap())
        })
        .collect()
}

fn fixture() -> Project {
    let project = Project::empty();
    for (path, text) in files(format!("{REPOSITORY}/tests/fixtures/format-1")) {
        project.write(path, text);
    }
    project
}

fn run(project: &Project, args: &[&str]) -> Run {
    let dir = FAULTY.parent().unwrap().display();
    let path = format!("{dir}:{}", env::var("PATH").unwrap());
    project.run_with(&[("PATH", &path)], args)
}

fn ids_with<'a>(run: &'a Run, status: &str) -> Vec<&'a str> {
    let ids = run.column("results", "id").into_iter();
    ids.zip(run.column("results", "status"))
        .filter_map(|(id, actual)| (actual == status).then_some(id))
        .collect()
}

/// Replaces `from` in the one file in `dir` whose name contains `name`.
#[track_caller]
fn alter(project: &Project, dir: &str, name: &str, from: &str, to: &str) {
    let mut matching = files(project.root.join(dir));
    matching.retain(|path, _| path.to_str().unwrap().contains(name));
    assert_eq!(matching.len(), 1, "{name}");
    let (path, text) = matching.pop_first().unwrap();
    assert!(text.contains(from), "{from} is not in {path:?}");
    project.write(Path::new(dir).join(path), text.replacen(from, to, 1));
}

#[test]
fn suites_and_snapshots_pass_unchanged() {
    let project = fixture();
    let before = files(project.root.join("suites"));
    let run = run(&project, &[]);
    run.exits(0);
    assert_eq!(ids_with(&run, "PASS").len(), 36, "{run}");
    assert_eq!(
        ids_with(&run, "SKIP"),
        [
            "default::faulty-mcp::calls raw",
            "default::faulty-mcp::calls fail",
            "default::faulty-mcp::reaches the live backend",
        ]
    );
    assert_eq!(files(project.root.join("suites")), before);
}

#[test]
fn every_snapshot_is_compared() {
    let project = fixture();
    let snapshots = files(project.root.join(SNAPSHOTS));
    assert_eq!(snapshots.len(), 28);
    for (path, text) in snapshots {
        project.write(Path::new(SNAPSHOTS).join(path), text + "altered\n");
    }
    let run = run(&project, &[]);
    run.exits(1);
    // Two cases have two snapshots each.
    assert_eq!(ids_with(&run, "FAIL").len(), 26, "{run}");
}

#[test]
fn a_change_next_to_a_mask_or_in_a_rounded_number_fails() {
    let project = fixture();
    for (name, from, to) in [
        ("_parts_", "8 bytes", "9 bytes"),
        ("_structured_", ": 1.23456789", ": 1.23456780"),
        ("_json-in-text_", "0.30000000000000004", "0.3"),
        ("_root-inside-a-url_", "/logo.png", "/icon.png"),
        ("_fixed-port_", "127.0.0.1:8080", "127.0.0.1:8081"),
        ("_faulty-mcp_variable_", "Bearer [masked]", "Basic [masked]"),
        ("_ordinary-password_", "[masked]ql 15", "[masked]ql 16"),
        ("_faulty-mcp_not-masked_", "pass-41d2", "pass-0000"),
    ] {
        alter(&project, SNAPSHOTS, name, from, to);
    }
    let run = run(&project, &[]);
    run.exits(1);
    assert_eq!(
        ids_with(&run, "FAIL"),
        [
            "default::answers::parts",
            "default::numbers::structured",
            "default::numbers::json in text",
            "default::paths::root inside a url",
            "default::paths::fixed port",
            "default::secrets::variable",
            "default::secrets::ordinary password",
            "default::secrets::not masked",
        ]
    );
}

#[test]
fn surfaces_pass_unchanged() {
    let project = fixture();
    let before = files(project.root.join("suites"));
    run(&project, &["surface", "--deny-warnings"])
        .exits(0)
        .statuses("PASS PASS PASS")
        .finds(&[]);
    assert_eq!(files(project.root.join("suites")), before);
}

#[test]
fn an_altered_surface_fails() {
    for (server, from, to) in [
        ("faulty-mcp", "\"echo\"", "\"shout\""),
        ("shop", "[masked]_query", "[masked]_search"),
        ("literal", "e+22", "e+23"),
    ] {
        let project = fixture();
        alter(&project, SURFACES, server, from, to);
        let run = run(&project, &["surface", "--server", server]);
        run.exits(1);
        assert!(
            run.column("findings", "rule").contains(&"surface-breaking"),
            "{run}"
        );
    }
}

#[test]
fn failed_runs_the_cases_that_the_earlier_release_recorded() {
    let project = fixture();
    project.write("target/mcp-test/failed.json", project.read("failed.json"));
    run(&project, &["--failed"])
        .exits(0)
        .results(&["PASS default::answers::greets"]);
}

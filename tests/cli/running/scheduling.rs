//! These tests use the servers' logs to check which cases overlap and which run in order.

use crate::support::{Project, case, cases};

fn twelve_cases(body: &str) -> String {
    cases(&[body; 12])
}

#[test]
fn twelve_reads_overlap() {
    // No call returns before all twelve have arrived.
    let project = Project::with_suite(&[], &twelve_cases("tool = 'meet'; args.count = 12"));
    project.run(&[]).exits(0);
    assert_eq!(project.max_in_flight(), 12);
}

#[test]
fn a_write_waits_for_earlier_cases_and_blocks_later_ones() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'put'; args = { key = 'k', value = 'one', ms = 100 }",
            "tool = 'get'; args = { key = 'k', ms = 100 }; expect.text = 'one'",
            "tool = 'put'; args = { key = 'k', value = 'two' }",
            "tool = 'get'; args = { key = 'k' }; expect.text = 'two'",
        ]),
    );
    project.run(&[]).exits(0).statuses("PASS PASS PASS PASS");
    assert_eq!(project.calls(), ["put", "get", "put", "get"]);
    assert_eq!(project.max_in_flight(), 1);
}

#[test]
fn parallel_overrides_the_annotations() {
    let writes = Project::with_suite(
        &[],
        &twelve_cases("parallel = true; tool = 'write_meet'; args.count = 12"),
    );
    writes.run(&[]).exits(0);

    let reads = Project::with_suite(
        &[],
        &twelve_cases("parallel = false; tool = 'sleep'; args.ms = 10"),
    );
    reads.run(&[]).exits(0);
    assert_eq!(reads.max_in_flight(), 1);
}

#[test]
fn jobs_caps_the_cases_in_flight() {
    for jobs in [1, 3] {
        let project = Project::with_suite(
            &[],
            &twelve_cases(&format!(
                "tool = 'meet'; args = {{ ms = 20, count = {jobs} }}"
            )),
        );
        project.run(&["-j", &jobs.to_string()]).exits(0);
        assert_eq!(project.max_in_flight(), jobs);
    }
}

#[test]
fn cells_run_in_parallel_with_their_own_processes() {
    let meet = case(
        "meets",
        "tool = 'write_meet'; args = { count = 4, dir = '${root}/place' }",
    );
    let project = Project::with_suite(&[], &meet);
    project
        .write("suites/other.toml", meet)
        .write("profiles/a.toml", "")
        .write("profiles/b.toml", "");
    std::fs::create_dir(project.root.join("place")).unwrap();
    project.run(&[]).exits(0).statuses("PASS PASS PASS PASS");
    assert_eq!(project.log("start").len(), 4);
}

#[test]
fn cells_that_share_a_lock_never_overlap() {
    let suite = format!(
        "[suite]\nlocks = ['db']\n{}",
        case("waits", "tool = 'sleep'; args.ms = 50")
    );
    let project = Project::with_suite(&[], &suite);
    project
        .write("suites/b.toml", &suite)
        .write("suites/c.toml", &suite);
    project.run(&[]).exits(0);
    let (starts, exits) = (project.log("start"), project.log("exit"));
    assert_eq!(starts.len(), 3);
    for (exit, next) in exits.iter().zip(&starts[1..]) {
        assert!(exit["at"].as_f64() <= next["at"].as_f64(), "{exit} {next}");
    }
}

#[test]
fn many_suites_run_within_a_low_open_file_limit() {
    let project = Project::with_suite(&[], "");
    for number in 0..150 {
        project.write(
            format!("suites/{number}.toml"),
            case("lists", "list = 'tools'"),
        );
    }
    let run = project.run_in_shell("ulimit -n 128 && cargo-mcp-test -q");
    assert_eq!(run.exits(0).report["summary"]["passed"], 150);
}

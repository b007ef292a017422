//! These tests cover `skip`, `only`, `xfail`, `retries`, timeouts, and rerunning failures.

use crate::support::{GENEROUS_TIMEOUT, Project, case, cases};

#[test]
fn a_skipped_case_starts_nothing() {
    let project = Project::with_suite(&[], &cases(&["tool = 'fail'; skip = 'not today'"]));
    assert_eq!(
        project.run(&[]).exits(0).column("results", "reason"),
        ["not today"]
    );
    assert!(project.log("start").is_empty());
}

#[test]
fn only_narrows_a_run_but_never_in_ci() {
    let project = Project::with_suite(&[], &cases(&["tool = 'fail'", "tool = 'pid'; only = true"]));
    project
        .run(&[])
        .exits(0)
        .results(&["PASS default::suite::2"])
        .says("`only` excludes all other cases");
    project
        .run_with(&[("CI", "true")], &[])
        .exits(2)
        .says("CI is set");
}

#[test]
fn xfail_applies_only_to_a_wrong_response() {
    let suite = cases(&["tool = 'fail'", "tool = 'pid'", "tool = 'write_crash'"]);
    Project::with_suite(&[], &format!("suite.xfail = 'a known bug'\n{suite}"))
        .run(&[])
        .exits(1)
        .statuses("SKIP FAIL ERROR")
        .says("expected to fail: a known bug");
}

#[test]
fn a_pass_on_retry_is_flaky() {
    let hook = "[[before-each]]\ntool = 'pid'\n";
    let project = Project::with_suite(
        &[],
        &(hook.to_owned() + &case("third", "tool = 'count'; expect.text = '3'")),
    );
    let run = project.run(&["--retries", "5"]);
    assert_eq!(
        run.exits(0).says("FLAKY").report["results"][0]["attempts"],
        3
    );
    assert_eq!(project.calls(), ["pid", "count"].repeat(3));

    project.write(
        "suites/suite.toml",
        case("third", "tool = 'count'; expect.text = '3'; retries = 1"),
    );
    assert_eq!(
        project.run(&["--retries", "5"]).exits(1).report["results"][0]["attempts"],
        2
    );
}

#[test]
fn the_most_specific_timeout_applies() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'write_hang'",
            "tool = 'write_hang'; timeout = '310ms'",
            "timeout = '310ms'; step = [{ tool = 'write_hang', timeout = '20ms' }]",
        ]),
    );
    let run = project.run(&["--timeout", GENEROUS_TIMEOUT]);
    let limits = run
        .column("results", "error")
        .into_iter()
        .map(|error| error.split_once("within ").unwrap().1);
    assert_eq!(Vec::from_iter(limits), [GENEROUS_TIMEOUT, "310ms", "20ms"]);
}

#[test]
fn failed_selects_what_failed_until_it_passes() {
    let project = Project::with_suite(&[], &cases(&["tool = 'pid'", "run = 'test -e fixed'"]));
    project.run(&[]).exits(1);
    project
        .run(&["--failed"])
        .exits(1)
        .results(&["FAIL default::suite::2"]);
    project.write("fixed", "");
    project
        .run(&["--failed"])
        .exits(0)
        .results(&["PASS default::suite::2"]);
    project.run(&["--failed"]).exits(0).statuses("");
}

#[test]
fn every_rerun_command_works_in_a_shell() {
    let names = [
        "plain",
        "it's \"quoted\"",
        "$HOME `id` $(id) !! *",
        "a\\b|c&d>e #f",
        "-starts::with a dash",
        "café ☕",
        "two\nlines\ttab",
        " spaced ",
        "{a,b} ~ ^",
        "##[error] ::set-output",
        "https://user:password@host/",
    ];
    let project = Project::with_suite(&[], "");
    project.write(
        "suites/my suite's.toml",
        names.map(|name| case(name, "tool = 'fail'")).concat(),
    );
    let run = project.run(&[]);
    let printed = run
        .stderr
        .lines()
        .filter_map(|line| line.strip_prefix("       rerun  "));
    let mut rerun = Vec::from_iter(printed.map(|line| {
        project
            .run_in_shell(line)
            .exits(1)
            .column("results", "id")
            .concat()
    }));
    let mut ids = run.column("results", "id");
    assert_eq!(ids.len(), names.len());
    rerun.sort();
    ids.sort();
    assert_eq!(rerun, ids);
}

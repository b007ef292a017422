//! These tests cover servers that send too much, or read too little.

use super::on_both_transports;
use crate::support::{GENEROUS_TIMEOUT, Project, case, cases};

fn suite(fault: &str, timeout: &str) -> String {
    cases(&[
        &format!("tool = 'count'; args.fault = '{fault}'; timeout = '{timeout}'"),
        "tool = 'pid'",
    ])
}

#[test]
fn a_limit_ends_the_call_long_before_its_timeout() {
    for (fault, limit) in [
        ("endless-line", "longer than the limit of 64 MiB"),
        (
            "flood-stderr",
            "flooded stderr: it exceeded the limit of 256 MiB",
        ),
        ("deep-nesting", "limit of 128 levels"),
    ] {
        for project in on_both_transports(&[], &suite(fault, "10m")) {
            project.run(&[]).exits(1).statuses("ERROR PASS").says(limit);
        }
    }
}

#[test]
fn a_flood_on_stdout_is_reported() {
    let project = Project::with_suite(&[], &suite("flood-stdout", "10m"));
    project
        .run(&[])
        .exits(1)
        .statuses("ERROR PASS")
        .says("flooded stdout")
        .finds(&["stdout-noise"]);
}

#[test]
fn a_flood_of_notifications_is_reported_with_the_timeout() {
    for project in on_both_transports(&[], &suite("flood-notifications", GENEROUS_TIMEOUT)) {
        project
            .run(&[])
            .exits(1)
            .statuses("ERROR PASS")
            .says("a flood of other messages");
    }
}

#[test]
fn the_tail_of_a_large_stderr_is_kept() {
    let run =
        Project::with_suite(&[], &case("1", "tool = 'fail'; args.fault = 'loud-stderr'")).run(&[]);
    assert!(
        run.exits(1)
            .junit_text()
            .contains("the last line of stderr")
    );
    assert!(run.junit.len() < 100_000);
}

#[test]
fn endless_input_requests_hit_the_round_limit() {
    let suite = case(
        "1",
        "tool = 'count'; args.fault = 'endless-input'; answer.elicitation.action = 'decline'",
    );
    Project::with_suite(&[], &suite)
        .run(&[])
        .exits(1)
        .says("limit of 100 rounds");
}

#[test]
fn endless_pagination_hits_the_page_limit() {
    let project = Project::with_suite(&["--fault", "endless-pages"], &case("1", "tool = 'pid'"));
    project
        .run(&["--timeout", "10m"])
        .exits(1)
        .says("limit of 10,000 pages");
}

#[test]
fn a_server_that_does_not_read_is_reported() {
    // The timeouts are on the cases, so that they do not apply to listing the tools.
    let call = |args: &str| format!("parallel = true; timeout = '1s'; tool = 'count'; {args}");
    let large = format!("args.padding = '{}'", "x".repeat(1 << 20));
    let project = Project::with_suite(&[], &cases(&[&call("args.fault = 'deaf'"), &call(&large)]));
    project
        .run(&[])
        .exits(1)
        .says("the server is not reading its stdin");
}

//! These tests check the log that `MCP_TEST_LOG` turns on.

use crate::support::{Project, case};

fn project() -> Project {
    let body = "tool = 'echo'\nargs.text = 'private-argument'\nexpect.text = 'private-argument'";
    Project::with_suite(&[], &case("echoes", body))
}

#[test]
fn the_log_is_off_by_default() {
    project().run(&[]).exits(0).never_says("loaded the project");
}

#[test]
fn the_level_selects_what_is_logged() {
    project()
        .run_with(&[("MCP_TEST_LOG", "debug")], &[])
        .exits(0)
        .says_all(&[
            "loaded the project",
            "the job is running",
            "started a process",
        ])
        .never_says("sending a request");
}

#[test]
fn the_log_contains_no_arguments_or_responses() {
    project()
        .run_with(&[("MCP_TEST_LOG", "trace")], &[])
        .exits(0)
        .says_all(&["sending a request", "a request ended"])
        .never_says("private-argument");
}

#[test]
fn an_unknown_level_is_an_error() {
    project()
        .run_with(&[("MCP_TEST_LOG", "loud")], &[])
        .exits(2)
        .says("invalid log level `loud` in MCP_TEST_LOG");
}

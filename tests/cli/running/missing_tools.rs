//! These tests cover cases whose tool a profile's server does not list.

use crate::support::{ECHO, Project, case};

fn project(suite: &str) -> Project {
    let project = Project::with_suite(&["--page-size", "2"], suite);
    project.write("profiles/full.toml", "");
    project.write(
        "profiles/lean.toml",
        "[[server]]\nname = 'faulty'\nextra-args = ['--hide', 'echo']",
    );
    project
}

#[test]
fn the_case_is_skipped_where_its_tool_is_missing() {
    let project = project(ECHO);
    project
        .run(&[])
        .exits(0)
        .statuses("PASS SKIP")
        .says("1 case for missing tools: echo");
    project
        .run(&["--deny-skips"])
        .exits(1)
        .statuses("PASS FAIL");
    project.run(&["-P", "lean"]).exits(4).statuses("SKIP");
    assert!(!project.has("target/mcp-test/junit.xml"));
}

#[test]
fn a_tool_that_no_profile_lists_fails() {
    project(&ECHO.replace("\"echo\"", "\"ecoh\""))
        .run(&[])
        .exits(1)
        .statuses("FAIL FAIL")
        .says("did you mean `echo`?");
}

#[test]
fn no_step_runs_if_a_later_steps_tool_is_missing() {
    let project = project(&case(
        "chain",
        "step = [{ tool = 'count' }, { tool = 'echo', args.text = 'hi' }]",
    ));
    project.run(&[]).exits(0).statuses("PASS SKIP");
    assert_eq!(project.calls(), ["count", "echo"]);
}

#[test]
fn missing_tool_chooses_what_happens() {
    project(&format!("{ECHO}missing-tool = 'fail'"))
        .run(&[])
        .exits(1)
        .statuses("PASS FAIL");
    project(&case("gone", "tool = 'gone'; missing-tool = 'skip'"))
        .run(&[])
        .exits(4)
        .statuses("SKIP SKIP");

    let refusal = case(
        "hidden",
        "tool = 'count'; missing-tool = 'call'; expect.error = true",
    );
    Project::with_suite(&["--hide", "count"], &refusal)
        .run(&[])
        .exits(0);
    Project::with_suite(&["--unlist", "count"], &refusal)
        .run(&[])
        .exits(1)
        .says("expected an error");
}

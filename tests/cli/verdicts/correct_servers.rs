//! These tests cover servers that are unusual but violate no rule.

use super::{NEW, OLD};
use crate::support::{OVER_HTTP, Project, case, cases, on_both_transports, run_until};

#[test]
fn an_idle_exit_with_status_0_is_not_a_crash() {
    let has_exited = run_until(
        r#"grep -q '"quit"' server.log && ! kill -0 $(grep '"quit"' server.log | sed 's/.*"pid":\([0-9]*\).*/\1/')"#,
    );
    let suite = cases(&[
        "tool = 'pid'; args.fault = 'quit-after'",
        &has_exited,
        "tool = 'pid'",
    ]);
    for project in on_both_transports(&[], &suite) {
        project.run(&["--deny-warnings"]).exits(0).finds(&[]);
        assert_eq!(project.log("start").len(), 2);
    }
}

fn over_http(fault: &str) -> Project {
    let suite = case(
        "1",
        &format!("tool = 'count'; args.fault = '{fault}'; expect.text = '1'"),
    );
    let project = Project::with_suite(&[], &suite);
    project.write("profiles/default.toml", OVER_HTTP);
    project
}

#[test]
fn an_event_stream_is_parsed_according_to_the_standard() {
    for protocol in [OLD, NEW] {
        over_http("odd-events").run(&protocol).exits(0).finds(&[]);
    }
}

#[test]
fn a_stream_that_drops_after_an_event_id_is_resumed_where_the_revision_allows() {
    let project = over_http("drop-stream");
    project.run(&OLD).exits(0).finds(&[]);
    assert_eq!(project.calls(), ["count"]);
    project.run(&NEW).exits(1).says("ended before the reply");
}

#[test]
fn a_constant_cursor_is_not_a_loop_while_the_items_are_new() {
    let suite = case(
        "1",
        "list = 'tools'; expect.names.contains-all = ['echo', 'write_hang']",
    );
    Project::with_suite(&["--fault", "constant-cursor", "--page-size", "5"], &suite)
        .run(&[])
        .exits(0)
        .finds(&[]);
}

#[test]
fn an_unlisted_tool_can_be_called_as_the_help_says() {
    let suite = case("1", "step = [{ tool = 'count' }, { tool = 'pid' }]");
    let project = Project::with_suite(&["--unlist", "pid"], &suite);
    project
        .run(&[])
        .exits(1)
        .says(r#"set `missing-tool = "call"`"#);
    project
        .write("suites/suite.toml", suite + "missing-tool = 'call'")
        .run(&[])
        .exits(0);
}

//! These tests check `expect.mock`, and how a mock's traffic is shown.

use super::{project, projects};
use crate::support::{case, cases, table::check};

const ANYTHING: &str = r#"[[mock.route]]; response.text = "fine""#;

#[test]
fn a_step_sees_the_requests_since_the_previous_step() {
    #[rustfmt::skip]
    let rows = [
        (r#"tool = "fetch"; args = { method = "POST", path = "/a?b=c", headers.X-D = "e", body.f = 1 }; expect.mock.api = { length = 1, "$[0].method" = "POST", "$[0].path" = "/a", "$[0].query.b" = "c", "$[0].headers['x-d']" = "e", "$[0].text" = '{"f":1}', "$[0].json.f" = 1 }"#, "PASS"),
        (r#"tool = "fetch"; args.path = "/a"; expect.mock.api."$[0].path" = "/b""#, r#"FAIL mock.api[0].path is the string "/a""#),
        (r#"tool = "pid"; expect.mock.api.length = 0"#, "PASS"),
        (r#"tool = "fetch"; expect.mock.api.length = 0"#, "FAIL → api: GET /"),
        (r#"tool = "pid"; expect.mock.api."$[*].method" = "GET""#, "FAIL"),
        (r#"| tool = "fetch"; args.path = "/a" | tool = "fetch"; args.path = "/b"; expect.mock.api = { length = 1, "$[0].path" = "/b" }"#, "PASS"),
        (r#"| tool = "fetch"; args.body.id = 7; capture.id = { mock = "$.api[0].json.id" } | tool = "add"; args = { a = "${id}", b = 1 }; expect.json."$.sum" = 8"#, "PASS"),
        (r#"| tool = "fetch"; background = "slow" | tool = "pid" | await = "slow"; expect.mock.api.length = 1"#, "PASS"),
    ];
    for project in projects(ANYTHING) {
        check(&project, &rows);
    }
}

#[test]
fn the_transcript_has_the_requests_in_order_with_the_messages() {
    let body = r#"tool = "fetch"; args.path = "/issues"; expect.text = "something else""#;
    let project = project(ANYTHING, &case("1", body));
    project.run(&[]).exits(1);
    let transcript = project.read("target/mcp-test/transcripts/1-default-suite-1.log");
    let positions = [
        "tools/call",
        ">> api: GET /issues",
        "<< api: 200 fine",
        "structuredContent",
    ]
    .map(|text| transcript.find(text).expect(&transcript));
    assert!(positions.is_sorted(), "{transcript}");
}

#[test]
fn a_late_unmatched_request_is_not_lost() {
    let suite = r#"
[[case]]
name = "1"

[[case.step]]
tool = "fetch"
args = { path = "/late", after_ms = 0 }

[[case.step]]
wait = "stderr"
expect.text.contains = "the API answered"
"#;
    let run = project("", suite).run(&[]);
    run.exits(1).says("could not answer `GET /late`");
}

#[test]
fn the_cases_of_a_cell_with_a_mock_do_not_overlap() {
    let slow = r#"tool = "fetch"; args.ms = 30"#;
    let project = project(ANYTHING, &cases(&[slow; 4]));
    project.run(&["-j", "4"]).exits(0);
    assert_eq!(project.max_in_flight(), 1);

    let meet = r#"parallel = true; tool = "meet"; args.count = 2"#;
    project.write("suites/suite.toml", cases(&[meet; 2]));
    project.run(&["-j", "4"]).statuses("PASS PASS");
}

#[test]
fn what_the_server_sends_upstream_stays_text() {
    let body = r#"tool = "fetch"; args = { path = "/<b>]]>", body = "\u001b[2J</failure>" }"#;
    let run = project("", &case("1", body)).run(&[]);
    run.exits(1).never_says("\u{1b}[2J");
}

//! These tests check which route answers a request, and what it answers.

use super::{project, projects, with_flags};
use crate::support::{
    ECHO, Project, case, cases,
    table::{Row, assert_refused, assert_results, check, suite},
};

const ISSUES: &str = r#"
[[mock.route]]
request = { method = "GET", path = "/issues/*" }
response.json = { title = "Crash" }
"#;

#[track_caller]
fn check_once(project: &Project, rows: &[Row]) {
    project.write("suites/suite.toml", suite(rows));
    assert_results(&project.run(&[]), rows);
}

#[test]
fn the_first_route_that_matches_answers() {
    #[rustfmt::skip]
    let rows = [
        (r#"tool = "fetch"; args.path = "/issues/7"; expect.json."$.json.title" = "Crash""#, "PASS"),
        (r#"tool = "fetch"; args.path = "/issues/7"; expect.json."$.json.title" = "Hang""#, r#"FAIL ← api: 200 {"title":"Crash"}"#),
        (r#"tool = "fetch"; args.path = "/issues/7/comments?page=2"; expect.json."$.status" = 200"#, "PASS"),
        (r#"route = { request.path = "/issues/7", response.status = 429 }; tool = "fetch"; args.path = "/issues/7"; expect.json."$.status" = 429"#, "PASS"),
        // The route of the previous case is gone.
        (r#"tool = "fetch"; args.path = "/issues/7"; expect.json."$.status" = 200"#, "PASS"),
        (r#"tool = "fetch"; args.path = "/issue/7""#, "FAIL could not answer `GET /issue/7`: no route matches it"),
        (r#"tool = "fetch"; args = { path = "/issues/7", method = "PUT" }"#, "FAIL the nearest route: request.method is the string \"PUT\""),
        (r#"tool = "fetch"; args.path = "/users"; expect.json."$.status" = 501"#, "FAIL no route matches it"),
        (r#"route = { request.path = "/users", response.status = 204 }; tool = "fetch"; args.path = "/issues/7""#, "FAIL no request to the mock `api` used this route"),
    ];
    for project in projects(ISSUES) {
        check(&project, &rows);
    }
}

#[test]
fn every_part_of_a_request_takes_matchers() {
    let row = |request: &str, args: &str| {
        format!(
            r#"route = {{ request = {{ {request} }}, response.status = 204 }}; tool = "fetch"; args = {{ {args} }}; expect.json."$.status" = 204"#
        )
    };
    #[rustfmt::skip]
    let parts = [
        (r#"query."$.q" = "a b""#, r#"path = "/?q=a+b""#, r#"path = "/?q=ab""#, "query.q"),
        (r#"query."$.tag" = ["a", "b"]"#, r#"path = "/?tag=a&tag=b""#, r#"path = "/?tag=a""#, "query.tag"),
        (r#"headers."$.accept".contains = "json""#, r#"headers.Accept = "text/json""#, r#"headers.Other = "json""#, "headers.accept"),
        (r#"text.matches = "^é+$""#, r#"body = "éé""#, r#"body = "e""#, "text"),
        (r#"json.includes = { a = 1 }"#, r#"body = { b = 2, a = 1 }"#, r#"body = { a = "1" }"#, "json"),
        (r#"json.not.includes = { a = 1 }"#, r#"body = { a = 2 }"#, r#"body = "not JSON""#, "json"),
        (r#"path.matches = '^/\d+$'"#, r#"path = "/12""#, r#"path = "/1x""#, "path"),
    ];
    let owned = Vec::from_iter(parts.iter().flat_map(|(request, right, wrong, named)| {
        [
            (row(request, right), "PASS".to_owned()),
            (
                row(request, wrong),
                format!("FAIL the nearest route: request.{named}"),
            ),
        ]
    }));
    let rows = Vec::from_iter(owned.iter().map(|(body, result)| (&**body, &**result)));
    check_once(&project("", ""), &rows);
}

#[test]
fn a_response_has_a_status_headers_and_a_body_or_is_dropped() {
    let project = project("", "");
    project.write("fixtures/issue.json", "\u{feff}{\"id\": 7}\r\n");
    #[rustfmt::skip]
    check_once(&project, &[
        (r#"route.response = { status = 429, headers.Retry-After = 3, text = "slow down" }; tool = "fetch"; expect.json = { "$.status" = 429, "$.headers['retry-after']" = "3", "$.text" = "slow down" }"#, "PASS"),
        (r#"route.response.file = "fixtures/issue.json"; tool = "fetch"; expect.json = { "$.json.id" = 7, "$.headers['content-type']" = "application/json" }"#, "PASS"),
        (r#"route.response.file = "fixtures/none.json"; tool = "fetch""#, "FAIL fixtures/none.json"),
        (r#"route.response = { text = "whole", headers.Content-Length = 2 }; tool = "fetch"; expect.json."$.text" = "whole""#, "PASS"),
        (r#"route.response.drop = true; tool = "fetch"; expect.error.message.contains = "did not answer""#, "PASS"),
        (r#"route.response.drop = true; tool = "fetch""#, "FAIL [connection dropped]"),
        (r#"route.response.delay = "1h"; tool = "fetch"; timeout = "300ms""#, "ERROR"),
    ]);
}

#[test]
fn times_limits_a_route_or_forbids_the_request() {
    #[rustfmt::skip]
    check_once(&project(ISSUES, ""), &[
        (r#"route = { response.status = 503, times = 1 } | tool = "fetch"; args.path = "/issues/1"; expect.json."$.status" = 503 | tool = "fetch"; args.path = "/issues/1"; expect.json."$.status" = 200"#, "PASS"),
        (r#"route = { response.status = 204, times = 2 }; tool = "fetch"; repeat = 3"#, "FAIL has already answered 2 times"),
        (r#"route = { request.method = "DELETE", times = 0 }; tool = "fetch"; args.path = "/issues/1""#, "PASS"),
        (r#"route = { request.method = "GET", times = 0 }; tool = "fetch"; args.path = "/issues/1""#, "FAIL this route forbids it"),
    ]);
}

#[test]
fn a_route_sees_rows_and_captures() {
    let suite = r#"
[[case]]
name = "status ${status}"
each = [{ status = 404 }, { status = 500 }]
route = { request.path = "/issues/${id}", response.status = "${status}" }

[[case.step]]
tool = "count"
capture.id = { text = '(\d+)' }

[[case.step]]
tool = "fetch"
args.path = "/issues/${id}"
expect.json."$.status" = "${status}"
"#;
    project("", suite).run(&[]).statuses("PASS PASS");
}

#[test]
fn a_route_of_a_mock_that_the_server_does_not_use_fails() {
    let project = Project::with_suite(&[], "");
    super::declare(&project, "");
    #[rustfmt::skip]
    check_once(&project, &[
        (r#"route.times = 0; tool = "pid""#, "FAIL nothing in this cell has used `${mock.api.url}`"),
        (r#"tool = "pid"; expect.mock.api.length = 0"#, "FAIL ${mock.api.url}"),
    ]);
}

#[test]
fn an_unmatched_request_at_startup_fails_the_run_unless_it_is_allowed() {
    let project = with_flags(&["--fetch-at-start", "/telemetry/1"], ISSUES, ECHO);
    let run = project.run(&[]);
    run.exits(1).statuses("PASS").finds(&["unmatched-request"]);
    run.says("GET /telemetry/1");

    project.configure_server(r#"allow = ["unmatched-request:GET /telemetry*"]"#);
    let suite = cases(&[
        r#"tool = "fetch"; args.path = "/telemetry/2""#,
        r#"tool = "fetch"; args.path = "/users""#,
        r#"route.times = 0; tool = "fetch"; args.path = "/telemetry/2""#,
    ]);
    project.write("suites/suite.toml", suite);
    project.run(&[]).statuses("PASS FAIL FAIL").finds(&[]);
}

#[test]
fn the_routes_of_an_isolated_case_answer_its_server_at_startup() {
    let body = r#"isolated = true; route = { request.path = "/me", response.status = 401 }; wait = "stderr"; expect.text = "the API answered 401""#;
    let project = with_flags(&["--fetch-at-start", "/me"], "", &case("starts", body));
    project.run(&[]).exits(0).statuses("PASS");
}

#[test]
fn each_cell_has_its_own_mock() {
    let once = "[[mock.route]]; times = 1; response.status = 204";
    let project = project(once, &case("1", r#"tool = "fetch""#));
    project
        .write("profiles/a.toml", "")
        .write("profiles/b.toml", "");
    project.run(&[]).exits(0).statuses("PASS PASS");
}

#[test]
fn a_body_past_the_limit_is_refused_before_it_is_read() {
    // The server announces the length and sends nothing, so a mock that read on would time out.
    let rows = [(
        r#"route.response.status = 204; tool = "fetch"; args = { method = "POST", length = 16_777_217 }"#,
        "FAIL its body exceeds the limit of 16 MiB",
    )];
    check_once(&project("", ""), &rows);
}

#[test]
fn a_route_that_is_wrong_is_refused_at_load() {
    #[rustfmt::skip]
    assert_refused(&project("", ""), &[
        (r#"route.request.path = "/"; tool = "fetch""#, "`response`, or `times = 0`"),
        (r#"route = { times = 0, response.status = 200 }; tool = "fetch""#, "cannot be used with `times = 0`"),
        (r#"route.response = { json = 1, text = "1" }; tool = "fetch""#, "only one body"),
        (r#"route.response = { drop = true, status = 500 }; tool = "fetch""#, "cannot be used with `drop`"),
        (r#"route.response.status = 99; tool = "fetch""#, "expected a status from 200 to 599"),
        (r#"route = { mock = "apy", times = 0 }; tool = "fetch""#, "`api`"),
        (r#"route = { request.path = "issues", times = 0 }; tool = "fetch""#, "`/`"),
        (r#"route = { request.path = "/issues?page=2", times = 0 }; tool = "fetch""#, "a path has no query"),
        (r#"route = { request.path = "/café", times = 0 }; tool = "fetch""#, "percent-encoded"),
        (r#"route = { request.query."$.page" = 2, times = 0 }; tool = "fetch""#, "put it in quotes"),
        (r#"tool = "fetch"; expect.mock.api.none."$.query.page" = 2"#, "put it in quotes"),
        (r#"tool = "fetch"; expect.mock.api.none."$.method" = "delete""#, "upper case"),
        (r#"tool = "fetch"; expect.mock.apy.length = 0"#, "`api`"),
        (r#"tool = "echo"; args.text = "${mock.apy.url}""#, "`api`"),
    ]);
}

//! These tests check that the negotiated era does not depend on how fast a server starts or
//! responds.

use crate::support::{ECHO, HttpServer, Project, case, on_both_transports};

fn case_expecting_era(era: &str) -> String {
    case(
        "1",
        &format!("tool = 'info'; expect.json.'$.era' = '{era}'"),
    )
}

fn methods_by_process(project: &Project) -> Vec<Vec<String>> {
    let requests = project.log("request");
    let methods_of = |start: &serde_json::Value| {
        let own = requests
            .iter()
            .filter(|request| request["pid"] == start["pid"]);
        own.map(|request| request["method"].as_str().unwrap().to_owned())
            .collect()
    };
    project.log("start").iter().map(methods_of).collect()
}

#[test]
fn a_process_that_got_both_opening_requests_is_never_used() {
    for (flags, era) in [(&["--one-era"][..], "new"), (&["--era", "old"], "old")] {
        let project = Project::with_suite(
            &[flags, &["--slow-start", "3000"]].concat(),
            &case_expecting_era(era),
        );
        project.run(&["--deny-warnings"]).exits(0).finds(&[]);
        let methods = methods_by_process(&project);
        assert_eq!(methods[0], ["server/discover", "initialize"]);
        assert_eq!(methods[1][1..], ["tools/list", "tools/call"]);
        project.run(&["check"]).exits(0).finds(&[]);
    }
}

#[test]
fn a_discover_response_after_initialize_still_selects_the_new_era() {
    let project = Project::with_suite(
        &["--one-era", "--delay", "server/discover=2300"],
        &case_expecting_era("new"),
    );
    project.run(&[]).exits(0).finds(&[]);
    assert_eq!(project.log("done")[0]["method"], "initialize");
}

#[test]
fn a_slow_discover_over_http_opens_no_session() {
    let project = Project::empty();
    project.write("suites/suite.toml", case_expecting_era("new"));
    let server = HttpServer::start(&project, &["--delay", "server/discover=2500"]);
    project.run(&["--url", &server.url]).exits(0).finds(&[]);
    assert_eq!(
        methods_by_process(&project),
        [["server/discover", "tools/list", "tools/call"]]
    );

    // With a short startup timeout `initialize` is sent too, and its session is not used.
    project
        .run(&["--url", &server.url, "--startup-timeout", "6s"])
        .exits(0);
    let requests = project.log("request");
    assert!(
        requests
            .iter()
            .any(|request| request["method"] == "initialize")
    );
    assert!(
        requests
            .iter()
            .all(|request| request["headers"]["mcp-session-id"].is_null())
    );
}

#[test]
fn a_new_era_error_does_not_cause_a_fallback() {
    let projects_refusing = |error: &str| {
        on_both_transports(
            &["--refuse", &format!("server/discover={error}")],
            &case_expecting_era("old"),
        )
    };
    for error in [
        r#"{"code":-32020,"message":"the real cause"}"#,
        r#"{"code":-32021,"message":"the real cause"}"#,
        r#"{"code":-32022,"message":"the real cause","data":{"supported":["2027-01-01"]}}"#,
    ] {
        for project in projects_refusing(error) {
            project
                .run(&[])
                .exits(1)
                .statuses("ERROR")
                .says("the real cause");
        }
    }
    for project in
        projects_refusing(r#"{"code":-32022,"message":"no","data":{"supported":["2025-11-25"]}}"#)
    {
        project.run(&[]).exits(0);
    }
}

#[test]
fn a_fallback_after_silence_is_reported() {
    Project::with_suite(&["--era", "old", "--fault", "hang@server/discover"], ECHO)
        .run(&[])
        .exits(0)
        .says("does not answer `server/discover`, so it is tested under 2025-11-25");
}

#[test]
fn the_era_is_not_shared_between_differently_configured_servers() {
    let suite = |era| format!("vars.era = '{era}'\n{}", case_expecting_era(era));
    let project = Project::with_suite(&["--era", "${era}"], &suite("old"));
    project.write("suites/z.toml", suite("new"));
    project.run(&["-j", "1"]).exits(0).statuses("PASS PASS");
}

#[test]
fn the_flag_overrides_a_servers_startup_timeout() {
    let project = Project::with_suite(&["--slow-start", "1000"], ECHO);
    project.configure_server("startup-timeout = '100ms'");
    project.run(&["--startup-timeout", "1m"]).exits(0);
    project
        .run(&["--startup-timeout", "200ms"])
        .exits(1)
        .says_all(&[
            "startup timeout of 200ms",
            "--startup-timeout 200ms --exact",
        ]);
}

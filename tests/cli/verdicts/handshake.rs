//! The era that is chosen does not depend on how soon a server starts or answers.

use crate::support::{ECHO, Listening, Project, case, on_both_transports};

fn expecting(era: &str) -> String {
    case(
        "1",
        &format!("tool = 'info'; expect.json.'$.era' = '{era}'"),
    )
}

fn methods_by_process(project: &Project) -> Vec<Vec<String>> {
    let requests = project.log("request");
    let of_process = |start: &serde_json::Value| {
        let own = requests
            .iter()
            .filter(|request| request["pid"] == start["pid"]);
        own.map(|request| request["method"].as_str().unwrap().to_owned())
            .collect()
    };
    project.log("start").iter().map(of_process).collect()
}

#[test]
fn a_process_that_got_both_opening_requests_is_never_used() {
    for (flags, era) in [(&["--one-era"][..], "new"), (&["--era", "old"], "old")] {
        let project = Project::with_suite(
            &[flags, &["--slow-start", "3000"]].concat(),
            &expecting(era),
        );
        project.run(&["--deny-warnings"]).exits(0).finds(&[]);
        let methods = methods_by_process(&project);
        assert_eq!(methods[0], ["server/discover", "initialize"]);
        assert_eq!(methods[1][1..], ["tools/list", "tools/call"]);
        project.run(&["check"]).exits(0).finds(&[]);
    }
}

#[test]
fn a_discover_that_is_answered_after_initialize_still_wins() {
    let project = Project::with_suite(
        &["--one-era", "--delay", "server/discover=2300"],
        &expecting("new"),
    );
    project.run(&[]).exits(0).finds(&[]);
    assert_eq!(project.log("done")[0]["method"], "initialize");
}

#[test]
fn a_slow_discover_over_http_opens_no_session() {
    let project = Project::empty();
    project.write("suites/suite.toml", expecting("new"));
    let server = Listening::start(&project, &["--delay", "server/discover=2500"]);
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
fn an_error_of_the_new_era_is_no_reason_to_fall_back() {
    let refusing = |error: &str| {
        on_both_transports(
            &["--refuse", &format!("server/discover={error}")],
            &expecting("old"),
        )
    };
    for error in [
        r#"{"code":-32020,"message":"the real cause"}"#,
        r#"{"code":-32021,"message":"the real cause"}"#,
        r#"{"code":-32022,"message":"the real cause","data":{"supported":["2027-01-01"]}}"#,
    ] {
        for project in refusing(error) {
            project
                .run(&[])
                .exits(1)
                .statuses("ERROR")
                .says("the real cause");
        }
    }
    for project in refusing(r#"{"code":-32022,"message":"no","data":{"supported":["2025-11-25"]}}"#)
    {
        project.run(&[]).exits(0);
    }
}

#[test]
fn a_fallback_after_silence_is_named() {
    Project::with_suite(&["--era", "old", "--fault", "hang@server/discover"], ECHO)
        .run(&[])
        .exits(0)
        .says("does not answer `server/discover`, so it is tested under 2025-11-25");
}

#[test]
fn the_era_of_one_suites_server_is_not_taken_for_anothers() {
    let suite = |era| format!("vars.era = '{era}'\n{}", expecting(era));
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

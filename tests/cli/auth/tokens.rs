//! These tests cover when a token is fetched, replaced, widened and left out.

use serde_json::json;

use super::{PUT, Protected, REDIRECT, REVOKE, WITH_SECRET};
use crate::support::{ECHO, HttpServer, OVER_HTTP, Project, case, cases};

const PID: &str = "tool = 'pid'";

#[test]
fn cells_share_one_token() {
    for auth in [REDIRECT, WITH_SECRET] {
        let remote = Protected::new(&[], auth, ECHO);
        let project = &remote.project;
        for name in ["a", "b", "c"] {
            project.write(format!("suites/{name}.toml"), ECHO);
            project.write(format!("profiles/{name}.toml"), "");
        }
        project.run(&[]).exits(0).says("12 passed");
        assert_eq!(remote.grants().len(), 1);
    }
}

#[test]
fn a_token_that_expires_is_refreshed_before_it_is_refused() {
    let remote = Protected::new(&["expire"], REDIRECT, ECHO);
    remote.project.run(&[]).exits(0).statuses("PASS");
    assert_eq!(remote.grants(), ["authorization_code", "refresh_token"]);
}

#[test]
fn a_refused_token_is_replaced_and_the_call_runs_once() {
    for (faults, auth, grants) in [
        (&[][..], REDIRECT, "authorization_code refresh_token"),
        (&[], WITH_SECRET, "client_credentials client_credentials"),
        (
            &["refuse-refresh"],
            REDIRECT,
            "authorization_code refresh_token authorization_code",
        ),
    ] {
        let suite = cases(&[REVOKE, "tool = 'count'; expect.text = '2'"]);
        let remote = Protected::new(faults, auth, &suite);
        remote.project.run(&[]).exits(0).statuses("PASS PASS");
        assert_eq!(remote.grants().join(" "), grants);
    }
}

#[test]
fn calls_that_are_refused_together_share_one_refresh() {
    let remote = Protected::new(&[], REDIRECT, &cases(&[REVOKE, PID, PID, PID, PID]));
    remote.project.run(&[]).exits(0).says("5 passed");
    assert_eq!(remote.grants(), ["authorization_code", "refresh_token"]);
}

#[test]
fn a_server_that_refuses_every_token_is_not_asked_forever() {
    let remote = Protected::new(&["refuse-tokens"], REDIRECT, &cases(&[PID, PID]));
    remote.project.write("suites/other.toml", ECHO);
    let run = remote.project.run(&[]);
    run.exits(1).statuses("ERROR ERROR ERROR");
    run.says("the server refuses the token that its authorization server issued");
    assert_eq!(remote.grants(), ["authorization_code", "refresh_token"]);
}

#[test]
fn a_missing_scope_is_added_to_the_earlier_ones() {
    for (auth, endpoint) in [(REDIRECT, "authorize"), (WITH_SECRET, "token")] {
        let remote = Protected::new(&[], auth, &cases(&[PUT, PUT]));
        remote.project.run(&[]).exits(0).statuses("PASS PASS");
        assert_eq!(remote.sent(endpoint, "scope"), ["read", "read write"]);
        assert_eq!(remote.project.calls(), ["put", "put"]);
    }
}

#[test]
fn configured_scopes_are_never_widened() {
    let refused = format!("{PUT}; expect.status = 403");
    let remote = Protected::new(&[], REDIRECT, &cases(&[PUT, &refused]));
    let project = &remote.project;
    for (role, scopes) in [("reader", "['other']"), ("writer", "['write']")] {
        let profile = format!("[[server]]\nname = 'remote'\nauth.scopes = {scopes}");
        project.write(format!("profiles/{role}.toml"), profile);
    }
    let run = project.run(&["-j", "1"]);
    run.exits(1).statuses("ERROR PASS PASS FAIL");
    run.says_all(&["`auth.scopes` is never widened", "insufficient_scope"]);
    assert_eq!(remote.sent("authorize", "scope"), ["other", "write"]);
}

#[test]
fn a_step_that_expects_a_refusal_gets_no_other_token() {
    let forbidden = format!("{PUT}; expect.status = 403");
    let suite = cases(&[&forbidden, REVOKE, "tool = 'pid'; expect.status = 401"]);
    let remote = Protected::new(&[], REDIRECT, &suite);
    let run = remote.project.run(&["--protocol", "2026-07-28"]);
    run.exits(0).statuses("PASS PASS PASS");
    assert_eq!(remote.grants(), ["authorization_code"]);
    assert_eq!(remote.project.calls(), ["count"]);
    assert_eq!(run.report["coverage"][0]["tested"], json!(["count", "put"]));
}

#[test]
fn a_step_that_expects_a_refusal_gets_a_current_token_that_was_not_widened() {
    let forbidden = format!("{PUT}; expect.status = 403");
    let remote = Protected::new(&[], REDIRECT, &cases(&[&forbidden, PUT, &forbidden, PUT]));
    remote.project.run(&[]).statuses("PASS PASS PASS PASS");
    assert_eq!(remote.sent("authorize", "scope"), ["read", "read write"]);

    let expiring = Protected::new(
        &["expire"],
        "",
        &cases(&["handshake = true; expect.status = 401"]),
    );
    super::login::log_in(&expiring.project, &[]).exits(0);
    expiring.project.run(&[]).statuses("FAIL");
    assert_eq!(expiring.grants(), ["authorization_code", "refresh_token"]);
}

#[test]
fn a_step_that_expects_a_success_does_get_another_token() {
    let suite = cases(&[REVOKE, &format!("{PUT}; expect.status = 200")]);
    let remote = Protected::new(&[], REDIRECT, &suite);
    remote.project.run(&[]).exits(0).statuses("PASS PASS");
}

#[test]
fn a_refusal_does_not_satisfy_expect_error() {
    let auth = format!("{REDIRECT}, scopes = ['read']");
    let suite = cases(&[
        &format!("{PUT}; expect.error = true"),
        "tool = 'pid'; auth = false; expect.error = true",
    ]);
    let remote = Protected::new(&[], &auth, &suite);
    remote.project.run(&[]).exits(1).statuses("ERROR ERROR");
}

#[test]
fn auth_false_sends_no_token_for_that_step_alone() {
    let suite = cases(&[
        "tool = 'pid'; auth = false; expect.status = 401",
        "handshake = true; auth = false; expect.status = 401",
        "tool = 'pid'; headers.Authorization = 'Bearer forged'; expect.status = 401",
        PID,
        "tool = 'pid'; auth = false",
        "tool = 'pid'; auth = true; expect.status = 401",
    ]);
    for era in ["old", "new"] {
        let remote = Protected::with_flags(&["--era", era], REDIRECT, &suite);
        let run = remote.project.run(&[]);
        run.exits(1).statuses("PASS PASS PASS PASS ERROR FAIL");
        run.says("to expect the refusal, set `expect.status = 401`");
        assert_eq!(remote.grants().len(), 1);
    }
}

#[test]
fn auth_false_removes_a_configured_header_and_exposes_an_open_server() {
    let suite = case("refuses", "tool = 'pid'; auth = false; expect.status = 401");
    for (flags, status) in [(&["--token", "fixed-value"][..], "PASS"), (&[], "FAIL")] {
        let project = Project::empty();
        project.write("suites/suite.toml", &suite);
        let server = HttpServer::start(&project, flags);
        let header = "Authorization: Bearer fixed-value";
        let run = project.run(&["--url", &server.url, "--header", header]);
        run.statuses(status);
    }
    let over_stdio = Project::with_suite(&[], &suite);
    over_stdio.run(&[]).statuses("SKIP").says("`auth`");
}

#[test]
fn a_refused_connection_points_to_the_handshake_step() {
    let project = Project::with_suite(&["--token", "fixed-value"], "");
    project.write("profiles/default.toml", OVER_HTTP);
    for (step, status) in [("tool = 'pid'", "ERROR"), ("handshake = true", "PASS")] {
        let body = format!("isolated = true; {step}; expect.status = 401");
        project.write("suites/suite.toml", case("refuses", &body));
        let run = project.run(&[]);
        let has_advice = run
            .statuses(status)
            .stderr
            .contains("use `handshake = true`");
        assert_eq!(has_advice, status == "ERROR", "{run}");
    }
}

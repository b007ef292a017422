//! These tests check that a failure names its step of the flow, and what the other side said.

use super::{Protected, REDIRECT, WITH_SECRET, table};
use crate::support::{ECHO, GENEROUS_TIMEOUT, HttpServer, Project, cases};

#[test]
fn each_step_reports_the_answer_that_it_got() {
    for (fault, step, answer) in [
        ("wrong-resource", "discovery", "/other"),
        (
            "no-metadata",
            "client registration",
            "/register answered HTTP 404",
        ),
        (
            "no-metadata",
            "client registration",
            "publishes no OAuth metadata",
        ),
        (
            "no-registration",
            "client registration",
            "set `auth.client-id`",
        ),
        (
            "refuse-registration",
            "client registration",
            "registration is closed",
        ),
        ("deny", "authorization", "access_denied: the user said no"),
        ("wrong-iss", "authorization", "the `iss` of the redirect is"),
        (
            "sign-in-page",
            "authorization",
            "run `cargo mcp-test login`",
        ),
    ] {
        // Not even a case that expects a refusal passes because the flow failed.
        let suite = cases(&[
            "tool = 'pid'; expect.error = true",
            "tool = 'pid'; expect.status = 401",
            "handshake = true; expect.error = true",
        ]);
        let remote = Protected::new(&[fault], REDIRECT, &suite);
        let run = remote.project.run(&[]);
        run.exits(1).statuses("ERROR ERROR ERROR");
        run.says_all(&[&format!("OAuth {step} failed"), answer]);
        assert!(remote.grants().is_empty(), "{fault}");
    }
}

#[test]
fn a_refused_step_is_not_repeated_for_each_cell() {
    let remote = Protected::new(&["deny"], REDIRECT, ECHO);
    remote.project.write("suites/other.toml", ECHO);
    remote.project.run(&[]).exits(1).statuses("ERROR ERROR");
    assert_eq!(remote.requests("authorize").len(), 1);
}

#[test]
fn a_timeout_names_the_step_that_has_not_finished() {
    let remote = Protected::new(&["hang-token"], WITH_SECRET, ECHO);
    let run = remote.project.run(&["--startup-timeout", GENEROUS_TIMEOUT]);
    run.exits(1).says("OAuth token request has not finished");
}

#[test]
fn a_server_that_is_not_running_is_reported_as_such() {
    let Protected { project, server } = Protected::new(&[], REDIRECT, ECHO);
    drop(server);
    let run = project.run(&[]);
    run.exits(1).says("connection refused").never_says("OAuth");
}

#[test]
fn a_private_key_that_is_missing_or_invalid_is_not_quoted() {
    let invalid = "-----BEGIN PRIVATE KEY-----\nbm90IGEga2V5\n-----END PRIVATE KEY-----";
    for (key, message) in [
        ("bm90IGEga2V5", "could not read the file of `private-key`"),
        (invalid, "invalid `private-key`"),
    ] {
        let auth = "grant = 'client-credentials', client-id = 'known', private-key = '${env.PEM}'";
        let remote = Protected::new(&[], auth, ECHO);
        let run = remote.project.run_with(&[("PEM", key)], &[]);
        run.exits(1).says(message).never_says("bm90IGEga2V5");
    }
}

#[test]
fn a_server_with_only_the_old_transport_is_told_so() {
    let told = "has only the HTTP+SSE transport";
    let project = Project::empty();
    project.write("suites/suite.toml", ECHO);
    let old = HttpServer::start(&project, &["--old-transport"]);
    for protocol in ["auto", "2024-11-05", "2026-07-28"] {
        let run = project.run(&["--url", &old.url, "--protocol", protocol]);
        run.exits(1).statuses("ERROR").says(told);
    }
    let other = HttpServer::start(&project, &["--fault", "http-405@*"]);
    let run = project.run(&["--url", &other.url]);
    run.exits(1).says("HTTP 405").never_says(told);

    let protected = HttpServer::start(&project, &["--old-transport", "--oauth"]);
    let server = table("remote", &protected.url, REDIRECT);
    project.write("suites/_defaults.toml", server);
    project.run(&[]).exits(1).says(told);
}

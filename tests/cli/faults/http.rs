//! These tests cover servers that are already running, and HTTP failures.

use crate::support::{ECHO, HttpServer, Project, cases};

fn project(suite: &str) -> Project {
    let project = Project::empty();
    project.write("suites/suite.toml", suite);
    project
}

#[test]
fn a_running_server_gets_the_headers_in_both_eras() {
    let project = project(ECHO);
    for flags in [
        &["--era", "old"][..],
        &["--era", "new"],
        &["--era", "old", "--sse"],
        &["--sse"],
    ] {
        let server = HttpServer::start(&project, &[flags, &["--token", "s3cret-value"]].concat());
        project
            .run(&[
                "--url",
                &server.url,
                "--header",
                "Authorization: Bearer s3cret-value",
            ])
            .exits(0)
            .finds(&[]);
        project
            .run(&["--url", &server.url])
            .exits(1)
            .says("HTTP 401")
            .says("the credentials are missing or wrong");
    }
}

#[test]
fn each_failure_reports_its_cause_and_is_not_replayed() {
    for (fault, cause) in [
        ("http-403", "denies access"),
        ("http-404", "HTTP 404"),
        (
            "http-500",
            "HTTP 500 Internal Server Error: the server, or a proxy before it, failed",
        ),
        ("http-503", "HTTP 503"),
        ("html", "text/html"),
        ("disconnect", "was closed before a response arrived"),
        ("cut", "ended before the reply"),
    ] {
        for protocol in ["2025-11-25", "2026-07-28"] {
            let project = project(&cases(&[
                &format!("tool = 'count'; args.fault = '{fault}'; expect.error = true"),
                "tool = 'pid'",
            ]));
            let server = HttpServer::start(&project, &[]);
            project
                .run(&["--url", &server.url, "--protocol", protocol])
                .exits(1)
                .statuses("ERROR PASS")
                .says(cause);
            assert_eq!(project.calls(), ["count", "pid"], "{fault}");
        }
    }
}

#[test]
fn a_wrong_path_and_a_refused_connection_are_reported() {
    let project = project(ECHO);
    let server = HttpServer::start(&project, &[]);
    let url = server.url.clone();
    project
        .run(&["--url", &url.replace("/mcp", "/other")])
        .exits(1)
        .says("no MCP endpoint at this path");
    drop(server);
    project
        .run(&["--url", &url])
        .exits(1)
        .says("connection refused; is the server running?");
}

#[test]
fn credentials_are_not_forwarded_after_a_redirect() {
    let (project, elsewhere) = (project(ECHO), Project::empty());
    let other = HttpServer::start(&elsewhere, &[]);
    let server = HttpServer::start(
        &project,
        &["--fault", "redirect@*", "--redirect", &other.url],
    );
    project
        .run(&["--url", &server.url, "--header", "X-Api-Key: s3cret-value"])
        .exits(1)
        .says("it redirects to");
    assert!(elsewhere.log("http").is_empty());
}

#[test]
fn a_port_that_is_already_in_use_is_an_error() {
    let project = Project::with_suite(&[], ECHO);
    let other_server = HttpServer::start(&project, &[]);
    project.write(
        "profiles/p.toml",
        format!("[[server]]\nname = 'faulty'\nurl = '{}'", other_server.url),
    );
    project
        .run(&[])
        .exits(1)
        .says("another process already listens");
}

//! These tests check that a token is never shown, and reaches only its own server.

use super::{Protected, REDIRECT, REVOKE, WITH_SECRET, table};
use crate::support::{ECHO, HttpServer, Project, case, cases};

/// Every code and token of the faulty server contains this.
pub const TOKEN_MARK: &str = "-made-up-";

/// Returns the `Authorization` headers that the project's servers received.
fn authorizations(project: &Project) -> Vec<String> {
    let requests = project.log("http").into_iter();
    let header = |it: serde_json::Value| Some(it["headers"]["authorization"].as_str()?.to_owned());
    requests.filter_map(header).collect()
}

#[test]
fn a_token_that_the_server_repeats_is_masked_everywhere() {
    // `info` returns the request's headers.
    let repeat = "tool = 'info'; expect.json.'$.headers.authorization' = 'other'";
    let suite = cases(&[
        repeat,
        REVOKE,
        repeat,
        "tool = 'info'; expect.snapshot = true",
    ]);
    for auth in [REDIRECT, WITH_SECRET] {
        let remote = Protected::new(&[], auth, &suite);
        let project = &remote.project;
        let env = [("GITHUB_ACTIONS", "true"), ("MCP_TEST_LOG", "trace")];
        let args = ["-v", "--update", "--markdown", "target/summary.md"];
        let run = project.run_with(&env, &args);
        run.exits(1).statuses("FAIL PASS FAIL PASS");
        run.says("Bearer [masked]").never_says(TOKEN_MARK);
        run.never_says("right-secret");
        assert!(authorizations(project)[0].contains(TOKEN_MARK));

        let files = project.read_all(&["target", "suites/__snapshots__"]);
        let masked = files.into_iter().filter(|(_, text)| {
            assert!(!text.contains(TOKEN_MARK), "{text}");
            text.contains("[masked]")
        });
        // JUnit, JSON, Markdown, two transcripts and the snapshot.
        assert!(masked.count() >= 6);
        let call = project.run(&["call", "info"]);
        assert!(call.stdout.contains("Bearer [masked]"), "{call}");
    }
}

#[test]
fn a_token_does_not_follow_a_redirect_to_another_server() {
    let elsewhere = Project::empty();
    let other = HttpServer::start(&elsewhere, &[]);
    let flags = ["--fault", "redirect", "--redirect", &other.url];
    let remote = Protected::with_flags(&flags, REDIRECT, ECHO);
    remote.project.run(&[]).exits(1).says("it redirects to");
    assert!(!authorizations(&remote.project).is_empty());
    assert!(elsewhere.log("http").is_empty());
}

#[test]
fn each_url_gets_only_its_own_token() {
    let suite = case("both", "server = '*'; tool = 'pid'");
    let [first, second] = [(); 2].map(|()| Protected::new(&[], REDIRECT, &suite));
    let other = table("other", &second.server.url, REDIRECT);
    first.project.configure_server(&other);
    first.project.run(&[]).exits(0).statuses("PASS PASS");
    let [ours, theirs] = [&first, &second].map(|it| authorizations(&it.project));
    assert!(!ours.is_empty() && !theirs.is_empty());
    assert!(ours.iter().all(|header| !theirs.contains(header)));
}

#[test]
fn the_servers_headers_and_tokens_do_not_go_to_the_issuer() {
    let remote = Protected::new(&[], REDIRECT, &cases(&[REVOKE, "tool = 'pid'"]));
    remote.project.configure_server("headers.X-Tenant = 'blue'");
    remote.project.run(&[]).exits(0);
    assert_eq!(remote.grants().len(), 2);
    for request in remote.project.log("http") {
        let (is_mcp, headers) = (request["path"] == "/mcp", &request["headers"]);
        assert_eq!(headers["x-tenant"] == "blue", is_mcp, "{request}");
        assert!(is_mcp || headers["authorization"].is_null(), "{request}");
    }
}

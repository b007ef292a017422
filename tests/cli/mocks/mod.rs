//! These tests run the faulty server, whose tool `fetch` calls an HTTP API, against mocks.

mod commands;
mod issuer;
mod recording;
mod requests;
mod routes;
mod secrets;
mod stand_in;

use crate::support::{Project, on_both_transports};

const API_FLAGS: [&str; 2] = ["--api", "${mock.api.url}"];

/// Returns a project whose server calls the mock `api`, which has the keys and routes in `mock`.
fn project(mock: &str, suite: &str) -> Project {
    with_flags(&[], mock, suite)
}

fn with_flags(flags: &[&str], mock: &str, suite: &str) -> Project {
    let project = Project::with_suite(&[&API_FLAGS, flags].concat(), suite);
    declare(&project, mock);
    project
}

/// Returns two such projects: one whose server uses stdio, and one whose server uses HTTP.
fn projects(mock: &str) -> [Project; 2] {
    on_both_transports(&API_FLAGS, "").map(|project| {
        declare(&project, mock);
        project
    })
}

fn declare(project: &Project, mock: &str) {
    let manifest = format!("[[mock]]\nname = \"api\"\n{}\n", mock.replace("; ", "\n"));
    project.write("mcp-test.toml", manifest);
}

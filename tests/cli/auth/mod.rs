//! These tests cover the OAuth client, against the faulty server's own authorization server.

mod commands;
mod failures;
mod grants;
mod loading;
mod login;
mod secrecy;
mod tokens;

use serde_json::Value;

use crate::support::{HttpServer, Project};

const REDIRECT: &str = "approve = 'redirect'";
const WITH_SECRET: &str =
    "grant = 'client-credentials', client-id = 'known', client-secret = 'right-secret'";

/// This step needs the scope `write`, which the server does not advertise.
const PUT: &str = "tool = 'put'; args = { key = 'k', value = 'v' }";
/// After this step, the server refuses the token that it was sent with.
const REVOKE: &str = "tool = 'count'; args.revoke = true";

/// A project whose server `remote` is already running, and needs a token.
struct Protected {
    project: Project,
    server: HttpServer,
}

impl Protected {
    /// Starts the server with these `--oauth-fault`s. `auth` has the keys of that table.
    fn new(faults: &[&str], auth: &str, suite: &str) -> Self {
        let flags = faults.iter().flat_map(|fault| ["--oauth-fault", fault]);
        Self::with_flags(&Vec::from_iter(flags), auth, suite)
    }

    fn with_flags(flags: &[&str], auth: &str, suite: &str) -> Self {
        let project = Project::empty();
        let server = HttpServer::start(&project, &[&["--oauth"], flags].concat());
        project.write("suites/_defaults.toml", table("remote", &server.url, auth));
        project.write("suites/suite.toml", suite);
        Self { project, server }
    }

    /// Returns the server's origin, which is its issuer too.
    fn issuer(&self) -> &str {
        self.server.url.trim_end_matches("/mcp")
    }

    /// Returns the parameters of each `register`, `authorize` or `token` request.
    fn requests(&self, endpoint: &str) -> Vec<Value> {
        let entries = self.project.log(endpoint).into_iter();
        entries.map(|entry| entry["params"].clone()).collect()
    }

    /// Returns one parameter of each of those requests.
    fn sent(&self, endpoint: &str, name: &str) -> Vec<String> {
        let text = |params: &Value| params[name].as_str().unwrap_or_default().to_owned();
        self.requests(endpoint).iter().map(text).collect()
    }

    /// Returns the `grant_type` of each token request.
    fn grants(&self) -> Vec<String> {
        self.sent("token", "grant_type")
    }
}

fn table(name: &str, url: &str, auth: &str) -> String {
    format!("[[server]]\nname = '{name}'\nurl = '{url}'\nauth = {{ {auth} }}\n")
}

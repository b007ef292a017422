//! These tests cover `auth` tables that are invalid.

use super::table;
use crate::support::{ECHO, Project};

const URL: &str = "http://127.0.0.1:${port}/mcp";

#[test]
fn an_invalid_table_is_an_error_before_anything_runs() {
    let auth = |keys| table("remote", URL, keys);
    for (server, message) in [
        (auth("scope = ['a']"), "`scopes`"),
        (auth("grant = 'password'"), "client-credentials"),
        (
            auth("client-secret = 'written-out-value'"),
            "requires `client-id`",
        ),
        (auth("private-key = 'key.pem'"), "requires `client-id` or"),
        (auth("client-id = '${nope}'"), "nope"),
        (
            auth("client-metadata-url = 'http://client.test/a'"),
            "`https://` URL with a path",
        ),
        (
            auth("grant = 'client-credentials', approve = 'login'"),
            "cannot be used with `grant",
        ),
        (
            auth("") + "headers.authorization = 'x'\n",
            "with the header `Authorization`",
        ),
        (
            Project::server("local", &[]) + "auth = {}\n",
            "requires `url`",
        ),
    ] {
        let project = Project::empty();
        project.write("suites/suite.toml", server + ECHO);
        let run = project.run(&["list"]);
        run.exits(2).says(message).never_says("written-out-value");
    }
}

//! These tests cover `import` of an editor's server list.

use serde_json::{Value, json};

use crate::support::{ECHO, FAULTY, Project};

fn imported(list: &str) -> Value {
    let project = Project::empty();
    let run = project.write("mcp.json", list).run(&["import", "mcp.json"]);
    toml::from_str::<Value>(&run.exits(0).stdout).unwrap()["server"].take()
}

#[test]
fn an_imported_server_runs() {
    let project = Project::empty();
    let list = json!({ "mcpServers": { "mine": { "command": *FAULTY, "args": ["--label", "${LABEL:-x}"], "env": { "API_TOKEN": "literal-token" } } } });
    let tables = project
        .write(".mcp.json", list.to_string())
        .run(&["import", ".mcp.json"])
        .stdout;
    project.write("suites/suite.toml", tables + ECHO);
    project
        .run(&[])
        .exits(0)
        .statuses("SKIP")
        .says("API_TOKEN is not set");
    project
        .run_with(&[("API_TOKEN", "given")], &[])
        .exits(0)
        .statuses("PASS");
}

#[test]
fn vs_code_may_have_comments_commas_and_its_own_variables() {
    let list = r#"{
        // Asked for on the first start.
        "inputs": [{ "id": "api-key" }],
        "servers": {
            "local": { "type": "stdio", "command": "${workspaceFolder}/bin/x", "args": ["${env:MODE}", 3, "${a b}"], },
            "remote": { "type": "http", "url": "https://example.com/mcp", "headers": { "X-Key": "${input:api-key}" }, "disabled": true },
        },
    }"#;
    assert_eq!(
        imported(list),
        json!([
            { "name": "local", "command": "${root}/bin/x", "args": ["${env.MODE}", "3", "$${a b}"], "require-env": ["MODE"] },
            { "name": "remote", "url": "https://example.com/mcp", "headers": { "X-Key": "${env.API_KEY}" }, "enabled": false, "require-env": ["API_KEY"] },
        ])
    );
}

#[test]
fn credentials_become_variables_wherever_they_appear() {
    let list = json!({ "mcpServers": {
        "db": {
            "command": "docker",
            "args": ["-e", "DB_PASS=hidden1", "--api-key", "hidden2", "--token=hidden3", "postgres://me:hidden4@host/db", "Authorization: Bearer hidden5"],
            "env": { "TOKEN_LIMIT": "1", "MAPS_KEY": "hidden6", "HEADERS": r#"{"Authorization": "Bearer hidden7"}"# },
        },
        "web": { "url": "https://example.com/mcp?v=1&api_key=hidden8", "headers": { "Authorization": "Bearer hidden9" }, "env": { "MAPS_KEY": "hidden10" } },
    } });
    let servers = imported(&list.to_string());
    assert!(!servers.to_string().contains("hidden"), "{servers:#}");
    assert_eq!(
        servers[0]["args"][5],
        "postgres://me:${env.DB_PASSWORD}@host/db"
    );
    assert_eq!(servers[0]["env"]["TOKEN_LIMIT"], "1");
    assert_eq!(
        servers[1]["headers"]["Authorization"],
        "Bearer ${env.WEB_TOKEN}"
    );
    assert_eq!(servers[1]["env"]["MAPS_KEY"], "${env.MAPS_KEY_2}");
}

#[test]
fn unsupported_input_is_reported() {
    let project = Project::empty();
    let import = |text: &str| project.write("x.json", text).run(&["import", "x.json"]);
    import("{}").exits(2).says("lists no servers and no cases");
    import(r#"{"servers": {"a": {}}}"#)
        .exits(2)
        .says("needs `command` or `url`");
    import(r#"{"servers": {"a": {"env": {"TOKEN": "hidden" "B": ""}}}}"#)
        .exits(2)
        .says("invalid JSON")
        .never_says("hidden");
    import(r#"{"servers": {"a": {"type": "sse", "url": "http://x/", "envFile": ".env"}}}"#)
        .exits(0)
        .says("HTTP+SSE")
        .says("`envFile`");
}

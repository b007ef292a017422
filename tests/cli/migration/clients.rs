//! These tests cover `import` of each client's own format and variables.

use serde_json::{Value, json};

use crate::support::{FAULTY, Project, Run, case};

fn import(path: &str, text: &str) -> Run {
    Project::empty().write(path, text).run(&["import", path])
}

#[track_caller]
fn servers(run: &Run) -> Value {
    toml::from_str::<Value>(&run.exits(0).stdout).unwrap()["server"].take()
}

#[test]
fn a_server_list_is_found_under_every_clients_key() {
    for wrapper in [
        "LIST",
        r#"{ "mcpServers": LIST }"#,
        r#"{ "amp.mcpServers": LIST }"#,
        r#"{ "mcp": { "servers": LIST, "inputs": [] } }"#,
        r#"{ "folders": [], "settings": { "mcp": { "servers": LIST } } }"#,
        r#"{ "customizations": { "vscode": { "mcp": { "servers": LIST } } } }"#,
    ] {
        for name in ["a", "mcp", "servers"] {
            let list = json!({ "_comment": "Mine.", name: { "command": "x", "args": null } });
            let run = import(".mcp.json", &wrapper.replace("LIST", &list.to_string()));
            assert_eq!(
                servers(&run),
                json!([{ "name": name, "command": "x" }]),
                "{wrapper}"
            );
            assert_eq!(run.stderr, "");
        }
    }
    import(
        "package.json",
        r#"{ "name": "a", "repository": { "url": "https://example.com" } }"#,
    )
    .exits(2)
    .says("lists no servers and no cases");
    import("plugin.json", r#"{ "mcpServers": "./.mcp.json" }"#)
        .exits(2)
        .says("import that file");
    import("config.yaml", "mcpServers: []")
        .exits(2)
        .says("is YAML");
}

#[test]
fn no_list_is_silently_dropped() {
    let server = json!({ "command": "x" });
    let file = json!({
        "mcpServers": { "a": server },
        "servers": { "a": server, "b": server },
        "projects": { "/p": { "mcpServers": { "c": server } } },
    });
    let run = import("all.json", &file.to_string());
    assert_eq!(
        servers(&run),
        json!([{ "name": "a", "command": "x" }, { "name": "b", "command": "x" }])
    );
    run.says_all(&["`a` is in two lists", "`projects` are left out"]);
}

#[test]
fn codex() {
    let config = r#"
model = "any"

[mcp_servers.local]
command = "sh"
args = ["-c", "exec server ${MODE}"]
env = { API_TOKEN = "hidden" }
env_vars = ["MODE"]
startup_timeout_sec = 1.5
tool_timeout_sec = 60
enabled_tools = ["a"]

[mcp_servers.remote]
url = "https://example.com/mcp"
bearer_token_env_var = "REMOTE_TOKEN"
http_headers = { X-Region = "eu" }
env_http_headers = { X-Team = "TEAM" }
enabled = false
"#;
    for path in ["config.toml", "config.toml.bak"] {
        let run = import(path, config);
        assert_eq!(
            servers(&run),
            json!([
                { "name": "local", "command": "sh", "args": ["-c", "exec server $${MODE}"], "env": { "API_TOKEN": "${env.API_TOKEN}" },
                  "startup-timeout": "1s 500ms", "timeout": "1m", "require-env": ["API_TOKEN"] },
                { "name": "remote", "url": "https://example.com/mcp", "enabled": false, "require-env": ["REMOTE_TOKEN", "TEAM"],
                  "headers": { "X-Region": "eu", "X-Team": "${env.TEAM}", "Authorization": "Bearer ${env.REMOTE_TOKEN}" } },
            ])
        );
        run.says_all(&["`enabled_tools`", "`${MODE}` is kept as text"])
            .never_says("hidden");
    }
    import(
        "config.toml",
        "[mcp_servers.a]\ncomand = 'x'\nenabled = true",
    )
    .exits(2)
    .says("needs `command` or `url`");
    import("config.toml", "[mcp_servers.a]\ncommand = x")
        .exits(2)
        .says("invalid TOML");
}

#[test]
fn opencode() {
    let config = json!({ "$schema": "https://opencode.ai/config.json", "mcp": {
        "local": { "type": "local", "command": ["npx", "-y", "a"], "environment": { "MODE": "{env:MY_MODE}" }, "enabled": true },
        "remote": { "type": "remote", "url": "https://example.com/mcp", "headers": { "X-Team": "{file:~/team}" } },
        "shared": { "enabled": false },
    } });
    let run = import("opencode.json", &config.to_string());
    assert_eq!(
        servers(&run),
        json!([
            { "name": "local", "command": "npx", "args": ["-y", "a"], "env": { "MODE": "${env.MY_MODE}" }, "require-env": ["MY_MODE"] },
            { "name": "remote", "url": "https://example.com/mcp", "headers": { "X-Team": "{file:~/team}" } },
        ])
    );
    run.says_all(&["`{file:~/team}` has no equivalent", "`shared` is left out"]);
}

#[test]
fn zed() {
    let settings = r#"// Zed settings
    { "theme": "One Dark", "context_servers": {
        "flat": { "source": "custom", "command": "a", "args": ["run"], "env": null },
        "nested": { "command": { "path": "b", "args": ["run"], "env": { "MODE": "x" } } },
        "extension": { "settings": { "token": "hidden" } },
    } }"#;
    let run = import("settings.json", settings);
    assert_eq!(
        servers(&run),
        json!([
            { "name": "flat", "command": "a", "args": ["run"] },
            { "name": "nested", "command": "b", "args": ["run"], "env": { "MODE": "x" } },
        ])
    );
    run.says("`extension` is left out").never_says("hidden");
}

#[test]
fn each_variable_is_translated_or_reported() {
    for (path, written, translated, warning) in [
        (".mcp.json", "${CLAUDE_PLUGIN_ROOT}/a", "${root}/a", ""),
        (
            "plugins/p/.mcp.json",
            "${CLAUDE_PLUGIN_ROOT:-.}",
            "${root}/plugins/p",
            "",
        ),
        (
            "p/.claude-plugin/plugin.json",
            "${CLAUDE_PLUGIN_ROOT}",
            "${root}/p",
            "",
        ),
        (
            ".mcp.json",
            "${CLAUDE_PLUGIN_DATA}:${CLAUDE_PROJECT_DIR}",
            "${tmp}:${root}",
            "",
        ),
        (
            ".mcp.json",
            "${user_config.region}",
            "${env.REGION}",
            "are set: `REGION`",
        ),
        (
            ".mcp.json",
            "${OTHER_ROOT}",
            "${env.OTHER_ROOT}",
            "are set: `OTHER_ROOT`",
        ),
        (".mcp.json", "${A:-${B:-c}}", "$${A:-${env.B:-c}}", "nested"),
        (".mcp.json", "$1 $A {env:B}", "$1 $A {env:B}", ""),
        (
            ".vscode/mcp.json",
            "${workspaceFolderBasename}",
            "project",
            "",
        ),
        (
            ".vscode/mcp.json",
            "${fileDirname}",
            "$${fileDirname}",
            "`${fileDirname}` has no equivalent",
        ),
        (
            ".vscode/mcp.json",
            "${config:a.b}",
            "$${config:a.b}",
            "`${config:a.b}` has no equivalent",
        ),
        (
            "e/gemini-extension.json",
            "${extensionPath}${/}a",
            "${root}/e/a",
            "",
        ),
        (
            ".gemini/settings.json",
            "$REGION",
            "${env.REGION}",
            "are set: `REGION`",
        ),
    ] {
        let file = json!({ "mcpServers": { "a": { "command": "x", "args": [written] } } });
        let run = import(path, &file.to_string());
        assert_eq!(servers(&run)[0]["args"][0], translated);
        assert_eq!(
            run.says(warning).stderr.is_empty(),
            warning.is_empty(),
            "{run}"
        );
    }
}

#[test]
fn a_variable_that_the_server_defines_is_not_required() {
    let project = Project::empty();
    let list = json!({ "mine": {
        "command": *FAULTY,
        "args": ["--label", "${LABEL}", "--tools", "${CLAUDE_PLUGIN_ROOT}/tools.json"],
        "env": { "LABEL": "from-env", "COPY": "${LABEL}!" },
    } });
    let tools =
        ["info", "env"].map(|name| json!({ "name": name, "inputSchema": { "type": "object" } }));
    let tables = project
        .write("plugin/tools.json", json!(tools).to_string())
        .write("plugin/.mcp.json", list.to_string())
        .run(&["import", "plugin/.mcp.json"])
        .stdout;
    let cases = [
        case("args", "tool = 'info'; expect.json.'$.label' = 'from-env'"),
        case(
            "env",
            "tool = 'env'; args.name = 'COPY'; expect.text = 'from-env!'",
        ),
    ];
    project
        .write("suites/suite.toml", tables + &cases.concat())
        .run(&[])
        .exits(0)
        .statuses("PASS PASS");
}

#[test]
fn a_credential_that_the_server_defines_is_required_once() {
    for (value, translated, required) in [
        (
            "Bearer hidden",
            "Bearer ${env.AUTH_HEADER_TOKEN}",
            "AUTH_HEADER_TOKEN",
        ),
        ("${AUTH_HEADER}", "${env.AUTH_HEADER}", "AUTH_HEADER"),
    ] {
        let list = json!({ "a": { "command": "x", "args": ["Authorization:${AUTH_HEADER}"], "env": { "AUTH_HEADER": value } } });
        let run = import(".mcp.json", &list.to_string());
        assert_eq!(
            servers(&run),
            json!([{ "name": "a", "command": "x", "args": [format!("Authorization:{translated}")],
                     "env": { "AUTH_HEADER": translated }, "require-env": [required] }])
        );
        run.says(&format!(
            "skipped unless these variables are set: `{required}`"
        ));
    }
}

#[test]
fn a_command_line_is_split_and_a_path_is_not() {
    let list = json!({ "a": { "command": "npx -y a", "args": ["b"] }, "b": { "command": "/My Code/target/debug/b" } });
    let run = import(".mcp.json", &list.to_string());
    assert_eq!(
        servers(&run),
        json!([
            { "name": "a", "command": "npx", "args": ["-y", "a", "b"] },
            { "name": "b", "command": "/My Code/target/debug/b" },
        ])
    );
    run.says("`b` runs a binary that cargo built");
}

#[test]
fn a_list_without_a_runnable_server_is_reported() {
    for (path, text, expected_text) in [
        (
            "a.json",
            "{ \"mcpServers\": {\n// \"a\": { \"command\": \"x\" }\n} }",
            "a.json lists no servers",
        ),
        (
            "a.json",
            "{ /* \"a\": { \"command\": \"x\" } */ }",
            "a.json lists no servers",
        ),
        (
            "a.toml",
            "# [mcp_servers.a]\n# command = 'x'",
            "a.toml lists no servers",
        ),
        (
            "a.json",
            r#"{ "context_servers": { "a": { "settings": {} } } }"#,
            "no server of a.json can be imported",
        ),
        ("a.json", r#"{ "test_cases": {} }"#, "a.json lists no cases"),
    ] {
        assert_eq!(import(path, text).exits(2).says(expected_text).stdout, "");
    }
    import("a.json", r#"{ "a": { "command": "x", "disabled": true } }"#)
        .exits(0)
        .says("every server of a.json is disabled");
}

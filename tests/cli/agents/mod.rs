//! These tests cover `agent` steps, using shell scripts in place of the real runtimes.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{GENEROUS_TIMEOUT, OVER_HTTP, Project, Run, case, cases};

/// This script prefix records its arguments and defines `call TOOL ARGS`, which calls the server
/// in Claude's `--mcp-config`.
const PRELUDE: &str = r#"#!/bin/sh
printf '%s\n' "$@" >> "$NOTES"
config=$4
call() {
    eval "set -- \"\$@\" $(sed 's/.*"command"://; s/"args"://; s/[][,}]/ /g' "$config")"
    request='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'$1'","arguments":'$2'}}'
    echo "$request" | "$3" "$4" "$5"
}
"#;

/// Runs the binary with `script` in place of every runtime, so that none is looked up on PATH.
fn run(project: &Project, script: &str, args: &[&str]) -> Run {
    let (path, notes) = (project.root.join("agent.sh"), project.root.join("notes"));
    // Let `cp` create the script. If this process had it open for writing, a fork could not run it.
    project.write("agent.txt", format!("{PRELUDE}{script}\n"));
    project
        .program("cp")
        .args(["agent.txt", "agent.sh"])
        .status()
        .unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    let programs = [
        "CLAUDE_BIN",
        "CODEX_BIN",
        "GEMINI_BIN",
        "OPENCODE_BIN",
        "OPENHANDS_BIN",
    ]
    .map(|name| (name, path.to_str().unwrap()));
    let own = [
        ("NOTES", notes.to_str().unwrap()),
        ("HOME", project.root.to_str().unwrap()),
    ];
    project.run_with(&[&programs[..], &own].concat(), args)
}

const ALL: [&str; 2] = ["--agent", "all"];

#[test]
fn an_agent_runs_only_if_requested_and_installed() {
    let project = Project::with_suite(
        &[],
        &case("asks", "agent = ['claude', 'opencode']; task = 'Go'"),
    );
    run(&project, "", &[])
        .exits(0)
        .statuses("SKIP SKIP")
        .says("only with `--agent claude`");
    assert!(!project.has("notes") && project.log("start").is_empty());
    run(&project, "", &["--agent", "opencode"])
        .exits(0)
        .results(&[
            "SKIP default::suite::asks @claude",
            "PASS default::suite::asks @opencode",
        ]);

    let nowhere = ("PATH", "/nowhere");
    project
        .run_with(&[nowhere], &ALL)
        .exits(0)
        .statuses("SKIP SKIP")
        .says("claude is not on PATH");
    project
        .run_with(&[nowhere, ("CLAUDE_BIN", "./gone")], &ALL)
        .exits(1)
        .statuses("ERROR SKIP");
}

#[test]
fn called_lists_the_calls_that_the_server_received() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "step = [{ agent = 'claude', task = 'Store it', expect.called = ['put'], expect.json.'$.done' = true }, { tool = 'get', args.key = 'k', expect.text = 'v' }]",
            "agent = 'claude'; task = 'Add'; expect.called.contains = 'add'",
        ]),
    );
    project
        .write("profiles/stdio.toml", "")
        .write("profiles/http.toml", OVER_HTTP);
    let script = r#"call put '{"key":"k","value":"v"}' >&2; printf 'I called add.\n```json\n{"done": true}\n```\n'"#;
    run(&project, script, &ALL)
        .exits(1)
        .statuses("PASS FAIL PASS FAIL")
        .says(r#"called is the array ["put"]"#)
        .says("--agent all --exact");
}

#[test]
fn an_agent_gets_the_skill_the_server_and_the_allowed_commands() {
    let step = "agent = 'claude'; task = 'Count {dir}'; skill = 'SKILL.md'; allow-commands = ['git status']";
    let project = Project::with_suite(&[], &case("asks", step));
    run(
        project.write("SKILL.md", "Always count twice."),
        "test -z \"$(cat)\"",
        &ALL,
    )
    .exits(0);
    let notes = project.read("notes");
    for part in [
        "Always count twice.",
        "Task: Count {dir}",
        "--strict-mcp-config",
        "--allowedTools\nmcp__server,Bash(git status *)\n--tools=Bash",
    ] {
        assert!(notes.contains(part), "{notes}");
    }
    assert!(!notes.contains("dangerously"));
}

#[test]
fn a_runtime_that_cannot_be_confined_needs_skip_permissions() {
    let step = "agent = ['codex', 'openhands']; task = 'Go'; allow-commands = ['ls']";
    let project = Project::with_suite(
        &[],
        &cases(&[step, &format!("{step}; skip-permissions = true")]),
    );
    run(&project, "", &ALL)
        .exits(0)
        .statuses("SKIP SKIP PASS PASS")
        .says("openhands approves everything");
    assert!(
        project.read("notes").contains("--dangerously-bypass")
            && project.read("notes").contains("--headless")
    );
}

#[test]
fn a_timeout_kills_the_group_and_skips_only_if_skip_on_matches() {
    let step = format!(
        "parallel = true; agent = ['claude', 'opencode']; task = 'Go'; timeout = '{GENEROUS_TIMEOUT}'"
    );
    let project = Project::with_suite(&[], &cases(&[&step, &format!("{step}; skip-on = []")]));
    let script = r#"sleep 600 & echo "{\"event\":\"child\",\"child\":$!}" >> server.log; wait"#;
    run(&project, script, &ALL)
        .exits(1)
        .statuses("ERROR SKIP ERROR ERROR")
        .says("opencode timed out");
    assert!(!project.log("child").is_empty());
}

#[test]
fn a_known_agent_failure_is_a_skip_and_any_other_is_an_error() {
    let project = Project::with_suite(
        &[],
        &case(
            "asks",
            "agent = ['gemini', 'openhands']; task = 'Go'; skip-permissions = true",
        ),
    );
    run(
        &project,
        "echo 'McpError: Connection closed' >&2; exit 1",
        &ALL,
    )
    .exits(1)
    .statuses("ERROR SKIP")
    .says("gemini ended with exit status 1");
}

#[test]
fn skip_on_does_not_hide_a_server_failure() {
    let project = Project::with_suite(
        &[],
        &case(
            "asks",
            "agent = 'claude'; task = 'Go'; skip-on = ['jsonrpc']",
        ),
    );
    run(&project, "call crash {}", &ALL)
        .exits(1)
        .statuses("ERROR")
        .says("deliberate crash");
    run(&project, r#"call count '{"fault":"no-content"}'"#, &ALL)
        .exits(1)
        .statuses("FAIL")
        .says("bad-result");
}

#[test]
fn the_task_echoed_by_openhands_is_not_used_as_its_answer() {
    let project = Project::with_suite(
        &[],
        &case(
            "asks",
            "agent = 'openhands'; task = 'Go'; skip-permissions = true; expect.text = 'Done'",
        ),
    );
    let script = r#"echo '{"source":"agent","action":{"kind":"FinishAction","message":"Done"}}'
        echo '{"source":"user","llm_message":{"content":[{"text":"Go"}]}}'; echo Goodbye"#;
    run(&project, script, &ALL).exits(0).statuses("PASS");
}

#[test]
fn invalid_agent_steps_are_rejected_at_load() {
    let suite = cases(&[
        "agent = 'cluade'; task = 'Go'",
        "agent = 'claude'",
        "agent = 'claude'; task = 'Go'; allow-commands = ['ls),Edit(']",
        "step = [{ agent = 'claude', task = 'Go' }, { agent = 'codex', task = 'Go' }]",
    ]);
    Project::with_suite(
        &[],
        &format!("[[before-all]]\nagent = 'claude'\ntask = 'Go'\n{suite}"),
    )
    .run(&[])
    .exits(2)
    .says_all(&[
        "`cluade` is not one of",
        "needs `task`",
        "invalid command prefix",
        "must name the same agents",
        "only allowed in a case",
    ]);
}

#[test]
fn responses_are_translated_to_the_agents_revision() {
    let tools = serde_json::json!([{
        "name": "rows",
        "inputSchema": { "type": "object" },
        "outputSchema": { "type": "array" },
        "x-result": { "content": [], "structuredContent": [1, 2] },
    }]);
    let project = Project::with_tools(&["--era", "new"], &tools);
    let expect = |json: &str| {
        format!("agent = 'claude'; task = '{json}'; expect.json.'$.result'.equals = {json}")
    };
    project.write(
        "suites/suite.toml",
        cases(&[
            &expect(r#"{ tools = [{ name = "rows", inputSchema.type = "object" }] }"#),
            &expect(r#"{ content = [{ type = "text", text = "[1,2]" }] }"#),
        ]),
    );
    let script = r#"case "$2" in
        *tools*) eval "set -- $(sed 's/.*"command"://; s/"args"://; s/[][,}]/ /g' "$config")"
            echo '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' | "$@" ;;
        *) call rows '{}' ;;
    esac"#;
    run(&project, script, &ALL).exits(0).statuses("PASS PASS");
}

#[test]
fn an_agent_that_only_runs_commands_needs_no_server() {
    let project = Project::empty();
    let step =
        "agent = ['claude', 'codex', 'gemini', 'opencode']; task = 'Go'; skip-permissions = true";
    project.write(
        "suites/suite.toml",
        case("1", &format!("{step}; expect.text = 'done'")),
    );
    run(&project, "echo done", &ALL)
        .exits(0)
        .statuses("PASS PASS PASS PASS");
    assert!(!project.read("notes").contains("mcp_servers"));

    project.write(
        "suites/suite.toml",
        case("1", &format!("{step}; expect.called.length = 0")),
    );
    run(&project, "echo done", &ALL)
        .exits(2)
        .says("declare a [[server]]");
}

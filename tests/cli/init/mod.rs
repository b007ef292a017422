//! These tests cover the `init` command.

mod subcommands;

use serde_json::json;

use crate::support::{FAULTY, HttpServer, Project};

fn tools() -> serde_json::Value {
    let reads = json!({ "readOnlyHint": true });
    let needs =
        |field| json!({ "type": "object", "required": ["text"], "properties": { "text": field } });
    json!([
        { "name": "echo", "description": "Echoes.\u{1b}\n[[case]]", "annotations": reads, "inputSchema": needs(json!({ "type": "string", "examples": ["${hi}"] })) },
        { "name": "fail", "annotations": reads, "inputSchema": { "type": "object" } },
        { "name": "crash", "annotations": reads, "inputSchema": { "type": "object" } },
        { "name": "picky", "annotations": reads, "inputSchema": needs(json!({ "not": {} })) },
        { "name": "after \"it\"", "annotations": reads, "inputSchema": { "type": "object" } },
        { "name": "put", "inputSchema": needs(json!({ "type": "string" })) },
    ])
}

#[test]
fn the_generated_suite_passes_unchanged() {
    let project = Project::empty();
    project.write("tools.json", tools().to_string());
    let command = format!(
        "{} --label 'My Server' --tools tools.json --log server.log",
        FAULTY.display()
    );
    project
        .run(&["init", "--command", &command])
        .exits(0)
        .says_all(&["Wrote suites/my-server.toml", "Next"]);
    assert_eq!(project.calls(), ["echo", "fail", "crash", "after \"it\""]);
    assert!(
        !project
            .read("suites/my-server.toml")
            .contains(project.root.to_str().unwrap())
    );

    let run = project.run(&[]);
    run.exits(0)
        .statuses("PASS PASS PASS PASS PASS PASS SKIP SKIP SKIP SKIP SKIP");
    run.says_all(&[
        "it went wrong",
        "could not generate valid arguments",
        "not annotated read-only",
        "LIVE_BACKEND_TOKEN",
    ]);
    project
        .run_with(&[("LIVE_BACKEND_TOKEN", "x")], &["--tag", "smoke"])
        .exits(0)
        .statuses("PASS");
}

#[test]
fn existing_files_are_not_overwritten() {
    let project = Project::with_tools(&[], &tools());
    project
        .write("suites/faulty.toml", "# mine")
        .run(&["init"])
        .exits(0)
        .says("Kept suites/faulty.toml");
    assert_eq!(project.read("suites/faulty.toml"), "# mine");
}

#[test]
fn the_generated_suite_passes_under_every_profile() {
    let project = Project::with_tools(&[], &tools());
    project.write("profiles/all.toml", "").write(
        "profiles/few.toml",
        "[[server]]\nname = 'faulty'\nextra-args = ['--hide', 'echo']",
    );
    project.run(&["init"]).exits(0);
    project.run(&[]).exits(0).says_all(&[
        "PASS",
        "all::faulty::calls echo",
        "for missing tools: echo",
    ]);
}

#[test]
fn a_credential_on_the_command_line_is_not_written() {
    let project = Project::empty();
    project.write("tools.json", json!([tools()[0]]).to_string());
    let server = HttpServer::start(
        &project,
        &["--token", "sesame-sesame", "--tools", "tools.json"],
    );
    project
        .run(&[
            "init",
            "--url",
            &server.url,
            "--header",
            "Authorization: Bearer sesame-sesame",
        ])
        .exits(0);
    let suite = project.read("suites/outside.toml");
    assert!(
        !suite.contains("sesame") && suite.contains("Bearer ${env.OUTSIDE_TOKEN}"),
        "{suite}"
    );
    project
        .run_with(&[("OUTSIDE_TOKEN", "sesame-sesame")], &[])
        .exits(0)
        .statuses("PASS PASS PASS PASS PASS SKIP");
}

#[test]
fn a_server_that_does_not_start_gets_no_suite() {
    let project = Project::with_suite(&["--fault", "panic@start"], "");
    project.run(&["init"]).exits(1).says("deliberate panic");
    assert!(!project.has("suites/faulty.toml"));
}

/// A file size limit makes a write fail halfway, as a full disk does.
#[cfg(unix)]
#[test]
fn a_failed_write_leaves_no_partial_suite() {
    let project = Project::empty();
    project.write(
        "tools.json",
        json!([tools()[0], tools()[1], tools()[5]]).to_string(),
    );
    let init = format!(
        "cargo-mcp-test init --command '{} --tools tools.json'",
        FAULTY.display()
    );
    project
        .run_in_shell(&format!("trap '' XFSZ; ulimit -f 1; {init}"))
        .exits(1)
        .says("failed to write suites/faulty-mcp.toml");
    assert_eq!(
        std::fs::read_dir(project.root.join("suites"))
            .unwrap()
            .count(),
        0
    );
    project
        .run_in_shell(&init)
        .exits(0)
        .says("Wrote suites/faulty-mcp.toml");
}

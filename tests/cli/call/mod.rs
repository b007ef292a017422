//! These tests cover the `call` command.

use serde_json::{Value, json};

use crate::support::Project;

#[test]
fn a_response_is_printed_as_text_or_json() {
    let project = Project::with_suite(&[], "");
    assert_eq!(
        project
            .run(&["call", "echo", r#"{"text": "a\nb\u001b[2J"}"#])
            .exits(0)
            .never_says("\u{1b}")
            .stdout
            .lines()
            .count(),
        2
    );
    assert_eq!(
        project
            .run(&["call", "add", r#"{"a": 1, "b": 2}"#])
            .exits(0)
            .stdout,
        "{\n  \"sum\": 3\n}\n"
    );
    let image = json!({ "result": { "content": [{ "type": "image", "mimeType": "image/png", "data": "AAAA" }] } });
    assert_eq!(
        project.run(&["call", "raw", &image.to_string()]).stdout,
        "[image image/png]\n"
    );

    let run = project.run(&[
        "call",
        "echo",
        r#"{"text": "${profile}"}"#,
        "--reporter",
        "json",
    ]);
    assert_eq!(
        serde_json::from_str::<Value>(&run.stdout).unwrap()["content"][0]["text"],
        "default"
    );
    assert!(!project.has("target"));
}

#[test]
fn a_printed_case_passes() {
    let project = Project::with_suite(&[], "");
    project.write(".env", "API_TOKEN=sesame-sesame");
    let calls = [
        ("echo", r#"{"text": "two\nlines, $${not} \"a\" variable"}"#),
        ("json", r#"{"a": [null, 1.5, {}], "b c": {"$x": true}}"#),
        ("add", r#"{"a": 1, "b": 2}"#),
        ("env", r#"{"name": "API_TOKEN"}"#),
        ("fail", "{}"),
    ];
    let suite = calls
        .map(|(tool, arguments)| {
            project
                .run(&["call", tool, arguments, "--as-case"])
                .never_says("sesame")
                .stdout
                .clone()
        })
        .join("\n");
    assert!(
        suite.contains("expect.json.equals = { sum = 3 }") && suite.contains("expect.error = true"),
        "{suite}"
    );
    project
        .write("suites/suite.toml", suite)
        .run(&[])
        .exits(0)
        .statuses("PASS PASS PASS PASS PASS");
}

#[test]
fn each_kind_of_failure_is_reported() {
    let project = Project::with_suite(&[], "");
    assert_eq!(
        project
            .run(&["call", "fail"])
            .exits(1)
            .says("returned an error")
            .stdout,
        "it went wrong\n"
    );
    project
        .run(&["call", "panic"])
        .exits(1)
        .says("deliberate panic");
    project
        .run(&[
            "call",
            "add",
            r#"{"a": 1, "b": 2, "fault": "wrong-structured"}"#,
        ])
        .exits(1)
        .says("output-schema");
    project
        .run(&["call", "ecoh"])
        .exits(1)
        .says("did you mean `echo`?");
    project
        .run(&["call", "echo", "{text: 1}"])
        .exits(2)
        .says("invalid JSON");
    project
        .run(&["call", "echo", "[]"])
        .exits(2)
        .says("must be a JSON object");
}

#[test]
fn only_one_call_is_made_and_an_ambiguous_write_is_rejected() {
    let project = Project::with_suite(
        &["--hide", "pid"],
        &Project::server("other", &["--hide", "echo,count"]),
    );
    project
        .write("profiles/a.toml", "")
        .write("profiles/b.toml", "");
    project
        .run(&["call", "count"])
        .exits(2)
        .says("`-s faulty -P a`, `-s faulty -P b`");
    project
        .run(&["call", "info"])
        .exits(2)
        .says("`-s other -P a`");
    project
        .run(&["call", "pid"])
        .exits(0)
        .says("`pid` of other (a)");
    project.run(&["call", "count", "-P", "b"]).exits(0);
    assert_eq!(project.calls(), ["pid", "count"]);
}

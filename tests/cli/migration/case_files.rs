//! These tests cover running JSON case files directly and importing them.

use serde_json::{Value, json};

use crate::support::{FAULTY, Project, Run, cases};

/// Returns a case file that relies on `json` returning its arguments and `echo` its text.
fn case_file() -> String {
    let rows = json!({ "status": "success", "results": [1, 2], "metadata": { "a b": "${x}", "cut": null } });
    let wrapped = json!({ "content": [{ "type": "text", "text": rows.to_string() }], "structuredContent": { "result": "…" } });
    let file = json!({
        "scripts": { "pre_test": { "command": "echo ${PROFILE} > trail" }, "post_test": { "command": "echo error >> trail" } },
        "test_cases": {
            "json": [
                { "name": "rows", "parameters": rows, "expect": { "results_count": 2, "metadata": { "a b": "${x}", "cut": null }, "metadata_absent": ["other"] } },
                { "name": "count", "parameters": rows, "expect": { "results_count": 3 } },
                { "name": "metadata", "parameters": rows, "expect": { "metadata": { "a b": "y" } } },
                { "name": "absent", "parameters": rows, "expect": { "metadata_absent": ["cut"] } },
                { "name": "status", "parameters": { "status": "error", "results": [] } },
                { "name": "inner", "parameters": { "status": "success", "results": { "error": "x" } } },
                { "name": "empty", "parameters": { "status": "success", "results": [] }, "depends_on": "rows" },
                { "name": "no error", "parameters": rows, "expect_error": true, "depends_on": "rows" },
            ],
            "raw": [{ "name": "wrapped", "parameters": { "result": wrapped }, "expect": { "results_count": 2 } }],
            "echo": [{ "name": "same", "parameters": { "text": "It FAILED" } }, { "name": "same", "parameters": { "text": "errorless" } }],
            "fail": [{ "name": "expected", "expect_error": true, "description": "is refused" }],
            "absent": [{ "name": "skipped", "parameters": {} }],
        },
    });
    format!("{file:#}")
}

fn run(project: &Project, file: &str) -> Run {
    project.run_with(
        &[("PROFILE", "dba")],
        &[
            "--command",
            &format!("'{}' --log server.log", FAULTY.display()),
            file,
        ],
    )
}

#[test]
fn a_case_file_and_its_import_give_the_same_verdicts() {
    let project = Project::empty();
    project.write("core_cases.json", case_file());
    project.write(
        "core_cases.toml",
        &project.run(&["import", "core_cases.json"]).exits(0).stdout,
    );
    for file in ["core_cases.json", "core_cases.toml"] {
        let run = run(&project, file);
        run.exits(1)
            .statuses("PASS FAIL FAIL FAIL FAIL FAIL PASS FAIL PASS FAIL PASS PASS SKIP")
            .says("`results` are empty");
        assert_eq!(
            run.column("results", "id")[9..11],
            [
                "default::core_cases::echo:same",
                "default::core_cases::echo:same [2]"
            ]
        );
        assert_eq!(project.read("trail"), "dba\nerror\n");
        assert_eq!(project.max_in_flight(), 1);
    }
}

#[test]
fn failures_and_unknown_keys_point_into_the_json() {
    let project = Project::empty();
    let run = run(project.write("cases.json", case_file()), "cases.json");
    run.says(r#""results_count": 3"#).says("╭─[cases.json:");
    assert_eq!(
        run.stderr
            .matches("these keys are ignored: `depends_on`")
            .count(),
        1
    );
}

#[test]
fn the_environment_reaches_the_server() {
    let project = Project::with_suite(&[], "");
    let file = json!({ "test_cases": { "env": [{ "name": "profile", "parameters": { "name": "PROFILE" } }] } });
    project.write(
        "suites/core_test_cases.json",
        format!("\u{feff}{file:#}").replace('\n', "\r\n"),
    );
    project
        .run_with(&[("PROFILE", "dba")], &[])
        .exits(0)
        .results(&["PASS default::core_test_cases::env:profile"]);
    project.run(&[]).exits(1);
}

#[test]
fn an_error_shows_its_source_line() {
    let file_with_case = |case: Value| format!("{:#}", json!({ "test_cases": { "echo": [case] } }));
    for (text, mistake) in [
        (
            file_with_case(json!({ "name": "a", "expect": { "result_count": 1 } })),
            "did you mean `results_count`?",
        ),
        (
            file_with_case(json!({ "parameters": {} })),
            "a case needs `name`",
        ),
        (
            file_with_case(json!({ "name": "a", "parameters": [] })),
            "expected a table, found an array",
        ),
        (
            file_with_case(json!({ "name": "a", "expect_error": "yes" })),
            "expected `true` or `false`",
        ),
        (
            r#"{"test_cases": {"a": [], "a": []}}"#.to_owned(),
            "duplicate key `a`",
        ),
        (r#"{"test_cases": {"a": [,]}}"#.to_owned(), "invalid JSON"),
        (r#"{"testcases": {}}"#.to_owned(), "needs `test_cases`"),
    ] {
        let project = Project::empty();
        run(project.write("cases.json", text), "cases.json")
            .exits(2)
            .says(mistake)
            .says("╭─[cases.json:");
    }
}

#[test]
fn verdicts_work_in_toml_too() {
    let suite = cases(&[
        "tool = 'echo'; args.text = 'an Exception'",
        "tool = 'echo'; args.text = 'an Exception'; verdict = 'keywords'",
        "tool = 'json'; args = { status = 'success', results = ['error'] }; verdict = 'envelope'",
    ]);
    Project::with_suite(&[], &suite)
        .run(&[])
        .exits(1)
        .statuses("PASS FAIL PASS");
}

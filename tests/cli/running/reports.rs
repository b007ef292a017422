//! These tests check what a run prints and writes.

use serde_json::{Value, json};

use crate::support::{ECHO, Project, cases};

fn project_with_mixed_results() -> Project {
    Project::with_suite(
        &[],
        &cases(&[
            "tool = 'echo'; args = { text = 'slow', ms = 50 }",
            "tool = 'json'; args.n = '3'; expect.json.'$.n' = 3",
            "tool = 'write_crash'",
            "tool = 'pid'; skip = 'not today'",
        ]),
    )
}

#[test]
fn a_failure_shows_its_line_both_values_and_the_traffic() {
    project_with_mixed_results().run(&[]).exits(1).says_all(&[
        r#"$.n is the string "3", expected the number 3"#,
        "[suites/suite.toml:9:",
        r#"request  json {"n":"3"}"#,
        r#"response  {"n":"3"}"#,
        "--exact default::suite::2",
        "3 cases run: 1 passed, 1 failed, 1 error, 1 skipped",
    ]);
}

#[test]
fn junit_distinguishes_failures_from_errors_in_plan_order() {
    let run = project_with_mixed_results().run(&[]);
    let document = roxmltree::Document::parse(&run.junit).unwrap();
    let cases = document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
        .map(|case| {
            let attributes =
                ["classname", "name", "file", "line"].map(|name| case.attribute(name).unwrap());
            let verdict = case
                .first_element_child()
                .map_or("passed", |child| child.tag_name().name());
            format!("{} {verdict}", attributes.join(" "))
        });
    assert_eq!(
        Vec::from_iter(cases),
        [
            "default::suite 1 suites/suite.toml 1 passed",
            "default::suite 2 suites/suite.toml 5 failure",
            "default::suite 3 suites/suite.toml 10 error",
            "default::suite 4 suites/suite.toml 13 skipped",
        ]
    );
}

#[test]
fn the_json_report_can_go_to_stdout() {
    let run = project_with_mixed_results().run(&["--reporter", "json"]);
    assert_eq!(
        serde_json::from_str::<Value>(&run.stdout).unwrap(),
        run.report
    );
    assert_eq!(
        run.report["summary"],
        json!({ "total": 3, "passed": 1, "failed": 1, "errors": 1, "skipped": 1, "warnings": 0 })
    );
    assert_eq!(run.report["results"][0]["response_length"], 4);
    assert_eq!(
        run.report["coverage"][0]["tested"],
        json!(["echo", "json", "write_crash"])
    );
}

#[test]
fn min_coverage_counts_the_tools_that_cases_call() {
    let project = Project::with_suite(&["--tools", "tools.json"], ECHO);
    let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
    project.write(
        "tools.json",
        json!([tool("echo"), tool("idle")]).to_string(),
    );
    project
        .run(&["--min-coverage", "50"])
        .exits(0)
        .says("untested: idle");
    let run = project.run(&["--min-coverage", "51"]);
    assert!(run.exits(1).junit.contains("min-coverage"));
}

#[test]
fn reports_are_written_to_the_requested_paths() {
    let project = project_with_mixed_results();
    let run = project.run_with(
        &[("GITHUB_ACTIONS", "true")],
        &[
            "--junit",
            "out/j.xml",
            "--report-dir",
            "out/json",
            "--markdown",
            "out/s.md",
        ],
    );
    assert!(
        run.stdout.contains("::error file=suites/suite.toml,line=9"),
        "{run}"
    );
    assert!(project.read("out/j.xml").contains("<failure"));
    assert!(project.read("out/s.md").contains("default::suite::2"));
    assert!(project.has("out/json") && !project.has("target/mcp-test/junit.xml"));
}

#[test]
fn completions_include_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let run = Project::empty().run(&["completions", shell]);
        assert!(run.exits(0).stdout.contains("min-coverage") && run.stdout.contains("surface"));
    }
}

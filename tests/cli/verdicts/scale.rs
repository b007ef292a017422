//! These tests check that time and memory use stay roughly proportional to the size of the input.
//!
//! CPU time and memory limits, set far above what is needed, turn a regression into a failure.

use serde_json::{Value, json};

use crate::support::{Project, Run, case};

fn run_limited(project: &Project) -> Run {
    project.run_in_shell("ulimit -t 600 && ulimit -d 3000000 && cargo-mcp-test -q")
}

#[test]
fn a_mismatch_deep_in_a_recursive_union_is_reported() {
    let node = |kind| json!({ "type": "object", "required": [kind], "properties": { "child": { "$ref": "#/$defs/node" } } });
    let schema = json!({ "type": "object", "$ref": "#/$defs/node", "$defs": { "node": { "anyOf": (["a", "b", "c", "d", "e"].map(node)) } } });
    let project = Project::with_tools(
        &[],
        &json!([{ "name": "t", "inputSchema": { "type": "object" }, "outputSchema": schema }]),
    );
    project.write("schema.json", schema.to_string());
    for depth in [2, 40] {
        let tree = (0..depth).fold(
            json!({}),
            |child, _| json!({ "a": 1, "b": 1, "c": 1, "d": 1, "e": 1, "child": child }),
        );
        project.write(
            "suites/suite.toml",
            case(
                "1",
                &format!("tool = 't'; args = '{tree}'; expect.json.schema = 'schema.json'"),
            ),
        );
        let run = run_limited(&project);
        run.exits(1).statuses("FAIL").says_all(&[
            "its result does not match",
            "expected it to match the schema",
        ]);
        assert_eq!(
            run.stderr.contains("too many nested alternatives"),
            depth == 40
        );
    }
}

#[test]
fn exponential_variable_expansion_is_rejected() {
    let vars: String = (1..=40)
        .map(|n| format!("v{n} = '${{v{0}}}${{v{0}}}'\n", n - 1))
        .collect();
    for (first, used, code) in [
        ("", 40, 2),
        ("x", 40, 2),
        (&"x".repeat(10_000), 14, 1),
        ("x", 10, 0),
    ] {
        let suite = format!(
            "[vars]\nv0 = '{first}'\n{vars}{}",
            case("1", &format!("tool = 'echo'; args.text = '${{v{used}}}'"))
        );
        let run = run_limited(&Project::with_suite(&[], &suite));
        assert_eq!(
            run.exits(code).stderr.contains("expand past the limit"),
            code != 0
        );
    }
}

#[test]
fn many_failures_that_each_capture_a_token_are_masked() {
    let failing = |n| {
        case(
            &format!("{n}"),
            &format!(
                "tool = 'json'; args.t = 'hush-{n:08}'; capture.token = '$.t'; expect.json.'$.t' = 1"
            ),
        )
    };
    let project = Project::with_suite(&[], &(0..3000).map(failing).collect::<String>());
    assert_eq!(
        run_limited(&project).never_says("hush").report["summary"]["failed"],
        3000
    );
}

#[test]
fn many_cases_are_skipped_among_many_tools() {
    let tools = (0..5000).map(|n| json!({ "name": format!("a_rather_long_tool_name_{n}"), "inputSchema": { "type": "object" } }));
    let project = Project::with_tools(&[], &Value::from_iter(tools));
    let skipped = |n| {
        case(
            &format!("{n}"),
            &format!("tool = 'another_rather_long_name_{n}'; missing-tool = 'skip'"),
        )
    };
    project.write(
        "suites/suite.toml",
        (0..1000).map(skipped).collect::<String>(),
    );
    assert_eq!(
        run_limited(&project).exits(4).report["summary"]["skipped"],
        1000
    );
}

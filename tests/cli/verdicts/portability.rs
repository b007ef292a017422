//! These tests check that stored files do not depend on the machine, or on which cases ran.

use std::fs;

use serde_json::json;

use crate::support::{FAULTY, OVER_HTTP, Project, case, cases};

fn snapshots(project: &Project) -> String {
    let files = fs::read_dir(project.root.join("suites/__snapshots__")).unwrap();
    files
        .map(|file| project.read(file.unwrap().path()))
        .collect()
}

#[test]
fn an_ordinary_password_changes_no_file() {
    let tool = json!({ "name": "postgres_query", "inputSchema": { "type": "object" }, "annotations": { "readOnlyHint": true } });
    let project = Project::empty();
    project.write("postgres_tools.json", json!([tool]).to_string());
    let (here, elsewhere) = (
        [("POSTGRES_PASSWORD", "postgres")],
        [("POSTGRES_PASSWORD", "An0ther-0ne")],
    );
    let command = format!("{} --tools postgres_tools.json", FAULTY.display());
    project
        .run_with(&here, &["init", "--command", &command])
        .exits(0)
        .says("ordinary-secret");
    project.write(
        "suites/own.toml",
        case(
            "1",
            "tool = 'postgres_query'; args.db = 'postgres'; expect.snapshot = true",
        ),
    );
    project
        .run_with(&here, &["--update"])
        .exits(0)
        .warns(&["ordinary-secret"]);
    project
        .run_with(&here, &["surface", "--update"])
        .exits(0)
        .finds(&["ordinary-secret"]);
    for env in [&here[..], &elsewhere, &[]] {
        project.run_with(env, &["--deny-warnings"]).exits(0);
        project
            .run_with(env, &["surface", "--deny-warnings"])
            .exits(0);
    }

    project.write("mcp-test.toml", "secrets = ['POSTGRES_PASSWORD']");
    project.run_with(&here, &["--update"]).exits(0).warns(&[]);
    assert!(snapshots(&project).contains(r#""db": "[masked]""#));
}

#[test]
fn a_snapshot_does_not_depend_on_what_other_cases_capture() {
    let echo = "tool = 'json'; args.next = 'page-000002'; expect.snapshot = true";
    let suite = cases(&[
        &format!("{echo}; capture.page_token = '$.next'"),
        &format!("parallel = false; {echo}"),
    ]);
    for written_under in ["::", "::2"] {
        let project = Project::with_suite(&[], &suite);
        project.run(&["--update", "-g", written_under]).exits(0);
        project.run(&["--update", "-g", "::1"]).exits(0);
        for filter in ["::", "::2"] {
            project.run(&["-g", filter]).exits(0);
        }
        assert_eq!(snapshots(&project).matches("[masked]").count(), 1);
    }
}

#[test]
fn a_port_in_a_response_is_stored_as_its_variable() {
    let suite = cases(&[
        "tool = 'json'; args = { port = '${port}', url = 'http://127.0.0.1:${port}/a' }; expect.snapshot = true",
        "tool = 'echo'; args.text = 'listening on ${port}.'; expect.snapshot = true",
    ]);
    let project = Project::with_suite(&[], &suite);
    project
        .write("profiles/default.toml", OVER_HTTP)
        .run(&["--update"])
        .exits(0);
    project.run(&[]).exits(0);
    assert_eq!(snapshots(&project).matches("${port}").count(), 3);
}

#[test]
fn the_root_inside_a_url_is_left_alone() {
    let suite = case(
        "1",
        "tool = 'echo'; args.text = 'https://cdn.example.com${root}/logo.png ${root}/logo.png'; expect.snapshot = true",
    );
    let project = Project::with_suite(&[], &suite);
    project.run(&["--update"]).exits(0);
    let expected = format!(
        "https://cdn.example.com{}/logo.png ${{root}}/logo.png",
        project.root.display()
    );
    assert!(snapshots(&project).contains(&expected));
}

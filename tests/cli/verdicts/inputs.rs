//! These tests check that the server receives what the files specify, and that files are found and
//! displayed as written.

use serde_json::json;

use super::{NEW, OLD};
use crate::support::{ECHO, OVER_HTTP, Project, case, cases};

#[test]
fn header_names_ignore_case() {
    let project = Project::with_suite(&[], &case("1", "tool = 'pid'"));
    project.configure_server("headers = { X-Role = 'first', X-Gone = 'x', Accept = 'text/event-stream, application/json' }");
    project.write(
        "profiles/p.toml",
        format!("{OVER_HTTP}unset = ['headers.x-gone']\nheaders.x-role = 'second'"),
    );
    project.run(&["-v"]).exits(0);
    // The server's log joins the values of a repeated header.
    let headers = &project.log("request")[0]["headers"];
    assert_eq!(
        [&headers["x-role"], &headers["x-gone"], &headers["accept"]],
        [
            &json!("second"),
            &json!(null),
            &json!("text/event-stream, application/json")
        ]
    );

    project.write(
        "profiles/p.toml",
        format!("{OVER_HTTP}headers = {{ a = '1', A = '2' }}"),
    );
    project.run(&[]).exits(2).says("duplicate header `A`");
}

#[test]
fn a_steps_own_progress_token_is_kept() {
    let suite = ["'mine'", "7", "1"].map(|token| {
        format!("request = 'tools/call'; params = {{ name = 'progress', _meta.progressToken = {token} }}; expect.notifications.'$[*].params.progressToken' = [{token}, {token}, {token}]")
    });
    let later = "tool = 'progress'; expect.notifications.length = 3";
    for protocol in [OLD, NEW] {
        Project::with_suite(
            &[],
            &cases(&[&suite[0], &suite[1], &suite[2], later, later, later]),
        )
        .run(&protocol)
        .exits(0)
        .finds(&[]);
    }
}

#[test]
fn a_steps_own_capabilities_are_honoured() {
    let request = |capabilities: &str| {
        format!(
            "request = 'tools/call'; params = {{ name = 'elicit', arguments.fault = '{}', _meta.'io.modelcontextprotocol/clientCapabilities' = {capabilities} }}; answer.elicitation.action = 'decline'",
            if capabilities == "{}" {
                "undeclared-input"
            } else {
                ""
            }
        )
    };
    let project = Project::with_suite(
        &[],
        &cases(&[&request("{ elicitation = {} }"), &request("{}")]),
    );
    project.configure_server("client-capabilities = []");
    project
        .run(&NEW)
        .statuses("PASS FAIL")
        .says("undeclared-request");
}

#[test]
fn a_dotenv_value_that_other_loaders_expand_is_literal_with_a_warning() {
    let suite = cases(&[
        "tool = 'env'; args.name = 'DSN'; expect.text = '$${HOST}/db'",
        r"tool = 'env'; args.name = 'LINES'; expect.text = 'a\nb'",
    ]);
    let project = Project::with_suite(&[], &suite);
    let dotenv = "HOST=h\nDSN=\"${HOST}/db\"\n\nLINES=\"a\\nb\"\n";
    project
        .write(".env", dotenv)
        .run(&[])
        .exits(0)
        .warns(&["dotenv-literal"; 2])
        .says_all(&["line 2 of", "line 4 of"]);
    project
        .write(".env", dotenv.replace('"', "'"))
        .run(&[])
        .exits(0)
        .warns(&[]);
}

#[test]
fn a_wrong_value_is_underlined_in_full() {
    let underline = |text: &str| format!(" {}\n", "─".repeat(text.chars().count()));
    let project = Project::with_suite(
        &[],
        &case(
            "1",
            r#"tool = 'pid'; expect.text = "héllo big world" # why"#,
        ),
    );
    project
        .run(&[])
        .exits(1)
        .says(&underline(r#""héllo big world""#));
    // Masking a secret before or inside the value changes its length, which could shift the
    // underline.
    let suite = case(
        "1",
        "each = [{ token = 'a-rather-long-secret' }]; tool = 'pid'; expect = { json.not = 'a-rather-long-secret', text = 'x y z w' }",
    );
    project
        .write("suites/suite.toml", suite)
        .run(&[])
        .says_all(&[&underline("'x y z w'"), &underline("'[masked]'")]);
}

#[test]
fn settings_can_be_in_mcp_test_toml() {
    let project = Project::empty();
    let settings = format!(
        "suites = ['*.toml', 'cases/*.toml']\n{}",
        Project::server("faulty", &[])
    );
    project
        .write("mcp-test.toml", &settings)
        .write("cases/a.toml", ECHO)
        .write("b.toml", ECHO);
    let expected = ["PASS default::b::echoes", "PASS default::cases/a::echoes"];
    project.run(&[]).exits(0).results(&expected);
    project
        .run_in_shell("rm -r target && cd cases && cargo-mcp-test")
        .exits(0)
        .results(&expected);

    project
        .write("mcp-test.toml", "jbos = 1")
        .run(&[])
        .exits(2)
        .says_all(&["mcp-test.toml:1", "did you mean `jobs`?"]);
    project
        .write("mcp-test.toml", settings)
        .write("Cargo.toml", "[workspace]\nmetadata.mcp-test.jobs = 1");
    project
        .run(&[])
        .exits(2)
        .says("both Cargo.toml and mcp-test.toml");
}

#[test]
fn a_suite_named_like_the_settings_file_is_still_a_suite() {
    let project = Project::with_suite(&[], "");
    project.write("suites/mcp-test.toml", "");
    project
        .write("mcp-test.toml", ECHO)
        .write("Cargo.toml", "[workspace]\nmetadata.mcp-test.jobs = 1");
    project
        .run(&["mcp-test.toml"])
        .exits(2)
        .says("have the same suite id `mcp-test`");
    std::fs::remove_file(project.root.join("suites/mcp-test.toml")).unwrap();
    project
        .run(&["mcp-test.toml"])
        .exits(0)
        .results(&["PASS default::mcp-test::echoes"]);

    let project = Project::with_suite(&[], ECHO);
    project.write("suites/mcp-test.toml", "");
    project
        .run_in_shell("cd suites && cargo-mcp-test")
        .exits(0)
        .statuses("PASS");
}

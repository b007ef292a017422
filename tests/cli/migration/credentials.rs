//! These tests cover `.env`, skips for missing credentials, and the masking of secrets.

use serde_json::json;

use crate::support::{ECHO, Project, case, cases};

#[test]
fn a_typical_dotenv_file_is_parsed_with_one_warning() {
    let lines = [
        "\u{feff}A=first",
        "# a comment",
        "export B=\"two words\" # why",
        "C='#not a comment'",
        "this is broken-hush",
        "D=pa$word",
        "E={\"n\": 1}",
        "",
    ];
    let values = [
        ("A", "first"),
        ("B", "two words"),
        ("C", "#not a comment"),
        ("D", "pa$word"),
        ("E", r#"{"n": 1}"#),
    ];
    let suite = values.map(|(name, value)| {
        case(
            name,
            &format!(
                "tool = 'env'; args.name = '{name}'; expect.text = {}",
                json!(value)
            ),
        )
    });
    let project = Project::with_suite(&[], &suite.concat());
    let run = project.write(".env", lines.join("\r\n")).run(&[]);
    assert_eq!(
        run.exits(0).says("line 5 of").never_says("hush").report["summary"]["warnings"],
        1
    );
}

#[test]
fn the_nearest_dotenv_file_in_the_repository_is_loaded() {
    let project = Project::empty();
    project.write(
        "inner/suites/suite.toml",
        case("1", "require-env = ['A']; run = 'true'"),
    );
    let status = |flags: &[&str], expected| {
        project
            .run(&[&["--root", "inner", "--target-dir", "target"], flags].concat())
            .statuses(expected);
    };
    project.write("../.env", "A=1").write("other.env", "A=1");
    status(&[], "SKIP");
    status(&["--env-file", "other.env"], "PASS");
    project.write(".env", "A=1");
    status(&[], "PASS");
    status(&["--no-env-file"], "SKIP");
    project
        .run(&["--env-file", "none.env"])
        .exits(2)
        .says("failed to read none.env");
}

#[test]
fn without_its_credential_a_case_is_skipped_and_nothing_starts() {
    let project = Project::with_suite(&[], &format!("suite.require-env = ['LIVE_TOKEN']\n{ECHO}"));
    project
        .run_with(&[("LIVE_TOKEN", "")], &[])
        .exits(0)
        .statuses("SKIP")
        .says("LIVE_TOKEN is not set");
    project.run(&["--deny-skips"]).exits(1).statuses("FAIL");
    assert!(project.log("start").is_empty());
}

#[test]
fn secrets_do_not_appear_in_any_output_or_file() {
    let all = "${env.API_TOKEN} ${env.DB_PASSWORD} ${env.DSN} ${env.LISTED} ${client_secret} limit=${env.TOKEN_LIMIT}";
    let suite = cases(&[
        &format!("tool = 'echo'; args.text = '{all}'; expect.snapshot = true"),
        &format!(
            "tool = 'print'; args = {{ stderr = '{all}', stdout = '{all}' }}; expect.text = '${{env.API_TOKEN}}'"
        ),
        &format!(
            "tool = 'echo'; args.text = '{}{all}'; expect.text = ''",
            "x".repeat(1990)
        ),
        "tool = 'echo'; args.text = 'hush%22%5C%2F%C3%A9%202'; expect.text = ''",
        "step = [{ resource = 'faulty://store/x', expect.error = true }, { run = 'cat token', capture.session_token = { text = '.+' } }, { tool = 'fail', args.text = '${session_token}' }]",
        "run = ['sh', '-c', 'echo $0 >&2 && exit 1', '${env.DB_PASSWORD}']",
        "tool = 'echo'; args.text = '${env.API_TOKEN}'; expect.text.starts-with = 'hush-to'",
    ]);
    let project = Project::with_suite(
        &[],
        &format!("vars.client_secret = 'hush-written-5'\n{suite}"),
    );
    project
        .write(
            "Cargo.toml",
            "[workspace]\nmetadata.mcp-test.secrets = ['LISTED']",
        )
        .write("token", "hush-captured-6");
    project.write(
        ".env",
        "DB_PASSWORD='hush\"\\/é 2'\nDSN=postgres://me:hush3@host/db\nLISTED=hush4\nTOKEN_LIMIT=1",
    );

    let env = [("API_TOKEN", "hush-token-1"), ("GITHUB_ACTIONS", "true")];
    let run = project.run_with(
        &env,
        &[
            "-v",
            "--update",
            "--markdown",
            "target/summary.md",
            "--reporter",
            "json",
        ],
    );
    run.exits(1)
        .statuses("PASS FAIL FAIL FAIL FAIL FAIL PASS")
        .says("[masked] limit=1")
        .never_says("hush");
    let files = project.read_all(&["target", "suites/__snapshots__"]);
    assert!(files.len() >= 9, "{files:?}");
    for (file, text) in files {
        assert!(!text.contains("hush"), "{file:?}");
    }
}

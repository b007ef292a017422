//! These tests check that no secret, process or file is leaked or lost.

use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::support::{ECHO, FAULTY, HttpServer, Project, case, cases, signal, wait_until};

#[track_caller]
fn assert_masked(run: &crate::support::Run) {
    run.says("[masked]").never_says("hush");
    assert!(
        !run.junit.contains("hush") && !run.report.to_string().contains("hush"),
        "{run}"
    );
}

#[test]
fn variables_are_masked_by_name_and_by_content() {
    let env = [
        ("DB_PASS", "hush-0001"),
        ("PGPASSWORD", "hush-0002"),
        ("STRIPE_KEY", "hush-0003"),
        ("GITHUB_PAT", "hush-0004"),
        ("AWS_ACCESS_KEY", "hush-0005"),
        ("DSN", "host=db password=hush6 user=me"),
        ("ODBC", "Server=db;Pwd=hush7"),
        ("ENDPOINT", "https://example.com/?api_key=hush-0008"),
        ("PWD", "/in/plain/view"),
        ("KEY_COLUMN", "in-plain-view"),
    ];
    let all: String = env
        .iter()
        .map(|(name, _)| format!("${{env.{name}}} "))
        .collect();
    let steps = format!(
        "step = [{{ tool = 'json', args.k = 'PROJECT-1234', capture.issue_key = '$.k' }}, {{ tool = 'fail', args.text = '{all}${{issue_key}}' }}]"
    );
    let run = Project::with_suite(&[], &case("1", &steps)).run_with(&env, &[]);
    assert_masked(run.says("user=me Server=db;Pwd=[masked] https://example.com/?api_key=[masked] /in/plain/view in-plain-view PROJECT-1234"));
}

#[test]
fn secrets_on_the_command_line_are_masked() {
    let project = Project::empty();
    project.write(
        "suites/suite.toml",
        case("1", "tool = 'info'; expect.text = ''"),
    );
    for flag in ["--token hush-0001", "--label --api-key=hush-0002"] {
        assert_masked(
            project
                .run(&["-v", "--command", &format!("{} {flag}", FAULTY.display())])
                .exits(1),
        );
    }
    let server = HttpServer::start(&project, &[]);
    assert_masked(
        project
            .run(&["--url", &format!("{}/x?api_key=hush-0003", server.url)])
            .exits(1),
    );
    // The server echoes the header, in which `me:hush4` is encoded.
    let run = project.run(&["--url", &server.url.replace("//", "//me:hush4@")]);
    assert_masked(run.says("Basic [masked]").never_says("bWU6aHVzaDQ"));
}

#[test]
fn a_line_with_a_syntax_error_shows_no_secret() {
    for line in [
        "api_token = hush-0001",
        "api_token = \"hush-0001",
        "args = ['--token', 'hush-0001' 'x']",
        "env = { DB_PASS: 'hush-0001' }",
    ] {
        assert_masked(
            Project::with_suite(&[], &format!("[vars]\n{line}\n"))
                .run(&[])
                .exits(2),
        );
    }
}

#[test]
fn import_hides_what_a_run_masks() {
    let project = Project::empty();
    let server = r#"{"command": "a", "args": ["--dsn", "host=db password='hush 1'"], "env": {"PGPASSWORD": "hush-0002", "PWD": "/in/plain/view"}}"#;
    let run = project
        .write(
            "mcp.json",
            format!(r#"{{"mcpServers": {{"a": {server}}}}}"#),
        )
        .run(&["import", "mcp.json"]);
    assert!(
        run.exits(0)
            .never_says("hush")
            .stdout
            .contains("/in/plain/view"),
        "{run}"
    );
}

const HANGS: &str = "suite.timeout = '10m'\n[[teardown]]\nrun = 'touch torn-down'\n[[case]]\nname = '1'\ntool = 'write_hang'\n";

#[test]
fn sighup_and_sigquit_interrupt_the_run() {
    for interrupt in [Signal::SIGHUP, Signal::SIGQUIT] {
        let project = Project::with_suite(&[], HANGS);
        // The tests themselves may run under `nohup`.
        let mut command = project.program("env");
        let child = command
            .args(["--default-signal=HUP", env!("CARGO_BIN_EXE_cargo-mcp-test")])
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("the call hangs", || project.calls().len() == 1);
        signal(&child, interrupt);
        let run = project.finish(child.wait_with_output().unwrap());
        assert!(run.exits(130).junit.contains(r#"name="interrupted""#) && project.has("torn-down"));
    }
}

#[test]
fn sighup_stays_ignored_under_nohup() {
    let project = Project::with_suite(
        &[],
        &case(
            "1",
            "tool = 'write_meet'; args = { count = 2, dir = '${root}/place' }",
        ),
    );
    std::fs::create_dir(project.root.join("place")).unwrap();
    let child = project
        .program("nohup")
        .arg(env!("CARGO_BIN_EXE_cargo-mcp-test"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the call waits", || project.calls().len() == 1);
    signal(&child, Signal::SIGHUP);
    project.write("place/test", "");
    project.finish(child.wait_with_output().unwrap()).exits(0);
}

#[test]
fn an_interrupt_works_while_nobody_reads_stderr() {
    let loud =
        cases(&["tool = 'big'; args.bytes = 2000"; 200]).replace("name = \"", "name = \"loud ");
    let project = Project::with_suite(&[], &HANGS.replace("[[case]]", &(loud + "[[case]]")));
    let mut child = project.start(&["-v"]);
    wait_until("the call hangs", || project.calls().len() == 201);
    signal(&child, Signal::SIGTERM);
    let unread = child.stderr.take();
    let run = project.finish(child.wait_with_output().unwrap());
    drop(unread);
    assert!(run.exits(130).junit.contains(r#"name="interrupted""#) && project.has("torn-down"));
}

#[test]
fn other_commands_keep_the_transcripts_of_a_run() {
    let project = Project::with_suite(&[], &case("1", "tool = 'fail'"));
    let transcript = "target/mcp-test/transcripts/1-default-suite-1.log";
    project.run(&[]).exits(1).says(transcript);
    for command in [
        &["check"][..],
        &["surface", "--update"],
        &["fuzz", "--tool", "echo", "--runs", "1"],
    ] {
        project.run(command).exits(0);
        assert!(project.has(transcript), "{command:?}");
    }
    project.write("suites/suite.toml", ECHO).run(&[]).exits(0);
    assert!(!project.has(transcript));
}

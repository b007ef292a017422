//! These tests check that the exit code, the console, JUnit, JSON and Markdown agree.

use crate::support::{ECHO, Project, case};

#[test]
fn every_outcome_appears_in_every_report() {
    let missing = case("1", "tool = 'gone'; missing-tool = 'skip'");
    let missing_and_unset = missing.clone() + &case("2", "tool = 'pid'; require-env = ['UNSET']");
    let warning = case("1", "tool = 'pid'; answer.sampling = 'unused'");
    for (suite, args, code) in [
        (ECHO, &[][..], 0),
        (&warning, &[], 0),
        (&warning, &["--deny-warnings"], 1),
        (&case("1", "tool = 'fail'"), &[], 1),
        (&case("1", "tool = 'print'; args.stdout = 'noise'"), &[], 1),
        (ECHO, &["--min-coverage", "100"], 1),
        (&missing, &[], 4),
        (&missing_and_unset, &[], 4),
        (ECHO, &["--junit", "/dev/full"], 1),
        (ECHO, &["--junit", "suites/suite.toml/junit.xml"], 1),
        (ECHO, &["fuzz", "--tool", "gone"], 4),
    ] {
        let project = Project::with_suite(&[], suite);
        let run = project.run(&[args, &["--markdown", "summary.md"]].concat());
        run.exits(code).agrees_with(&project.read("summary.md"));
    }
}

#[test]
fn an_unwritable_report_marks_the_other_reports_as_failed() {
    for line in [
        "--markdown /dev/full",
        "--markdown suites/suite.toml/x.md",
        "--reporter json > /dev/full",
    ] {
        let run = Project::with_suite(&[], ECHO).run_in_shell(&format!("cargo-mcp-test {line}"));
        assert!(
            run.exits(1)
                .says("failed to write")
                .junit
                .contains(r#"name="unwritten-report""#),
            "{line}"
        );
        assert_eq!(run.column("run_errors", "name"), ["unwritten-report"]);
        assert_eq!(run.report["success"], false);
    }
}

#[test]
fn a_run_that_does_not_start_leaves_no_earlier_summary() {
    let project = Project::with_suite(&[], ECHO);
    for (args, code) in [(["-g", "nothing"], 4), (["--no-such", "flag"], 2)] {
        project.run(&["--markdown", "summary.md"]).exits(0);
        project
            .run(&[&["--markdown", "summary.md"], &args[..]].concat())
            .exits(code);
        assert!(!project.has("summary.md"));
    }
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    let project = Project::with_suite(&[], ECHO);
    project.write("mcp.json", r#"{"mcpServers": {"a": {"command": "a"}}}"#);
    for command in [
        "import mcp.json",
        "list",
        "schema",
        "completions bash",
        "call pid",
    ] {
        project
            .run_in_shell(&format!("cargo-mcp-test {command} > /dev/full"))
            .exits(1)
            .says("failed to write to stdout");
    }
}

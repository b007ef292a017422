//! These tests cover interrupts, and output that cannot be written.

use nix::sys::signal::Signal;

use super::on_both_transports;
use crate::support::{ECHO, Project, cases, signal, wait_until};

#[test]
fn an_interrupt_runs_the_after_hooks_and_writes_the_reports() {
    let hooks = "suite.timeout = '1m'\n[[after-each]]\ntool = 'pid'\n[[teardown]]\nrun = 'touch torn-down'\n";
    let suite =
        hooks.to_owned() + &cases(&["tool = 'count'", "tool = 'write_hang'", "tool = 'count'"]);
    for interrupt in [Signal::SIGINT, Signal::SIGTERM] {
        for project in on_both_transports(&[], &suite) {
            let child = project.start(&[]);
            wait_until("the call hangs", || project.calls().len() == 3);
            signal(&child, interrupt);
            let run = project.finish(child.wait_with_output().unwrap());
            assert!(
                run.exits(130)
                    .statuses("PASS SKIP SKIP")
                    .junit
                    .contains(r#"name="interrupted""#)
            );
            assert_eq!(project.calls(), ["count", "pid", "write_hang", "pid"]);
            assert!(project.has("torn-down"));
        }
    }
}

#[test]
fn a_second_interrupt_kills_everything() {
    let suite = format!(
        "suite.timeout = '10m'\n[[after-all]]\ntool = 'hang'\n{}",
        cases(&["tool = 'write_hang'"])
    );
    let project = Project::with_suite(&["--fault", "ignore-term", "--fault", "leak-child"], &suite);
    let child = project.start(&[]);
    for calls in [1, 2] {
        wait_until("a call hangs", || project.calls().len() == calls);
        signal(&child, Signal::SIGINT);
    }
    let run = project.finish(child.wait_with_output().unwrap());
    assert!(run.exits(130).junit.contains(r#"name="interrupted""#));
}

#[test]
fn closed_pipes_do_not_change_the_verdict() {
    let project = Project::with_suite(&[], ECHO);
    for args in [
        &["--reporter", "json", "-v"][..],
        &["list"],
        &["schema"],
        &["--help"],
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = project
            .command(args)
            .stdout(closed.try_clone().unwrap())
            .stderr(closed)
            .output();
        project.finish(output.unwrap()).exits(0).statuses("PASS");
    }
}

#[test]
fn a_report_that_cannot_be_written_is_reported_and_the_others_are_kept() {
    let run = Project::with_suite(&[], ECHO).run(&["--junit", "suites/suite.toml/junit.xml"]);
    run.exits(1)
        .says("failed to write suites/suite.toml/junit.xml")
        .statuses("PASS");
}

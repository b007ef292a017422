//! These tests check which case a crash or hang is attributed to, and how it affects the others.

use std::fs;

use super::on_both_transports;
use crate::support::{
    ECHO, GENEROUS_TIMEOUT, HttpServer, Project, case, cases, run_until, wait_until,
};

#[test]
fn a_crash_is_explained_in_the_console_and_in_junit() {
    for (fault, explanation) in [
        ("crash", &["exit status 3", "fatal: deliberate crash"][..]),
        (
            "panic",
            &[
                "exit status 101",
                "deliberate panic",
                "panicked at servers/faulty/src",
            ],
        ),
        ("abort", &["SIGABRT"]),
        ("quit", &["exit status 0"]),
    ] {
        let suite = cases(&[
            &format!("tool = 'count'; args.fault = '{fault}'; expect.error = true"),
            "tool = 'pid'",
        ]);
        for project in on_both_transports(&[], &suite) {
            let run = project.run(&[]);
            run.exits(1)
                .statuses("ERROR PASS")
                .finds(&[])
                .says_all(explanation);
            assert!(
                explanation
                    .iter()
                    .all(|text| run.junit_text().contains(text))
            );
        }
    }
}

#[test]
fn a_crash_or_hang_among_overlapping_reads_fails_only_its_own_case() {
    let wait = "tool = 'sleep'; args.ms = 100";
    for failing_case in [
        "tool = 'crash'; args.ms = 20",
        "tool = 'hang'; timeout = '200ms'",
    ] {
        for project in on_both_transports(&[], &cases(&[wait, wait, failing_case, wait])) {
            project
                .run(&[])
                .exits(1)
                .statuses("PASS PASS ERROR PASS")
                .finds(&[]);
        }
    }
}

#[test]
fn a_crash_that_no_case_reproduces_is_still_reported() {
    // Both calls wait for a third caller when the process is killed. The first rerun is that
    // caller.
    let once = "tool = 'meet'; args = { count = 3, dir = '${root}/place' }";
    let project = Project::with_suite(&[], &cases(&[once, once]));
    let rendezvous = project.root.join("place");
    fs::create_dir(&rendezvous).unwrap();
    let child = project.start(&[]);
    wait_until("both calls have arrived", || {
        fs::read_dir(&rendezvous).unwrap().count() == 2
    });
    let pid = project.log("start")[0]["pid"].to_string();
    project
        .program("sh")
        .args(["-c", &format!("kill -9 {pid}")])
        .status()
        .unwrap();
    let run = project.finish(child.wait_with_output().unwrap());
    run.exits(1)
        .statuses("PASS PASS")
        .finds(&["server-crash"])
        .says("SIGKILL");
}

#[test]
fn a_crash_outside_any_call_is_a_finding() {
    Project::with_suite(&["--fault", "panic@exit"], ECHO)
        .run(&[])
        .exits(1)
        .statuses("PASS")
        .finds(&["server-crash"])
        .says("deliberate panic");

    // A zombie process counts as exited.
    let first_process_has_ended = r#"pid=$(sed -n '1s/.*"pid":\([0-9]*\).*/\1/p' server.log) &&
        ! grep -qs ') [^Z] ' "/proc/$pid/stat""#;
    let suite = cases(&[
        "tool = 'count'; args.fault = 'crash-after'",
        &run_until(first_process_has_ended),
        "tool = 'count'",
    ]);
    for project in on_both_transports(&[], &suite) {
        project
            .run(&[])
            .exits(1)
            .statuses("PASS PASS PASS")
            .finds(&["server-crash"]);
    }
}

#[test]
fn a_write_is_never_sent_twice() {
    let suite = cases(&[
        "parallel = true; tool = 'write_hang'; timeout = '1m'",
        &format!(
            "parallel = true; step = [{{ {} }}, {{ tool = 'write_crash' }}]",
            run_until("grep -q write_hang server.log")
        ),
    ]);
    for project in on_both_transports(&[], &suite) {
        project
            .run(&[])
            .exits(1)
            .statuses("ERROR ERROR")
            .says("it was not sent again");
        assert_eq!(project.calls().len(), 2);
    }
}

#[test]
fn a_failure_after_a_restart_mentions_the_restart() {
    let suite = cases(&[
        "tool = 'put'; args = { key = 'k', value = 'v' }",
        "tool = 'write_crash'",
        "tool = 'get'; args.key = 'k'",
    ]);
    Project::with_suite(&[], &suite)
        .run(&[])
        .statuses("PASS ERROR FAIL")
        .says("the case ran on a restarted server");
}

#[test]
fn a_timed_out_request_is_cancelled_and_a_late_reply_is_allowed() {
    let suite = cases(&[
        &format!(
            "tool = 'count'; args.fault = 'late-reply'; timeout = '{GENEROUS_TIMEOUT}'; expect.error = true"
        ),
        "tool = 'pid'",
    ]);
    for protocol in ["2025-11-25", "2026-07-28"] {
        let [on_stdio, on_http] = [Project::with_suite(&[], &suite), Project::empty()];
        let server = HttpServer::start(on_http.write("suites/suite.toml", &suite), &[]);
        for (project, args) in [(&on_stdio, &[][..]), (&on_http, &["--url", &server.url])] {
            let run = project.run(&[args, &["--protocol", protocol]].concat());
            run.exits(1)
                .statuses("ERROR PASS")
                .finds(&[])
                .says(&format!(
                    "no answer to `tools/call` within {GENEROUS_TIMEOUT}"
                ));
            wait_until("the server hears of it", || {
                !project.log("cancelled").is_empty()
            });
        }
    }
}

#[test]
fn a_panic_that_only_kills_the_handler_is_shown_with_the_timeout() {
    let suite = case(
        "1",
        &format!("tool = 'count'; args.fault = 'thread-panic'; timeout = '{GENEROUS_TIMEOUT}'"),
    );
    Project::with_suite(&[], &suite)
        .run(&[])
        .exits(1)
        .says("timed out")
        .says("deliberate panic");
}

#[test]
fn a_truncated_reply_or_a_closed_stdout_is_reported() {
    for (fault, cause) in [
        ("cut", "the server ended with"),
        ("close-stdout", "the server closed its stdout"),
    ] {
        let suite = cases(&[
            &format!("tool = 'count'; args.fault = '{fault}'"),
            "tool = 'pid'",
        ]);
        Project::with_suite(&[], &suite)
            .run(&[])
            .exits(1)
            .statuses("ERROR PASS")
            .says(cause);
    }
}

#[test]
fn a_crash_at_startup_is_reported_once() {
    for project in on_both_transports(&["--fault", "panic@start"], &cases(&["tool = 'pid'"; 3])) {
        project.write("suites/other.toml", ECHO);
        let run = project.run(&[]);
        run.exits(1)
            .statuses("ERROR ERROR ERROR ERROR")
            .says("`faulty` did not start");
        assert_eq!(run.stderr.matches("deliberate panic").count(), 1, "{run}");
    }
}

#[test]
fn a_server_that_never_becomes_ready_hits_its_startup_timeout() {
    for project in on_both_transports(&["--fault", "deaf@start"], ECHO) {
        let defaults = project.read("suites/_defaults.toml") + "startup-timeout = '200ms'";
        project
            .write("suites/_defaults.toml", defaults)
            .run(&[])
            .exits(1)
            .says("startup timeout of 200ms");
    }
}

#[test]
fn a_missing_program_is_reported_with_its_name_or_path() {
    let project = Project::empty();
    project.write("suites/suite.toml", ECHO);
    project
        .run(&["--command", "no-such-server"])
        .exits(1)
        .says("`no-such-server`: no such program on PATH");
    project
        .run(&["--command", "./bin/server"])
        .exits(1)
        .says("bin/server`: no such file");
}

#[test]
fn a_failed_after_hook_is_reported_even_if_every_case_already_failed() {
    let project = Project::with_suite(
        &[],
        &format!(
            "suite.server = '*'\n[[teardown]]\nrun = 'false'\n{}",
            case("1", "tool = 'fail'")
        ),
    );
    project.write("suites/other.toml", Project::server("second", &[]));
    let run = project.run(&[]);
    let names = run.exits(1).column("results", "test");
    assert!(
        names.contains(&"(after-hooks) @faulty") && names.contains(&"(after-hooks) @second"),
        "{names:?}"
    );
}

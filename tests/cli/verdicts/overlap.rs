//! These tests check that overlapping cases get the same verdicts as they would one at a time.

use crate::support::{
    GENEROUS_TIMEOUT, HttpServer, Project, case, cases, on_both_transports, run_until,
};

const PUT: &str = "tool = 'put'; args = { key = 'k', value = 'v' }";
const IS_GONE: &str = "tool = 'get'; args.key = 'k'; expect.error = true";

#[test]
fn a_server_that_takes_one_request_at_a_time_keeps_its_state() {
    let reads = ["tool = 'sleep'; args.ms = 200; timeout = '2s'"; 15];
    let suite = cases(&[&[PUT][..], &reads, &[IS_GONE]].concat());
    for project in on_both_transports(&["--serial"], &suite) {
        let expected = "PASS ".repeat(16) + "FAIL";
        project
            .run(&[])
            .exits(1)
            .statuses(&expected)
            .finds(&[])
            .warns(&[]);
        assert_eq!(project.log("start").len(), 1);
        assert!(project.calls().len() > 17, "no call was late");
    }
}

#[test]
fn cells_that_share_a_serial_server_do_not_time_each_other_out() {
    let project = Project::empty();
    for number in 0..15 {
        let step = "{ tool = 'sleep', args.ms = 200 }";
        project.write(
            format!("suites/{number}.toml"),
            case("1", &format!("timeout = '2s'; step = [{step}, {step}]")),
        );
    }
    let server = HttpServer::start(&project, &["--serial"]);
    project.run(&["--url", &server.url]).exits(0).finds(&[]);
}

#[test]
fn other_responses_do_not_extend_a_slow_calls_timeout() {
    let suite = cases(&[
        "tool = 'sleep'; args.ms = 600; timeout = '300ms'",
        "tool = 'sleep'; args.ms = 1000",
    ]);
    Project::with_suite(&[], &suite)
        .run(&[])
        .exits(1)
        .statuses("ERROR PASS")
        .finds(&[])
        .says("within 300ms");

    let writes = suite.replace("tool = 'sleep'", "parallel = true\ntool = 'write_sleep'");
    let project = Project::with_suite(&[], &writes);
    project
        .run(&[])
        .exits(1)
        .statuses("ERROR PASS")
        .says("not sent again");
    assert_eq!(project.calls().len(), 2);
}

#[test]
fn a_deadlock_under_overlap_is_a_finding() {
    let read = "tool = 'pid'; args.fault = 'deadlock'; timeout = '2s'";
    let parallel = format!("parallel = true; {read}");
    // The hang is an error if the suite requested overlap, or if the restart lost the server's
    // state.
    for (suite, code, statuses) in [
        (vec![&*parallel, &parallel], 1, "PASS PASS"),
        (vec![PUT, read, read], 1, "PASS PASS PASS"),
        (vec![read, read], 0, "PASS PASS"),
    ] {
        Project::with_suite(&[], &cases(&suite))
            .run(&[])
            .exits(code)
            .statuses(statuses)
            .finds(&["server-hang"]);
    }
}

#[test]
fn a_pass_on_a_server_that_lost_its_state_is_reported() {
    // The last case is answered before the crash, if it overlaps.
    let suite = cases(&[PUT, "tool = 'crash'; args.ms = 300", IS_GONE]);
    for jobs in ["1", "16"] {
        let project = Project::with_suite(&[], &suite);
        let run = project.run(&["-j", jobs]);
        run.exits(1)
            .statuses("PASS ERROR PASS")
            .finds(&[])
            .warns(&["state-lost"]);
        assert!(run.junit_text().contains("state-lost"));
        project
            .configure_server("allow = ['state-lost']")
            .run(&["-j", jobs])
            .warns(&[]);
    }
    Project::with_suite(&[], &cases(&["tool = 'crash'", IS_GONE]))
        .run(&[])
        .statuses("ERROR PASS")
        .warns(&[]);
}

#[test]
fn a_crash_followed_by_a_passing_retry_is_in_every_report() {
    let project = Project::with_suite(
        &[],
        &case(
            "1",
            "tool = 'count'; args.fault = 'crash-once'; retries = 1",
        ),
    );
    let run = project.run(&["--markdown", "summary.md"]);
    run.exits(0).statuses("PASS").warns(&["server-crash"]);
    for report in [
        &run.stderr,
        &run.junit_text(),
        &run.report.to_string(),
        &project.read("summary.md"),
    ] {
        assert!(
            report.contains("exit status 3") && report.contains("deliberate crash"),
            "{report}"
        );
    }
}

#[test]
fn a_crash_after_a_cancellation_is_in_every_report() {
    let suite = case("1", "tool = 'hang'; timeout = '200ms'");
    for project in on_both_transports(
        &["--era", "old", "--fault", "crash@notifications/cancelled"],
        &suite,
    ) {
        let run = project.run(&["--markdown", "summary.md"]);
        run.exits(1).statuses("ERROR").finds(&["server-crash"]);
        for report in [&run.stderr, &run.junit_text(), &project.read("summary.md")] {
            assert!(
                report.contains("exit status 3 after a call timed out"),
                "{report}"
            );
        }
    }
}

/// Opening a FIFO blocks until someone writes to it, which simulates slow work in the runner.
#[test]
fn the_runners_own_work_is_not_counted_against_a_server() {
    let call_has_arrived = run_until(r#"grep -q '"tool":"sleep"' server.log"#);
    let blocking = format!(
        "step = [{{ {call_has_arrived} }}, {{ tool = 'pid', expect.json.schema = '${{root}}/fifo' }}]"
    );
    let timed = format!(
        "tool = 'sleep'; args.ms = 300; timeout = '{GENEROUS_TIMEOUT}'; expect.duration = '{GENEROUS_TIMEOUT}'"
    );
    let project = Project::with_suite(&[], &case("timed", &timed));
    project.write("suites/blocking.toml", case("blocks", &blocking));
    project.write(
        "suites/command.toml",
        case(
            "timed",
            &format!("run = 'sleep 0.5'; expect.duration = '{GENEROUS_TIMEOUT}'"),
        ),
    );
    let slow_writer = r#"mkfifo fifo; (sleep 4; echo '{"type": "integer"}') > fifo &"#;
    project
        .run_in_shell(&format!("{slow_writer} cargo-mcp-test"))
        .exits(0)
        .statuses("PASS PASS PASS");
}

#[test]
fn a_call_that_is_slow_only_the_first_time_passes_with_a_warning() {
    let suite = cases(&[
        "tool = 'pid'; args.fault = 'slow-once'; timeout = '2s'",
        "tool = 'pid'",
    ]);
    Project::with_suite(&["--serial"], &suite)
        .run(&[])
        .statuses("PASS PASS")
        .warns(&["late-answer"]);
}

//! These tests cover `handshake` and `stop`.

use crate::support::table::{
    ERAS, Row, assert_refused, assert_results, check, check_everywhere, projects,
};
use crate::support::{HttpServer, Project};

#[rustfmt::skip]
const HANDSHAKES: &[Row] = &[
    ("handshake = true; expect.json.'$.server.name' = 'faulty'; expect.json.'$.capabilities.tools'.exists = true", "PASS"),
    ("handshake = true; expect.json.'$.server.name' = 'other'", r#"FAIL $.server.name is the string "faulty""#),
    ("handshake = true; expect.json.keys = ['protocol', 'server', 'capabilities', 'instructions']", "PASS"),
    ("handshake = true; expect.result.'$.instructions'.contains = 'Call add'", "FAIL Call echo"),
    ("with.extra-args = ['--startup-line', 'ready']; handshake = true; expect.stderr.contains = 'ready'", "PASS"),
    ("with.extra-args = ['--refuse-start', '2=no key']; handshake = true; expect.exit = 2; expect.stderr.contains = 'no key'", "PASS"),
    ("with.extra-args = ['--refuse-start', '3=no key']; handshake = true; expect.exit = 2", "FAIL exit is the number 3"),
    ("with.extra-args = ['--refuse-start', '2=no key']; handshake = true", "ERROR `faulty` did not start"),
    ("with.extra-args = ['--refuse-start', '2=no key']; handshake = true; expect.error = true", "ERROR should refuse, add `expect.exit`"),
    ("handshake = true; expect.exit = 2", "FAIL the server did not exit"),
    ("handshake = true; expect.exit.not = 0", "FAIL the server did not exit"),
    ("with.extra-args = ['--fault', 'abort@start']; handshake = true; expect.exit.not = 0", "FAIL SIGABRT"),
    ("with.extra-args = ${REFUSE}; handshake = true; expect.error.code = -32050", "PASS"),
    ("with.extra-args = ${REFUSE}; handshake = true; expect.error.code = -32051", "FAIL error.code is the number -32050"),
    ("with.extra-args = ${REFUSE}; handshake = true", "ERROR should refuse, add `expect.error`"),
    ("handshake = true; expect.error = true", "FAIL expected an error"),
    ("with.extra-args = ['--fault', 'deaf@start']; handshake = true; timeout = '100ms'; expect.exit = 2", "ERROR startup timeout of 100ms"),
];

#[test]
fn a_handshake_checks_what_the_server_says_or_how_it_refuses() {
    let error = r#"{"code":-32050,"message":"closed today"}"#;
    let flags =
        format!("['--refuse', 'initialize={error}', '--refuse', 'server/discover={error}']");
    let bodies = Vec::from_iter(
        HANDSHAKES
            .iter()
            .map(|row| row.0.replace("${REFUSE}", &flags)),
    );
    let rows = (bodies.iter().zip(HANDSHAKES)).map(|(body, row)| (&**body, row.1));
    check_everywhere("", &Vec::from_iter(rows));
}

#[test]
fn a_case_with_only_a_handshake_runs_no_hook_that_uses_a_server() {
    let hooks = "[[before-all]]; tool = 'count'; [[before-each]]; tool = 'count'; [[after-each]]; tool = 'count'; [[after-all]]; tool = 'count'; [[before-each]]; write = '${tmp}/ran'; content = 'yes'";
    for project in projects(hooks) {
        let alone = "| handshake = true | read-file = '${tmp}/ran'; expect.text = 'yes'";
        check(&project, &[(alone, "PASS")]);
        assert_eq!(project.calls(), [""; 0]);
        let with_call = "| handshake = true | tool = 'count'; expect.text = '3'";
        check(&project, &[(with_call, "PASS")]);
    }
}

#[test]
fn a_handshake_leaves_the_shared_server_running() {
    let rows = [
        ("handshake = true", "PASS"),
        ("tool = 'count'; expect.text = '1'", "PASS"),
        (
            "handshake = true; expect.json.'$.server.name' = 'faulty'",
            "PASS",
        ),
        ("handshake = true; expect.exit = 0", "FAIL did not exit"),
        ("tool = 'count'; expect.text = '2'", "PASS"),
    ];
    // Over HTTP, only the first handshake needs a process of its own.
    for (project, processes) in projects("").iter().zip([4, 2]) {
        check(project, &rows);
        assert_eq!(project.log("start").len(), processes * ERAS.len());
    }
}

#[test]
#[rustfmt::skip]
fn a_server_with_only_a_url_can_refuse_a_handshake_but_cannot_be_stopped() {
    let project = Project::empty();
    let server = HttpServer::start(&project, &["--token", "right-token"]);
    let table = format!("[[server]]\nname = 'remote'\nurl = '{}'\nheaders.Authorization = 'Bearer right-token'", server.url);
    project.write("suites/_defaults.toml", table);
    check(&project, &[
        ("handshake = true; expect.status = 200; expect.json.'$.server.name' = 'outside'", "PASS"),
        ("handshake = true; headers.authorization = false; expect.status = 401", "PASS"),
        ("handshake = true; headers.authorization = false; expect.status = 403", "FAIL status is the number 401"),
        ("handshake = true; headers.authorization = false", "ERROR should refuse, add `expect.status`"),
        ("handshake = true; expect.status = 401", "FAIL status is the number 200"),
        ("with.unset = ['headers']; handshake = true; expect.status = 401", "PASS"),
        ("tool = 'count'", "PASS"),
    ]);
    assert_refused(&project, &[
        ("stop = 'SIGTERM'", "`stop` requires the server's process"),
        ("handshake = true; expect.exit = 2", "`expect.exit` requires the server's process"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_signal_ends_the_server() {
    check_everywhere("", &[
        ("stop = 'SIGTERM'; expect.signal = 'SIGTERM'", "PASS"),
        ("stop = 'SIGINT'; expect.signal = 'SIGINT'", "PASS"),
        ("stop = 'SIGKILL'; expect.signal = 'SIGKILL'", "PASS"),
        ("stop = 'SIGINT'; expect.signal = 'SIGTERM'", r#"FAIL signal is the string "SIGINT""#),
        ("stop = 'SIGTERM'; expect.exit = 0", "FAIL the server ended with"),
        ("with.extra-args = ['--clean-shutdown', '0']; stop = 'SIGTERM'; expect.exit = 0; expect.stderr.contains = 'down: SIGTERM'", "PASS"),
        ("with.extra-args = ['--clean-shutdown', '7']; stop = 'SIGINT'; expect.stderr.contains = 'down: SIGINT'", "PASS"),
        ("with.extra-args = ['--clean-shutdown', '7']; stop = 'SIGINT'; expect.exit = 0", "FAIL exit is the number 7"),
        ("with.extra-args = ['--clean-shutdown', '0']; stop = 'SIGKILL'; expect.stderr.contains = 'down'", r#"FAIL expected it to contain the string "down""#),
        ("with.extra-args = ['--clean-shutdown', '0', '--delay', 'exit=50']; stop = 'SIGTERM'; expect.duration = '10ms'", "FAIL expected at most 10ms"),
        ("with.extra-args = ['--clean-shutdown', '0', '--fault', 'panic@exit']; stop = 'SIGTERM'; expect.exit = 101", "ERROR crashed after SIGTERM"),
        ("with.extra-args = ['--clean-shutdown', '0', '--fault', 'abort@exit']; stop = 'SIGTERM'; expect.signal = 'SIGABRT'", "ERROR crashed after SIGTERM"),
        ("with.extra-args = ['--clean-shutdown', '0', '--fault', 'hang@exit']; with.shutdown-timeout = '50ms'; stop = 'SIGTERM'", "FAIL still running 50ms after SIGTERM"),
        // A signal accepts any exit status, so it must not hide the crash that an earlier step caused.
        ("with.extra-args = ['--fault', 'crash@notifications/x'] | notify = 'notifications/x' | stop = 'SIGTERM'", "ERROR deliberate crash"),
    ]);
}

#[test]
#[rustfmt::skip]
fn closing_stdin_ends_a_stdio_server() {
    let [stdio, http] = projects("");
    check(&stdio, &[
        ("stop = 'stdin'", "PASS"),
        ("with.extra-args = ['--clean-shutdown', '7']; stop = 'stdin'", "FAIL expected exit status 0"),
        ("with.extra-args = ['--clean-shutdown', '7']; stop = 'stdin'; expect.exit = 7; expect.stderr.contains = 'down: eof'", "PASS"),
        ("with.extra-args = ['--fault', 'panic@exit']; stop = 'stdin'; expect.exit = 101", "ERROR deliberate panic"),
        ("with.extra-args = ['--fault', 'no-exit'] | stop = 'stdin'; timeout = '50ms'", "FAIL still running 50ms after its stdin closed"),
    ]);
    check(&http, &[("stop = 'stdin'", "SKIP needs stdio")]);
}

#[test]
#[rustfmt::skip]
fn the_next_step_starts_a_stopped_server_again_in_the_same_directory() {
    let hooks = "[[before-all]]; tool = 'count'; capture.starts.text = '.+'";
    let restart = |flags: &str, way: &str| format!(
        "with.extra-args = ['--state', '${{tmp}}/state.json'{flags}] | tool = 'put'; args = {{ key = 'k', value = 'v' }} | stop = '{way}' \
         | tool = 'get'; args.key = 'k'; expect.text = 'v' | tool = 'echo'; args.text = '${{starts}}'; expect.text = '2'"
    );
    check_everywhere(hooks, &[
        (&restart("", "SIGTERM"), "PASS"),
        (&restart("", "SIGKILL"), "FAIL no such key: k"),
        (&restart(", '--fault', 'lose-state'", "SIGTERM"), "FAIL no such key: k"),
        ("| tool = 'pid'; capture.pid.text = '.+' | stop = 'SIGINT' | handshake = true | stop = 'SIGINT' | tool = 'pid'; expect.text.not = '${pid}'", "PASS"),
        ("with.extra-args = ['--require-file', '${tmp}/f'] | write = '${tmp}/f'; content = '' | stop = 'SIGTERM' | run = ['rm', '${tmp}/f'] | list = 'tools'", "ERROR cannot read"),
    ]);
}

#[test]
fn after_hooks_run_on_a_server_that_a_case_has_stopped() {
    let rows = [("stop = 'SIGTERM'", "PASS")];
    for hook in ["after-each", "after-all"] {
        let hooks =
            format!("[[before-all]]; tool = 'count'; [[{hook}]]; tool = 'echo'; args.text = 'x'");
        for project in projects(&hooks) {
            check(&project, &rows);
            assert_eq!(
                project.calls(),
                ["count", "count", "echo"].repeat(ERAS.len())
            );
            project.configure_server("expect.text = 'y'");
            check(&project, &[(rows[0].0, &format!("ERROR {hook} failed"))]);
        }
    }
}

#[test]
#[rustfmt::skip]
fn stopping_one_server_leaves_the_other_running() {
    let hooks = Project::server("other", &[]) + "[suite]; server = 'faulty'; [[before-all]]; server = 'other'; tool = 'count'";
    check_everywhere(&hooks, &[
        ("| tool = 'count' | stop = 'SIGTERM' | tool = 'count'; expect.text = '1' | server = 'other'; tool = 'count'; expect.text = '2'", "PASS"),
        ("| tool = 'count' | server = 'other'; stop = 'stdin' | tool = 'count'; expect.text = '2' | server = 'other'; tool = 'count'; expect.text = '3'", r#"FAIL text is the string "2""#),
    ]);
}

#[test]
fn init_drafts_a_handshake_case_that_notices_another_name() {
    for project in projects("") {
        std::fs::remove_file(project.root.join("suites/suite.toml")).unwrap();
        project.run(&["init"]).exits(0);
        let run = |era| project.run(&["--protocol", era, "--grep", "introduces itself"]);
        for era in ERAS {
            assert_results(&run(era), &[("", "PASS")]);
        }
        let renamed = project
            .read("suites/_defaults.toml")
            .replace(r#""--label","faulty""#, r#""--label","other""#);
        project.write("suites/_defaults.toml", renamed);
        assert_results(&run(ERAS[1]), &[("", r#"FAIL is the string "other""#)]);
    }
}

#[test]
#[rustfmt::skip]
fn misplaced_keys_and_steps_are_refused() {
    let project = Project::with_suite(&[], "");
    assert_refused(&project, &[
        ("handshake = false", "`true`"),
        ("handshake = true; meta.a = 1", "`meta` can only be used with"),
        ("stop = 'SIGHUP'", "SIGTERM"),
        ("stop = 'stdin'; repeat = 2", "`repeat` cannot be used with `stop`"),
        ("stop = 'stdin'; eventually = '1s'", "`eventually` cannot be used with `stop`"),
        ("stop = 'stdin'; expect.text = ''", "a `stop` step has no `expect.text`"),
        ("stop = 'stdin'; expect.error = 'allowed'", "a `stop` step has no `expect.error`"),
        ("list = 'tools'; [[before-all]]; handshake = true", "only allowed in a case"),
        ("list = 'tools'; [[after-each]]; stop = 'stdin'", "only allowed in a case"),
    ]);
}

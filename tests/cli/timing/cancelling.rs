//! These tests cover `background`, `await` and `cancel`.

use super::twins::{ALL, LEGACY, MODERN_HTTP, Twin, assert_results, check, for_each, steps};

#[rustfmt::skip]
const AWAIT: &[Twin] = &[
    // `block` returns only after `release`, so the two calls overlap.
    (
        "tool = 'block'; background = 'slow'
         tool = 'release'
         await = 'slow'; expect.text = 'VALUE'; capture.word = { text = '.+' }
         tool = 'echo'; args.text = '${word}'; expect.text = 'released'",
        "released", "done",
        r#"FAIL | 3 of 4 | "released""#,
    ),
    (
        "tool = 'block'; background = 'slow'
         VALUE",
        "tool = 'release'\nawait = 'slow'", "await = 'slow'; timeout = '50ms'",
        "ERROR | timed out | `tools/call` | 50ms",
    ),
    (
        "resource = 'faulty://greeting'; background = 'a'
         prompt = 'VALUE'; background = 'b'
         await = 'b'
         await = 'a'; expect.text = 'hello'",
        "plain", "unknown",
        "FAIL | 3 of 4 | -32602",
    ),
];

#[rustfmt::skip]
const CANCEL: &[Twin] = &[
    (
        "tool = 'block'; args.name = 'a'; background = 'a'
         tool = 'block'; args.name = 'b'; background = 'b'
         tool = 'history'; args.blocked = 2
         cancel = 'a'
         tool = 'history'; args.cancelled = 1; expect.json.'$.cancelled[*].arguments.name' = ['VALUE']
         cancel = 'b'",
        "a", "b",
        r#"FAIL | 5 of 6 | ["a"]"#,
    ),
    // The server may still reply to a cancelled request.
    (
        "background = 'call'; args.text = 'early'; VALUE
         cancel = 'call'",
        "tool = 'echo'; args.fault = 'late-reply'",
        "tool = 'print_later'
         wait = 'stderr'; expect.text = 'early'
         list = 'tools'",
        "FAIL | there was nothing to cancel, because the server had already answered | 4 of 4",
    ),
];

#[test]
fn await_takes_the_answer_of_a_request_that_ran_meanwhile() {
    check(ALL, AWAIT);
}

#[test]
fn cancel_reaches_the_server() {
    check(ALL, CANCEL);
}

#[test]
fn a_failed_case_cancels_what_it_left_running() {
    let suite = steps(
        "fails",
        "tool = 'block'; background = 'slow'
         tool = 'history'; args.blocked = 1
         tool = 'fail'
         await = 'slow'",
    ) + &steps(
        "finds the call cancelled",
        "tool = 'history'; args.cancelled = 1; expect.json.'$.cancelled[0].by' = '${by}'",
    );
    for_each(ALL, |setup| {
        let by = match setup {
            MODERN_HTTP => "disconnect",
            _ => "notification",
        };
        let run = setup.project(&suite.replace("${by}", by)).run(&[]);
        assert_results(&run, &["FAIL | it went wrong", "PASS"]);
    });
}

#[test]
fn a_crash_on_cancellation_fails_the_case() {
    let script = "case.with.extra-args = ['--fault', 'crash@notifications/cancelled']
        tool = 'block'; background = 'slow'
        tool = 'history'; args.blocked = 1
        cancel = 'slow'";
    for_each(ALL, |setup| {
        let mut script = script.to_owned();
        // A server notices a closed stream only some time later.
        if setup == MODERN_HTTP {
            script += "\ntool = 'history'; args.cancelled = 1";
        }
        let run = setup.project(&steps("cancels", &script)).run(&[]);
        assert_results(&run, &["ERROR | status 3 | fatal: deliberate crash"]);
    });
}

#[test]
fn what_a_cancelled_request_still_sends_is_seen() {
    // Under `late-reply`, the tool runs once the request is cancelled.
    let twin = (
        "tool = 'progress'; args.fault = 'VALUE'; background = 'call'
         tool = 'history'; args.in_flight = 2
         cancel = 'call'
         wait-none = 'notifications/progress'; for = '1s'",
        "hang",
        "late-reply",
        "FAIL | but one came",
    );
    check(LEGACY, &[twin]);
}

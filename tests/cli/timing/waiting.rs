//! These tests cover `wait` and `wait-none`.
//!
//! A `wait` that must time out has a short limit, and a `wait-none` that must fail has a long one,
//! so that no verdict depends on speed.

use super::twins::{ALL, LEGACY, Twin, assert_results, check, for_each, steps};

#[rustfmt::skip]
const WAIT: &[Twin] = &[
    // The notification comes after the reply.
    (
        "subscribe.resources = 'faulty://store/a'
         tool = 'put'; args.key = 'a'; args.value = '1'; VALUE",
        "\nwait = 'notifications/resources/updated'; expect.json.'$.uri' = 'faulty://store/a'",
        "args.fault = 'no-notify'\nwait = 'notifications/resources/updated'; timeout = '50ms'",
        "FAIL | timed out: no notification `notifications/resources/updated` came within 50ms",
    ),
    // Each notification is taken once, in any order.
    (
        "tool = 'notify'; args = { method = 'x/a', params.n = 1 }
         tool = 'notify'; args = { method = 'x/b', params.n = 2 }
         wait = 'x/*'; expect.json.'$.n' = 2; capture.method = { result = '$.method' }
         wait = 'x/*'; expect.json.'$.n' = VALUE; timeout = '50ms'
         tool = 'echo'; args.text = '${method}'; expect.text = 'x/b'",
        "1", "2",
        r#"FAIL | no notification `x/*` that meets the expectations came | x/a {"n":1} | $.n is the number 1"#,
    ),
    (
        "tool = 'progress'; args.steps = 2
         wait = 'VALUE'; repeat = 2; timeout = '50ms'",
        "notifications/progress", "notifications/*",
        "FAIL | no notification `notifications/*` came | a glob skips `notifications/progress`",
    ),
    (
        "tool = 'log_at'; args = { level = 'debug', text = 'saved' }
         wait = 'VALUE'; expect.json.'$.data' = 'saved'; timeout = '50ms'",
        "notifications/message", "notifications/mess*",
        "FAIL | no notification `notifications/mess*` came | a glob does not ask for log messages",
    ),
    (
        "tool = 'print_later'; args.text = 'saved'
         wait = 'stderr'; expect.text = VALUE",
        "'saved'", "'lost'; timeout = '50ms'",
        "FAIL | timed out: no line of stderr",
    ),
    (
        "tool = 'echo'; args.text = 'hi'; VALUE
         wait = 'stderr'; expect.text = 'bye'",
        "\ntool = 'print_later'; args.text = 'bye'", "args.fault = 'crash-after'",
        "ERROR | status 3 | fatal: deliberate crash",
    ),
];

#[rustfmt::skip]
const WAIT_NONE: &[Twin] = &[
    // The notification comes after the reply.
    (
        "subscribe.lists = 'prompts'
         tool = 'announce'; args.list = 'prompts'
         wait-none = VALUE",
        "'notifications/tools/*'; for = '50ms'", "'notifications/prompts/*'; for = '60s'",
        "FAIL | expected no notification `notifications/prompts/*`, but one came | notifications/prompts/list_changed",
    ),
    (
        "tool = 'notify'; args = { method = 'x/a', count = VALUE }
         wait = 'x/a'
         wait-none = 'x/a'; for = '10ms'",
        "1", "2",
        "FAIL | expected no notification `x/a`, but one came",
    ),
    (
        "tool = 'log_at'; args = { level = 'VALUE', text = 'disk' }
         wait-none = 'notifications/message'; where.'$.level' = 'error'; for = '10ms'",
        "info", "error",
        r#"FAIL | `notifications/message` that meets `where`, but one came | "disk""#,
    ),
    (
        "tool = 'print_later'; args.text = 'WARN: low disk'
         wait-none = 'stderr'; where.contains = VALUE",
        "'ERROR'; for = '50ms'", "'WARN'; for = '60s'",
        "FAIL | expected no line of stderr that meets `where`, but one came | WARN: low disk",
    ),
    // No line break follows the text.
    (
        "tool = 'print'; args = { stderr = 'first', unfinished = 'card VALUE' }
         wait = 'stderr'; expect.text = 'first'
         wait-none = 'stderr'; where.contains = 'abc'; for = '1s'",
        "***", "abc",
        "FAIL | expected no line of stderr that meets `where`, but one came | card abc",
    ),
    (
        "tool = 'echo'; args.text = 'hi'; VALUE",
        "\nwait-none = 'x/a'; for = '10ms'", "args.fault = 'quit-after'\nwait-none = 'x/a'; for = '60s'",
        "ERROR | status 0",
    ),
];

#[test]
fn wait_takes_what_comes_and_fails_without_it() {
    check(ALL, WAIT);
}

#[test]
fn wait_none_fails_on_what_comes() {
    check(ALL, WAIT_NONE);
}

#[test]
fn a_log_level_holds_for_the_case_that_sets_it() {
    let logs = "tool = 'log_at'; args = { level = 'info', text = 'saved' }
                wait = 'notifications/message'";
    let is_quiet = "request = 'logging/setLevel'; params.level = 'error'
                    tool = 'log_at'; args = { level = 'info', text = 'saved' }; expect.notifications = []
                    wait-none = 'notifications/message'; for = '10ms'";
    let suite = [("1", is_quiet), ("2", logs), ("3", is_quiet), ("4", logs)];
    let suite = suite.map(|(name, script)| steps(name, script)).concat();
    for_each(LEGACY, |setup| {
        assert_results(&setup.project(&suite).run(&[]), &["PASS"; 4]);
    });
}

#[test]
fn wait_none_warns_if_a_stop_ended_its_subscription() {
    let script = "subscribe.lists = 'tools'\nstop = 'SIGKILL'\nVALUE\nwait-none = 'notifications/tools/*'; for = '10ms'";
    for_each(ALL, |setup| {
        for (step, warns) in [("tool = 'pid'", true), ("subscribe.lists = 'tools'", false)] {
            let suite = steps("1", &script.replace("VALUE", step));
            let run = setup.project(&suite).run(&[]);
            assert_eq!(
                run.exits(0).stderr.contains("ended at the `stop` step"),
                warns,
                "{run}"
            );
        }
    });
}

//! These tests cover the steps that are refused when a suite is loaded.

use super::twins::steps;
use crate::support::{ECHO, Project};

/// Each row has a script for `steps`, and a part of its error.
#[rustfmt::skip]
const CASES: &[(&str, &str)] = &[
    ("sleep = '1s'\nsleep = '2s'", "this case only sleeps, so it could never fail"),
    ("wait-none = 'notifications/resource/updated'; for = '1s'", "did you mean `notifications/resources/updated`?"),
    ("wait-none = 'tools/list_changed'; for = '1s'", "no notification matches `tools/list_changed`, so this step could never fail"),
    ("wait-none = 'notifications/promts/*'; for = '1s'", "did you mean `notifications/prompts/list_changed`?"),
    ("wait-none = 'stdrr'; for = '1s'", "did you mean `stderr`?"),
    ("wait-none = 'stdout'; for = '1s'", "did you mean `stderr`?"),
    ("wait-none = 'stderr'", "`for`"),
    ("wait-none = 'stderr'; for = '1s'; expect.text = 'a'", "`wait-none`"),
    ("wait-none = 'stderr'; for = '1s'; eventually = '1s'", "`eventually` cannot be used with `wait-none`"),
    ("wait = 'stderr'; where = 'a'", "`where` cannot be used with `wait`"),
    ("wait = 'x/${name}'", "the method to wait for cannot contain a variable"),
    ("subscribe = { lists = [] }", "`subscribe` needs at least one of `resources` or `lists`"),
    ("unsubscribe = true", "there is no subscription to end"),
    ("subscribe.lists = 'tools'\nunsubscribe = true\nunsubscribe = true", "there is no subscription to end"),
    ("tool = 'pid'; background = 'a'", "the background request `a` is neither awaited nor cancelled"),
    ("tool = 'pid'; background = 'a'\ntool = 'pid'; background = 'a'\nawait = 'a'", "neither awaited nor cancelled"),
    ("tool = 'pid'; background = 'slow'\nawait = 'slwo'", "did you mean `slow`?"),
    ("tool = 'pid'; background = 'a'\ncancel = 'a'\nawait = 'a'", "`a` is already awaited or cancelled"),
    ("tool = 'pid'; background = 'a'; expect.text = '1'\nawait = 'a'", "`background`"),
    ("tool = 'pid'; background = 'a'\ncancel = 'a'; expect.text = '1'", "`cancel`"),
    ("tool = 'pid'; background = 'a'\nawait = 'a'; repeat = 2", "`repeat` cannot be used with `await`"),
    ("tool = 'pid'; background = 'a'\nawait = 'a'; answer.sampling = 'b'", "belongs in the step that has `background`"),
    ("resource = 'a://b'; as-task = true", "`as-task` can only be used with `tool` or `request`"),
    ("tool = 'pid'; answer.sampling = []", "the list of answers is empty"),
    ("tool = 'pid'; answer.elicitation.action = 'acept'", "`acept` is not one of `accept`"),
];

#[rustfmt::skip]
const HOOKS: &[(&str, &str)] = &[
    ("[[before-all]]\nsubscribe.lists = 'tools'", "a subscription ends with its case"),
    ("[[before-each]]\ntool = 'pid'\nbackground = 'a'", "`background` is only allowed in a case"),
    ("[[after-each]]\nawait = 'a'", "no earlier step of this case has `background = \"a\"`"),
    ("[[setup]]\nwait = 'stderr'", "no server is running at that point"),
];

#[test]
fn a_step_that_cannot_work_or_cannot_fail_is_refused() {
    let cases = CASES.iter().map(|(it, error)| (steps("case", it), error));
    let hooks = HOOKS
        .iter()
        .map(|(it, error)| (format!("{it}{ECHO}"), error));
    for (suite, error) in cases.chain(hooks) {
        let project = Project::with_suite(&["--extended"], &suite);
        project.run(&[]).says(error).exits(2);
        assert!(project.log("start").is_empty());
    }
}

#[test]
fn a_method_of_the_server_s_own_is_not_a_misspelling() {
    let script = "wait-none = 'notifications/acme/*'; for = '1ms'
        wait-none = 'acme/indexed'; for = '1ms'";
    Project::with_suite(&[], &steps("own methods", script))
        .run(&[])
        .statuses("PASS");
}

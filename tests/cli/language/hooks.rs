//! These tests cover groups, hooks and isolation.

use crate::support::{ECHO, Project, case, cases};

const HOOKS: [&str; 6] = [
    "setup",
    "before-all",
    "before-each",
    "after-each",
    "after-all",
    "teardown",
];

/// Returns a step that appends `word` to the file `trail`.
fn append_to_trail(word: &str) -> String {
    format!("run = ['sh', '-c', 'echo {word} >> trail']\n")
}

fn hooks(owner: &str) -> String {
    HOOKS
        .map(|hook| format!("[[{hook}]]\n{}", append_to_trail(&format!("{owner}{hook}"))))
        .concat()
}

fn trail(project: &Project) -> String {
    project.read("trail").trim().replace('\n', " ")
}

#[test]
fn before_hooks_run_outer_first_and_after_hooks_inner_first() {
    let project = Project::empty();
    project.write("suites/_defaults.toml", hooks("outer:"));
    project.write(
        "suites/a/b/suite.toml",
        hooks("inner:") + &case("case", &append_to_trail("case")),
    );
    project.run(&[]).exits(0);
    assert_eq!(
        trail(&project),
        "outer:setup inner:setup outer:before-all inner:before-all outer:before-each inner:before-each \
        case inner:after-each outer:after-each inner:after-all outer:after-all inner:teardown outer:teardown"
    );
}

#[test]
fn defaults_apply_to_every_suite_below_them() {
    let project = Project::with_suite(&[], ECHO);
    project.write(
        "suites/a/_defaults.toml",
        "suite.tags = ['outer']\nvars = { x = 'outer', y = 'outer' }",
    );
    let own = case(
        "sees",
        "tool = 'echo'; args.text = '${x} ${y}'; expect.text = 'outer inner'; tags = ['own']",
    );
    project.write("suites/a/b/suite.toml", format!("vars.y = 'inner'\n{own}"));
    project
        .run(&["--tag", "outer"])
        .exits(0)
        .results(&["PASS default::a/b/suite::sees"]);
}

#[test]
fn after_hooks_run_after_a_failure_a_crash_and_bail() {
    for (step, status) in [("tool = 'fail'", "FAIL"), ("tool = 'write_crash'", "ERROR")] {
        let project = Project::with_suite(&[], &(hooks("") + &cases(&[step, "tool = 'count'"])));
        project
            .run(&["--bail"])
            .exits(1)
            .statuses(&format!("{status} SKIP"));
        assert_eq!(trail(&project), HOOKS.join(" "));
    }
}

#[test]
fn a_failed_hook_is_an_error_for_its_cases_and_after_hooks_still_run() {
    for (failing, expected) in [
        ("setup", "setup teardown"),
        ("before-all", "setup before-all after-all teardown"),
        ("before-each", &HOOKS.join(" ")),
        ("after-each", &HOOKS.join(" ")),
        ("after-all", &HOOKS.join(" ")),
        ("teardown", &HOOKS.join(" ")),
    ] {
        let project = Project::with_suite(
            &[],
            &format!("{}[[{failing}]]\nrun = 'false'\n{ECHO}", hooks("")),
        );
        project
            .run(&[])
            .exits(1)
            .statuses("ERROR")
            .says(&format!("{failing} failed"));
        assert_eq!(trail(&project), expected);
    }
}

#[test]
fn before_all_runs_again_on_a_restarted_server() {
    let hook = "[[before-all]]\ntool = 'put'\nargs = { key = 'k', value = 'v' }\ncapture.said = { text = '.+' }\n";
    let suite = cases(&[
        "tool = 'write_crash'",
        "tool = 'get'; args.key = 'k'; expect.text = 'v'",
        "tool = 'echo'; args.text = '${said}'; expect.text = 'ok'",
    ]);
    Project::with_suite(&[], &format!("{hook}{suite}"))
        .run(&[])
        .exits(1)
        .statuses("ERROR PASS PASS");
}

#[test]
fn an_isolated_case_has_its_own_process_directory_and_hooks() {
    let body = "isolated = true; step = [{ tool = 'count', expect.text = '1' }, { run = 'mkdir ${tmp}/once' }]";
    let project = Project::with_suite(&[], &(hooks("") + &cases(&[body, body])));
    project.run(&[]).exits(0);
    assert_eq!(project.log("start").len(), 2);
    assert_eq!(trail(&project), [HOOKS, HOOKS].concat().join(" "));
}

#[test]
fn a_running_server_cannot_be_isolated() {
    let project = Project::empty();
    project.write("suites/suite.toml", format!("{ECHO}isolated = true"));
    project
        .run(&["--url", "http://127.0.0.1:1/mcp"])
        .exits(2)
        .says("has only a `url`");
}

#[test]
fn a_suite_with_setup_runs_under_one_profile_at_a_time() {
    let project = Project::with_suite(
        &[],
        &format!("[[setup]]\nrun = 'mkdir taken'\n[[teardown]]\nrun = 'rmdir taken'\n{ECHO}"),
    );
    project
        .write("profiles/a.toml", "")
        .write("profiles/b.toml", "")
        .write("profiles/c.toml", "");
    project.run(&[]).exits(0).statuses("PASS PASS PASS");
}

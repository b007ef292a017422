//! These tests cover `run` and `write` steps.

use crate::support::{Project, case, cases};

fn project(suite: &str) -> Project {
    let project = Project::empty();
    project.write("suites/suite.toml", suite);
    project
}

#[test]
fn a_command_needs_no_server() {
    project(&cases(&[
        r#"run = 'cat'; stdin = '{"n": 1}'; expect.json.'$.n' = 1"#,
        "run = ['sh', '-c', 'echo $A >&2 && exit 3']; env.A = 'oops'; expect.exit = 3; expect.stderr.contains = 'oops'",
        "run = 'ls'; cwd = 'suites'; expect.text.contains = 'suite.toml'",
        "run = 'false'",
        "run = 'no-such-program'",
        "run = 'sleep 600'; timeout = '50ms'",
    ]))
    .run(&[])
    .exits(1)
    .statuses("PASS PASS PASS FAIL ERROR ERROR")
    .says_all(&["exit status 1, expected exit status 0", "`no-such-program`: no such program on PATH", "within 50ms"]);
}

#[test]
fn a_variable_stays_one_word() {
    let suite = case(
        "word",
        r#"run = 'printf [%s] ${env.WORD}'; expect.text = '[a b;$(id)]'"#,
    );
    project(&suite)
        .run_with(&[("WORD", "a b;$(id)")], &[])
        .exits(0);
}

#[test]
fn run_fallback_gets_a_program_that_is_not_found() {
    let project = project(&case(
        "falls back",
        "run = 'my-cli list'; expect.text = \"via my-cli list\\n\"",
    ));
    project.write(
        "Cargo.toml",
        "[workspace]\n[workspace.metadata.mcp-test]\nrun-fallback = ['echo', 'via']",
    );
    project.run(&[]).exits(0);
}

#[test]
fn write_stays_under_tmp() {
    let project = project(&cases(&[
        "step = [{ write = '${tmp}/a/b.json', content = { n = 1 } }, { run = 'cat ${tmp}/a/b.json', expect.json.'$.n' = 1 }]",
        "write = '${root}/out.txt'; content = ''",
        "write = '${tmp}/../out.txt'; content = ''",
        "step = [{ run = 'ln -s ${root} ${tmp}/link' }, { write = '${tmp}/link/out.txt', content = '' }]",
    ]));
    project
        .run(&[])
        .exits(1)
        .statuses("PASS ERROR ERROR ERROR")
        .says("only under ${tmp}");
    assert!(!project.has("out.txt"));

    project.write(
        "suites/suite.toml",
        case("literal", "write = 'out.txt'; content = ''"),
    );
    project.run(&[]).exits(2).says("only under ${tmp}");
}

//! These tests cover `with`, which changes the server of one case, and `${port.NAME}`.

use serde_json::json;

use crate::support::table::{
    ERAS, assert_refused, assert_results, check, check_everywhere, projects, suite,
};
use crate::support::{HttpServer, OVER_HTTP, Project};

#[test]
#[rustfmt::skip]
fn with_changes_the_server_of_one_case() {
    check_everywhere("", &[
        ("tool = 'count'; expect.text = '1'", "PASS"),
        ("with.env.MODE = 'strict' | tool = 'env'; args.name = 'MODE'; expect.text = 'strict' | tool = 'count'; expect.text = '1'", "PASS"),
        ("tool = 'env'; args.name = 'MODE'", "FAIL MODE is not set"),
        ("with.extra-args = ['--hide', 'add']; list = 'tools'; expect.names.contains = 'add'", "FAIL names is the array"),
        ("with.extra-args = ['--hide', 'add']; tool = 'add'; args = { a = 1, b = 2 }", "FAIL does not list the tool `add`"),
        ("with.extra-args = ['--hide', 'add']; tool = 'add'; missing-tool = 'skip'", "SKIP `add`"),
        ("with.extra-args = ['--refuse-start', '2=no key']; list = 'tools'", "ERROR no key"),
        ("tool = 'count'; expect.text = '2'", "PASS"),
    ]);
}

#[test]
fn the_variables_of_a_row_reach_the_server() {
    let body = "each = [{ mode = 'a' }, { mode = 'b' }]; with.env.MODE = '${mode}'; tool = 'env'; args.name = 'MODE'; expect.text = 'a'";
    for project in projects("") {
        project.write("suites/suite.toml", suite(&[(body, "")]));
        for era in ERAS {
            let rows = [(body, "PASS"), (body, r#"FAIL text is the string "b""#)];
            assert_results(&project.run(&["--protocol", era]), &rows);
        }
    }
}

#[test]
#[rustfmt::skip]
fn with_overrides_the_profile() {
    let [stdio, http] = projects("env = { A = 'server', B = 'server', C = 'server' }");
    for (project, overlay) in [(stdio, "[[server]]\nname = 'faulty'\n"), (http, OVER_HTTP)] {
        project.write("profiles/default.toml", format!("env = {{ A = 'profile', B = 'profile' }}\n{overlay}env.C = 'overlay'"));
        check(&project, &[
            ("with.env.A = 'case'; tool = 'env'; args.name = 'A'; expect.text = 'case'", "PASS"),
            ("with.env.A = 'case'; tool = 'env'; args.name = 'B'; expect.text = 'profile'", "PASS"),
            ("with.env.A = 'case'; tool = 'env'; args.name = 'C'; expect.text = 'overlay'", "PASS"),
            ("with.env.C = 'case'; tool = 'env'; args.name = 'C'; expect.text = 'overlay'", r#"FAIL text is the string "case""#),
            ("with.env.A = false; tool = 'env'; args.name = 'A'", "FAIL A is not set"),
            ("with.unset = ['env.C']; tool = 'env'; args.name = 'C'", "FAIL C is not set"),
        ]);
    }
}

#[test]
#[rustfmt::skip]
fn the_server_starts_after_the_steps_that_create_its_files() {
    let with = "with.extra-args = ['--require-file', '${tmp}/data.txt']";
    let read = "tool = 'read_file'; expect.text = 'hello'";
    for project in projects("[[before-all]]; tool = 'count'; capture.first.text = '.+'") {
        project.write("fixtures/data.txt", "hello");
        check(&project, &[
            (&format!("{with} | write = '${{tmp}}/data.txt'; content = 'hello' | {read} | tool = 'echo'; args.text = '${{first}}'; expect.text = '1'"), "PASS"),
            (&format!("{with} | copy = 'fixtures/data.txt' | {read}"), "PASS"),
            (&format!("{with} | {read} | copy = 'fixtures/data.txt'"), "ERROR cannot read"),
            (&format!("{with} | write = '${{tmp}}/data.txt'; content = '${{first}}' | {read}"), "ERROR `before-all` runs at the first step that needs the server"),
        ]);
    }
}

#[test]
fn a_call_under_with_counts_for_the_coverage_of_the_same_server() {
    let rows = [
        ("with.env.A = '1'; tool = 'pid'", "PASS"),
        ("tool = 'count'", "PASS"),
    ];
    let run = Project::with_suite(&[], &suite(&rows)).run(&[]);
    assert_results(&run, &rows);
    assert_eq!(run.column("coverage", "server"), ["faulty"]);
    assert_eq!(run.report["coverage"][0]["tested"], json!(["count", "pid"]));
}

#[test]
#[rustfmt::skip]
fn with_opens_another_connection_to_a_server_with_only_a_url() {
    let project = Project::empty();
    let server = HttpServer::start(&project, &["--extended"]);
    project.write("suites/_defaults.toml", format!("[[server]]\nname = 'remote'\nurl = '{}'\nheaders.X-Role = 'reader'", server.url));
    let is_admin = r#"tool = 'inspect'; expect.json."$.headers['x-role']" = 'admin'"#;
    check(&project, &[
        (&format!("with.headers.x-role = 'admin'; {is_admin}"), "PASS"),
        (is_admin, r#"FAIL is the string "reader""#),
    ]);
    assert_refused(&project, &[("with.extra-args = ['--strict']; list = 'tools'", "`with.extra-args` requires the server's process")]);
}

#[test]
#[rustfmt::skip]
fn a_named_port_is_the_same_for_the_server_and_the_steps() {
    let [_, http] = projects("");
    let with = "with.extra-args = ['--second-port', '${port.admin}']";
    check(&http, &[
        (&format!("{with}; with.url = 'http://127.0.0.1:${{port.admin}}/mcp'; tool = 'inspect'; expect.json.'$.headers.host' = '127.0.0.1:${{port.admin}}'"), "PASS"),
        (&format!("{with}; tool = 'inspect'; expect.json.'$.headers.host' = '127.0.0.1:${{port.admin}}'"), "FAIL $.headers.host"),
    ]);
    check_everywhere("env.ADMIN = '${port.admin}'", &[
        ("tool = 'env'; args.name = 'ADMIN'; expect.json = '${port.admin}'", "PASS"),
        ("tool = 'env'; args.name = 'ADMIN'; expect.json = '${port.other}'", "FAIL json is the number"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_with_that_cannot_apply_is_refused() {
    assert_refused(&Project::with_suite(&[], ""), &[
        ("with.name = 'other'; list = 'tools'", "unknown key `name`"),
        ("with.enabled = false; list = 'tools'", "unknown key `enabled`"),
        ("with.extra_args = []; list = 'tools'", "`extra-args`"),
        ("with.env.A = '${nope}'; list = 'tools'", "unknown variable `${nope}`"),
        ("with.env.A = '${id}' | tool = 'pid'; capture.id.text = '.+' | list = 'tools'", "unknown variable `${id}`"),
        ("with.env.A = '1'; run = ['true']", "`with` has no effect"),
    ]);
}

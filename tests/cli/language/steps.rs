//! These tests cover actions, multi-step cases, rows and multiple servers.

use crate::support::{Project, case, cases};

#[test]
fn every_action_reaches_the_server_in_both_eras() {
    let project = Project::with_suite(
        &["--page-size", "1"],
        &cases(&[
            r#"tool = 'add'; args = '{"a": 1, "b": 2}'; expect.json.'$.sum' = 3"#,
            "resource = 'faulty://config'; expect.json.equals = { retries = 3 }",
            "prompt = 'greet'; args.name = 7; expect.text = 'Say hello to 7.'",
            "list = 'tools'; expect.names.contains-all = ['echo', 'write_hang']",
            "list = 'resources'; expect.uris.length = 3",
            "list = 'resource-templates'; expect.uris = ['faulty://store/{key}']",
            "list = 'prompts'; expect.names = ['greet', 'plain']",
            "request = 'completion/complete'; params.ref = { type = 'ref/prompt', name = 'greet' }; \
         params.argument = { name = 'name', value = 'al' }; expect.result.'$.completion.values' = ['alpha', 'alps']",
        ]),
    );
    for protocol in ["2025-11-25", "2026-07-28"] {
        assert_eq!(
            project.run(&["--protocol", protocol]).exits(0).report["summary"]["passed"],
            8
        );
    }
}

#[test]
fn captures_keep_their_type_and_are_never_expanded_again() {
    let project = Project::with_suite(
        &[],
        r#"
        [[case]]
        name = "chain"
        [[case.step]]
        tool = "json"
        args = { n = 2, text = "$${root} a.c" }
        capture = { n = "$.n", text = "$.text", word = { text = '(a.c)' } }
        [[case.step]]
        tool = "json"
        args = { n = "${n}", text = "<${text}>", other = "abc" }
        expect.json."$.n" = 2
        expect.json."$.text" = "<$${root} a.c>"
        expect.json."$.other".not.matches = "${word}"
    "#,
    );
    project.run(&[]).exits(0);
}

#[test]
fn a_case_stops_at_the_step_that_fails() {
    let steps =
        "step = [{ tool = 'count' }, { tool = 'json', capture.id = '$.id' }, { tool = 'pid' }]";
    let project = Project::with_suite(&[], &case("chain", steps));
    project
        .run(&[])
        .exits(1)
        .statuses("FAIL")
        .says("2 of 3")
        .says("$.id");
    assert_eq!(project.calls(), ["count", "json"]);
}

#[test]
fn each_creates_one_case_per_row() {
    let rows = "each = [{ n = 1, sum = 2 }, { n = 2, sum = 5 }]; tool = 'add'; args = { a = '${n}', b = '${n}' }; expect.json.'$.sum' = '${sum}'";
    Project::with_suite(&[], &(case("plain", rows) + &case("twice ${n}", rows)))
        .run(&[])
        .exits(1)
        .results(&[
            "PASS default::suite::plain [1]",
            "FAIL default::suite::plain [2]",
            "PASS default::suite::twice 1",
            "FAIL default::suite::twice 2",
        ]);
}

#[test]
fn eventually_retries_a_failed_expectation_but_not_a_crash() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'count'; expect.text = '3'; eventually = '30s'",
            "tool = 'pid'; expect.text = 'never'; eventually = '50ms'",
            "tool = 'write_crash'; eventually = '30s'",
        ]),
    );
    project
        .run(&[])
        .exits(1)
        .statuses("PASS FAIL ERROR")
        .says("in 50ms");
    let calls = |tool| project.calls().iter().filter(|call| *call == tool).count();
    assert_eq!((calls("count"), calls("write_crash")), (3, 1));
}

#[test]
fn a_suite_runs_against_each_server_and_a_case_can_drive_two() {
    let project = Project::empty();
    project.write(
        "suites/_defaults.toml",
        ["db-a", "db-b", "cache"]
            .map(|name| Project::server(name, &[]))
            .concat(),
    );
    project.write(
        "suites/suite.toml",
        r#"
        suite.server = "db-*"
        [[case]]
        name = "carries"
        [[case.step]]
        tool = "info"
        capture.label = "$.label"
        [[case.step]]
        server = "cache"
        tool = "put"
        args = { key = "from", value = "${label}" }
        [case.step.profile.odd]
        args.key = "odd"
    "#,
    );
    project.write("profiles/odd.toml", "");
    project.run(&[]).exits(0).results(&[
        "PASS odd::suite::carries @db-a",
        "PASS odd::suite::carries @db-b",
    ]);
    let puts = project
        .log("request")
        .into_iter()
        .filter(|request| request["tool"] == "put");
    let mut puts =
        Vec::from_iter(puts.map(|put| format!("{} {}", put["label"], put["params"]["arguments"])));
    puts.sort();
    assert_eq!(
        puts,
        [
            r#""cache" {"key":"odd","value":"db-a"}"#,
            r#""cache" {"key":"odd","value":"db-b"}"#
        ]
    );
}

#[test]
fn an_unset_variable_is_an_error_for_the_cases_that_use_it() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'echo'; args.text = '${env.NOPE}'",
            "tool = 'echo'; args.text = '${env.NOPE:-fallback}'; expect.text = 'fallback'",
        ]),
    );
    project
        .run(&[])
        .exits(1)
        .statuses("ERROR PASS")
        .says("NOPE is not set");
}

#[test]
fn a_request_keeps_its_own_meta() {
    let own = r#"request = 'tools/list'; params._meta = { x = 1, "io.modelcontextprotocol/protocolVersion" = "1900-01-01" }; expect.error.code = -32022"#;
    let project = Project::with_suite(
        &[],
        &crate::support::cases(&[own, "request = 'tools/list'; params._meta = 1"]),
    );
    project
        .run(&[])
        .statuses("PASS ERROR")
        .says("must be objects");
    assert!(
        project
            .log("request")
            .iter()
            .any(|request| request["params"]["_meta"]["x"] == 1)
    );
}

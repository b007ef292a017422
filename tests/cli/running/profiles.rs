//! These tests cover profile inheritance, overlays and precedence.

use crate::support::{ECHO, Project, case, cases, on_both_transports};

fn env_case(name: &str, value: &str) -> String {
    case(
        name,
        &format!("tool = 'env'; args.name = '{name}'; expect.text = '{value}'"),
    )
}

#[test]
fn later_sources_of_a_variable_override_earlier_ones() {
    let sources = ["dotenv", "real", "server", "profile", "overlay"];
    let names = ["A", "B", "C", "D", "E"];
    let from = |layer: usize| -> String {
        names[layer..]
            .iter()
            .map(|name| format!("{name} = '{}'\n", sources[layer]))
            .collect()
    };
    let project = Project::empty();
    project.write(".env", from(0) + "GONE=1\n");
    project.write(
        "suites/_defaults.toml",
        Project::server("faulty", &[]) + "[server.env]\nGONE = false\n" + &from(2),
    );
    project.write(
        "profiles/p.toml",
        format!(
            "[env]\n{}[[server]]\nname = 'faulty'\n[server.env]\n{}",
            from(3),
            from(4)
        ),
    );
    let suite: String = names
        .iter()
        .zip(sources)
        .map(|(name, source)| env_case(name, source))
        .collect();
    project.write(
        "suites/suite.toml",
        suite
            + &case(
                "gone",
                "tool = 'env'; args.name = 'GONE'; expect.error = true",
            ),
    );
    let real = ["B", "C", "D", "E"].map(|name| (name, "real"));
    project
        .run_with(&real, &[])
        .exits(0)
        .statuses("PASS PASS PASS PASS PASS PASS");
}

#[test]
fn overlays_accumulate_through_inheritance() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'info'; expect.json.'$.args[4:]' = ['--page-size', '2', '--era', 'old']",
            "tool = 'echo'; args.text = '${a} ${b}'; expect.text = 'base heir'",
        ]),
    );
    project.write("profiles/_base.toml", "vars = { a = 'base', b = 'base' }\n[[server]]\nname = 'faulty'\nextra-args = ['--page-size', '2']");
    project.write("profiles/heir.toml", "inherits = '_base'\nvars.b = 'heir'\n[[server]]\nname = 'faulty'\nextra-args = ['--era', 'old']");
    project
        .run(&[])
        .exits(0)
        .results(&["PASS heir::suite::1", "PASS heir::suite::2"]);
}

#[test]
fn a_case_override_applies_to_a_profile_and_its_descendants() {
    let project = Project::with_suite(
        &[],
        r#"
        [[case]]
        name = "changes"
        tool = "json"
        args = { a = 1, b = 1 }
        expect.json.equals = { a = 1, b = 1 }

        [case.profile.parent]
        args.b = 2
        expect.text = '{"a":1,"b":2}'
    "#,
    );
    project
        .write("profiles/other.toml", "")
        .write("profiles/parent.toml", "")
        .write("profiles/heir.toml", "inherits = 'parent'");
    project.run(&[]).exits(0).statuses("PASS PASS PASS");
    let changed = project
        .log("request")
        .into_iter()
        .filter(|request| request["params"]["arguments"]["b"] == 2);
    assert_eq!(changed.count(), 2);
}

#[test]
fn a_profile_can_leave_out_a_server_or_tags() {
    let project = Project::with_suite(
        &[],
        &cases(&["list = 'tools'; tags = ['slow']", "list = 'tools'"]),
    );
    project.write(
        "profiles/off.toml",
        "[[server]]\nname = 'faulty'\nenabled = false",
    );
    project
        .write("profiles/quick.toml", "exclude-tags = ['slow']")
        .write("profiles/slow.toml", "tags = ['slow']");
    project
        .run(&[])
        .exits(0)
        .results(&["PASS quick::suite::2", "PASS slow::suite::1"]);
}

#[test]
fn an_inheritance_cycle_is_an_error() {
    let project = Project::with_suite(&[], ECHO);
    project
        .write("profiles/a.toml", "inherits = 'b'")
        .write("profiles/b.toml", "inherits = 'a'");
    project.run(&[]).exits(2).says("a → b → a");
}

#[test]
fn the_revision_is_negotiated_or_pinned() {
    let assert_era = |flags: &[&str], args: &[&str], era: &str| {
        let suite = case(
            "era",
            &format!("tool = 'info'; expect.json.'$.era' = '{era}'"),
        );
        Project::with_suite(flags, &suite)
            .run(args)
            .exits(0)
            .finds(&[]);
    };
    assert_era(&[], &[], "new");
    assert_era(&[], &["--protocol", "2024-11-05"], "old");
    assert_era(&["--slow-start", "1300"], &[], "new");
    assert_era(&["--era", "old"], &[], "old");
    assert_era(
        &["--era", "old", "--fault", "crash@server/discover"],
        &[],
        "old",
    );
    assert_era(
        &["--era", "old", "--fault", "hang@server/discover"],
        &[],
        "old",
    );

    let old = Project::with_suite(&["--era", "old"], ECHO);
    old.run(&["--protocol", "2026-07-28"])
        .exits(1)
        .says("refused `server/discover`");
}

#[test]
fn overlays_whose_name_is_a_glob_apply_in_file_order() {
    let project = Project::empty();
    let servers = ["db-a", "db-b", "web"].map(|name| Project::server(name, &[]));
    let body = "server = '*'; tool = 'env'; args.name = 'A'; expect.text = 'db'";
    project.write("suites/suite.toml", servers.concat() + &case("c", body));
    let overlay = |name, value| format!("[[server]]\nname = '{name}'\nenv.A = '{value}'\n");
    let overlays = [
        ("db-a", "first"),
        ("*", "all"),
        ("db-?", "db"),
        ("db-b", "last"),
    ];
    let profile = overlays.map(|(name, value)| overlay(name, value)).concat();
    project.write("profiles/p.toml", profile);
    let run = project.run(&[]);
    run.statuses("PASS FAIL FAIL")
        .says_all(&[r#"the string "last""#, r#"the string "all""#]);
    project.write("profiles/p.toml", overlay("cache-*", "x"));
    project
        .run(&[])
        .exits(2)
        .says("no server matches `cache-*`");
}

#[test]
fn a_plus_selects_a_profile_and_those_that_inherit_from_it() {
    let project = Project::with_suite(&[], ECHO);
    for (name, text) in [
        ("_base", ""),
        ("a", "inherits = 'base'"),
        ("b", "inherits = 'a'"),
        ("c", "inherits = 'b'"),
        ("x", "inherits = 'base'"),
        ("x+", ""),
    ] {
        project.write(format!("profiles/{name}.toml"), text);
    }
    let selected = |keys: &str, args: &[&str]| {
        project.write(
            "suites/suite.toml",
            case("c", &format!("{keys}; list = 'tools'")),
        );
        project
            .run(args)
            .exits(0)
            .column("results", "profile")
            .join(" ")
    };
    for (pattern, included, others) in [
        ("a", "a", "b c x x+"),
        ("a+", "a b c", "x x+"),
        ("b+", "b c", "a x x+"),
        ("base+", "a b c x", "x+"),
        ("x+", "x+", "a b c x"),
    ] {
        assert_eq!(
            selected(&format!("profiles = ['{pattern}']"), &[]),
            included
        );
        assert_eq!(
            selected(&format!("exclude-profiles = ['{pattern}']"), &[]),
            others
        );
        assert_eq!(selected("", &["--profile", pattern]), included);
    }
    project.run(&["--profile", "d+"]).exits(2).says("`d+`");
    project.write(
        "Cargo.toml",
        "[workspace]\n[workspace.metadata.mcp-test]\ndefault-profiles = ['b+']",
    );
    assert_eq!(selected("", &[]), "b c");
}

#[test]
fn a_rule_can_be_allowed_for_the_subjects_that_match_a_glob() {
    let body = "tool = 'add'; args = { a = 1, b = 2, fault = 'wrong-structured' }";
    for (allow, status) in [
        ("output-schema:a*", "PASS"),
        ("output-schema:get_*", "FAIL"),
        ("bad-result:a*", "FAIL"),
    ] {
        for project in on_both_transports(&[], &case("c", body)) {
            project.configure_server(&format!("allow = ['{allow}']"));
            for protocol in ["2025-11-25", "2026-07-28"] {
                let run = project.run(&["--protocol", protocol]);
                let is_reported = run.statuses(status).stderr.contains("output-schema: ");
                assert_eq!(is_reported, status == "FAIL", "{run}");
            }
        }
    }
    let project = Project::with_suite(&[], ECHO);
    project.configure_server("allow = ['output-schema:']");
    project.run(&[]).exits(2).says("names no subject");
}

//! These tests check that no case is silently dropped from a run.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{ECHO, Project, case, cases};

#[test]
fn a_misspelled_tool_fails_even_if_another_profile_skips_it() {
    for other in ["require-env = ['UNSET']", "missing-tool = 'skip'"] {
        let project = Project::with_suite(&[], &cases(&["tool = 'ecoh'", "tool = 'pid'"]));
        project
            .write("profiles/a.toml", "")
            .write("profiles/b.toml", other);
        let run = project.run(&[]);
        assert_eq!(
            run.exits(1).column("results", "status")[..3],
            ["FAIL", "PASS", "SKIP"]
        );
        run.says_all(&["did you mean `echo`?", r#"`missing-tool = "call"`"#]);
    }
}

#[test]
fn a_skip_mentions_that_unselected_profiles_were_not_checked() {
    let project = Project::with_suite(&[], &cases(&["tool = 'ecoh'", "tool = 'pid'"]));
    project
        .write("profiles/a.toml", "")
        .write("profiles/b.toml", "");
    project.run(&[]).exits(1);
    project
        .run(&["-P", "a"])
        .statuses("SKIP PASS")
        .says("whether an unselected profile lists it was not checked");
    project.run(&["--failed"]).exits(1).statuses("FAIL FAIL");
}

#[test]
fn a_filter_that_matches_nothing_is_a_warning() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'pid'; tags = ['smoke']",
            "tool = 'pid'; tags = ['integration']",
        ]),
    );
    project.write("suites/empty/servers.toml", "");
    for args in [
        &["--tag", "smoke,intergration"][..],
        &["--exclude-tag", "intergration"],
    ] {
        project
            .run(args)
            .exits(0)
            .warns(&["unmatched-filter"])
            .says("did you mean `integration`?");
    }
    for args in [
        &["-g", "1", "-g", "3"][..],
        &["suites/suite.toml", "suites/empty"],
    ] {
        project.run(args).exits(0).warns(&["unmatched-filter"]);
    }
    project.run(&["--tag", "smoke,integration"]).warns(&[]);
    for key in [
        "tags = ['smoke', 'intergration']",
        "exclude-tags = ['intergration']",
    ] {
        project
            .write("profiles/p.toml", key)
            .run(&[])
            .exits(0)
            .warns(&["unmatched-filter"])
            .says("the profile `p`");
    }
    project
        .configure_server("allow = ['unmatched-filter']")
        .run(&[])
        .warns(&[]);
}

#[test]
fn the_reports_say_how_many_cases_each_profile_left_out() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'pid'; profiles = ['direct']",
            "tool = 'pid'; profiles = ['direct']",
            "tool = 'pid'",
        ]),
    );
    project
        .write("profiles/direct.toml", "")
        .write("profiles/heir.toml", "inherits = 'direct'");
    let run = project.run(&["--markdown", "summary.md"]);
    run.exits(0).says("Left out 2 of 3 cases under heir");
    assert_eq!(
        run.report["left_out"],
        json!([{ "profile": "heir", "cases": 2 }])
    );
    assert!(
        project
            .read("summary.md")
            .contains("2 of 3 cases under heir")
    );
    project
        .run(&["-g", "::[13]"])
        .says("Left out 1 of 2 cases under heir");
    project.run(&["-P", "direct"]).never_says("Left out");
}

#[test]
fn an_uppercase_extension_is_loaded_and_a_dangling_link_is_reported() {
    let project = Project::with_suite(&[], ECHO);
    project
        .write(
            "suites/deep/b.TOML",
            case("1", "tool = 'echo'; args.text = '${inherited}'"),
        )
        .write("suites/deep/_defaults.TOML", "vars.inherited = 'x'")
        .write("profiles/p.TOML", "");
    project
        .run(&[])
        .exits(0)
        .warns(&[])
        .results(&["PASS p::deep/b::1", "PASS p::suite::echoes"]);
    symlink("../moved", project.root.join("suites/shared")).unwrap();
    project
        .run(&[])
        .exits(0)
        .warns(&["broken-link"])
        .says("suites/shared links to ../moved");
}

#[test]
fn failed_runs_the_suites_that_violated_a_rule() {
    let project = Project::with_suite(
        &[],
        &cases(&["tool = 'print'; args.stdout = 'noise'", "tool = 'pid'"]),
    );
    project.write("suites/clean.toml", ECHO);
    project.run(&[]).exits(1).statuses("PASS PASS PASS");
    project.run(&["check"]).exits(0);
    project
        .run(&["--failed"])
        .exits(1)
        .finds(&["stdout-noise"])
        .results(&["PASS default::suite::1", "PASS default::suite::2"]);
    project.write("suites/suite.toml", cases(&["tool = 'pid'"; 2]));
    project.run(&["--failed"]).exits(0).statuses("PASS PASS");
    project.run(&["--failed"]).exits(0).statuses("");
}

#[test]
fn failed_reports_an_id_that_no_longer_exists() {
    let project = Project::with_suite(&[], &case("old name", "tool = 'fail'"));
    project.write("suites/clean.toml", ECHO).run(&[]).exits(1);
    project.write("suites/suite.toml", case("new name", "tool = 'fail'"));
    project
        .run(&["--failed"])
        .exits(1)
        .results(&["FAIL default::suite::new name"])
        .says("`default::suite::old name` failed last time");
    project.run(&["--failed"]).exits(1).warns(&[]);

    std::fs::rename(
        project.root.join("suites/suite.toml"),
        project.root.join("suites/moved.toml"),
    )
    .unwrap();
    project
        .run(&["--failed"])
        .exits(4)
        .says("`default::suite::new name` failed last time");
    project.run(&[]).exits(1);
    project
        .run(&["--failed"])
        .warns(&[])
        .results(&["FAIL default::moved::new name"]);
}

//! These tests cover loading files and reporting errors in them.

use crate::support::{ECHO, Project, cases};

#[test]
fn a_misspelled_key_starts_nothing_and_leaves_no_junit() {
    let project = Project::with_suite(&[], ECHO);
    project
        .run(&[])
        .exits(0)
        .results(&["PASS default::suite::echoes"])
        .never_says("warning");
    assert_eq!(project.log("start").len(), 1);

    project.write(
        "suites/suite.toml",
        project
            .read("suites/suite.toml")
            .replace("expect", "expcet"),
    );
    let run = project.run(&[]);
    run.exits(2)
        .says("unknown key `expcet`")
        .says("suites/suite.toml:6:1")
        .says("did you mean `expect`?");
    assert_eq!(project.log("start").len(), 1);
    assert!(!project.has("target/mcp-test/junit.xml"));
}

#[test]
fn errors_in_all_files_are_reported_together() {
    let project = Project::with_suite(
        &[],
        &cases(&[
            "tool = 'echo'; timeout = 10",
            "tool = 'echo'; args.text = '${nope}'",
            "tool = 'echo'; resource = 'x'",
            "tool = 'echo'; server = 'fualty'",
            "tool = 'echo'; profiles = ['bda']",
            "tool = 'echo'; expect = {}",
            "tool = 'echo'; args.n = nan",
        ]),
    );
    project.write(
        "profiles/dba.toml",
        "inherits = 'base'\n[[server]]\nname = 'faulty'\nextra_args = []\n",
    );
    project.run(&[]).exits(2).says_all(&[
        r#""250ms", "10s" or "2m""#,
        "unknown variable `${nope}`",
        "a step has only one action",
        "did you mean `faulty`?",
        "unknown profile `bda`",
        "an empty `expect`",
        "`nan` cannot be represented in JSON",
        "unknown profile `base`",
        "did you mean `extra-args`?",
    ]);
    assert!(project.log("start").is_empty());
}

#[test]
fn names_are_unique() {
    let project = Project::with_suite(&[], &ECHO.repeat(2));
    project.write("suites/other.toml", Project::server("faulty", &[]));
    project
        .run(&[])
        .exits(2)
        .says("`echoes` is already taken")
        .says("`faulty` is already declared");
}

#[test]
fn input_over_a_limit_is_rejected() {
    let nested = format!(
        "{ECHO}args.deep = {}1{}",
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    Project::with_suite(&[], &nested)
        .run(&[])
        .exits(2)
        .says("limit of 128 levels");

    let project = Project::with_suite(&[], "");
    let suite = std::fs::File::create(project.root.join("suites/suite.toml")).unwrap();
    suite.set_len((64 << 20) + 1).unwrap();
    project.run(&[]).exits(2).says("limit of 64 MiB");
}

#[test]
fn a_file_that_is_not_utf8_is_reported() {
    let project = Project::with_suite(&[], "");
    project.write("suites/suite.toml", b"# caf\xe9\n");
    project
        .run(&[])
        .exits(2)
        .says("suites/suite.toml is not UTF-8");
}

#[test]
fn the_root_is_found_from_a_subdirectory() {
    let project = Project::with_suite(&[], ECHO);
    let output = project
        .command(&["mcp-test"])
        .current_dir(project.root.join("suites"))
        .output();
    project.finish(output.unwrap()).exits(0).statuses("PASS");
}

#[test]
fn an_invalid_url_names_its_cause() {
    for (url, cause) in [
        ("http://127.0.0.1:99999/mcp", "invalid port number"),
        ("http://[::1/mcp", "invalid IPv6 address"),
        ("127.0.0.1/mcp", "expected `http://` or `https://`"),
        ("ftp://127.0.0.1/mcp", "expected `http://` or `https://`"),
    ] {
        Project::empty()
            .run(&["check", "--url", url])
            .exits(2)
            .says(cause);
    }
}

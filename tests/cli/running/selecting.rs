//! These tests cover case selection and the `list` command.

use std::collections::BTreeSet;

use crate::support::{ECHO, Project, case, cases};

fn project() -> Project {
    let project = Project::empty();
    project.write(
        "suites/_defaults.toml",
        Project::server("x", &[]) + &Project::server("y", &[]),
    );
    project.write(
        "suites/one.toml",
        cases(&[
            "server = 'x'; list = 'tools'; tags = ['smoke']",
            "server = 'y'; list = 'tools'",
        ]),
    );
    project.write(
        "suites/deep/two.toml",
        case("3", "server = 'x'; list = 'tools'"),
    );
    project
        .write("profiles/a.toml", "")
        .write("profiles/b.toml", "");
    project
}

#[test]
fn each_filter_narrows_the_matrix() {
    let project = project();
    for (args, ids) in [
        (&["-P", "a"][..], "a::deep/two::3 a::one::1 a::one::2"),
        (
            &["-P", "b,a", "suites/deep"],
            "a::deep/two::3 b::deep/two::3",
        ),
        (&["-P", "[b]", "-s", "y"], "b::one::2"),
        (&["-g", "^b.*[12]$"], "b::one::1 b::one::2"),
        (&["--exact", "b::one::1"], "b::one::1"),
        (&["--tag", "smoke"], "a::one::1 b::one::1"),
        (
            &["-Pa", "--exclude-tag", "smoke", "suites/one.toml"],
            "a::one::2",
        ),
    ] {
        let listed = project.run(&[&["list"], args].concat());
        assert_eq!(listed.exits(0).stdout.trim().replace('\n', " "), ids);
        assert_eq!(
            project.run(args).exits(0).column("results", "id").join(" "),
            ids
        );
    }
}

#[test]
fn only_the_servers_of_selected_cases_start() {
    let project = project();
    project
        .run(&["list"])
        .exits(0)
        .says("a: 3 cases, 2 on x, 1 on y");
    assert!(project.log("start").is_empty());
    project
        .run_with(&[("MCP_TEST_PROFILE", "b")], &["-s", "y"])
        .results(&["PASS b::one::2"]);
    assert_eq!(project.log("start").len(), 1);
}

#[test]
fn an_empty_selection_exits_with_4_and_leaves_no_junit() {
    let project = project();
    project.run(&[]).exits(0);
    project
        .run(&["--grep", "nothing"])
        .exits(4)
        .says("no case was selected");
    assert!(!project.has("target/mcp-test/junit.xml"));
    Project::empty()
        .run(&[])
        .exits(4)
        .says("there are no suites");
}

#[test]
fn an_unknown_profile_server_path_or_id_is_an_error() {
    let project = project();
    project
        .run(&["-P", "c"])
        .exits(2)
        .says("unknown profile `c`");
    project
        .run(&["-s", "z"])
        .exits(2)
        .says("unknown server `z`");
    project
        .run(&["suites/none.toml"])
        .exits(2)
        .says("could not find the file or directory");
    project
        .run(&["--exact", "a::one::1", "--exact", "a::one::9"])
        .exits(2)
        .says("no case has the id");
}

#[test]
fn partitions_are_disjoint_and_complete() {
    let project = Project::with_suite(&[], ECHO);
    project
        .write("profiles/a.toml", "")
        .write("profiles/b.toml", "");
    for number in 0..20 {
        project.write(format!("suites/s{number}.toml"), ECHO);
    }
    let ids = |args: &[&str]| {
        Vec::from_iter(project.run(args).exits(0).stdout.lines().map(str::to_owned))
    };
    let parts = ["1/3", "2/3", "3/3"].map(|part| ids(&["list", "--partition", part]));
    assert!(parts.iter().all(|part| !part.is_empty()));
    assert_eq!(parts.concat().len(), 42);
    assert_eq!(
        BTreeSet::from_iter(parts.concat()),
        BTreeSet::from_iter(ids(&["list"]))
    );

    assert_eq!(
        project
            .run(&["--partition", "2/3"])
            .exits(0)
            .column("results", "id"),
        parts[1]
    );
    project
        .run(&["--partition", "1/100000"])
        .exits(0)
        .statuses("");
    project
        .run(&["--partition", "4/3"])
        .exits(2)
        .says("M from 1 to N");
}

#[test]
fn an_empty_partition_says_so() {
    let project = Project::with_suite(&[], ECHO);
    let runs = ["1/2", "2/2"].map(|part| project.run(&["--partition", part]));
    let note = "this partition has no selected suite";
    let [empty, full] = if runs[0].stderr.contains(note) {
        [&runs[0], &runs[1]]
    } else {
        [&runs[1], &runs[0]]
    };
    empty.exits(0).says(note);
    full.exits(0).statuses("PASS").never_says(note);
}

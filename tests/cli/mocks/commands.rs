//! These tests check that mocks run under the commands that need no cases.

use super::{project, with_flags};

const ME: &str = r#"[[mock.route]]; request.path = "/me"; response.json.name = "Ada""#;

#[test]
fn call_gets_the_response_of_a_route() {
    let run = project(ME, "").run(&["call", "fetch", r#"{"path": "/me"}"#]);
    assert!(run.exits(0).stdout.contains("Ada"), "{run}");
}

#[test]
fn an_unmatched_request_is_a_warning_under_every_command() {
    let commands: [&[&str]; 5] = [
        &["call", "pid"],
        &["check"],
        &["surface", "--update"],
        &["fuzz", "--tool", "echo", "--runs", "1"],
        &["init"],
    ];
    for args in commands {
        for (path, is_unmatched) in [("/me", false), ("/you", true)] {
            let project = with_flags(
                &["--fetch-at-start", path, "--hide", "crash,panic,hang,fetch"],
                ME,
                "",
            );
            std::fs::remove_file(project.root.join("suites/suite.toml")).unwrap();
            let run = project.run(args);
            let has_warned = run.exits(0).stderr.contains("unmatched-request");
            assert_eq!(has_warned, is_unmatched, "{args:?}\n{run}");
        }
    }
}

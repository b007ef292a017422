//! These tests check that the commands without cases authorize too.

use super::{Protected, REDIRECT};

/// A call of each command, which passes on the faulty server.
const COMMANDS: [&[&str]; 5] = [
    &["call", "pid"],
    &["check"],
    &["fuzz", "--tool", "add", "--runs", "3"],
    &["surface", "--update"],
    &["init"],
];
/// `init` calls every read-only tool, and these would not answer.
const FLAGS: [&str; 2] = ["--hide", "crash,panic,hang,meet,sleep,elicit,sample,roots"];

#[test]
fn every_command_fetches_one_token() {
    for command in COMMANDS {
        let remote = Protected::with_flags(&FLAGS, REDIRECT, "");
        remote.project.run(command).exits(0);
        assert_eq!(remote.grants(), ["authorization_code"], "{command:?}");
    }
}

#[test]
fn every_command_fails_if_the_flow_does() {
    for command in COMMANDS {
        let remote = Protected::new(&["deny"], REDIRECT, "");
        let run = remote.project.run(command);
        run.exits(1).says("OAuth authorization failed");
    }
}

#[test]
fn every_command_says_that_a_login_is_missing() {
    let remote = Protected::new(&[], "", "");
    for command in COMMANDS {
        let run = remote.project.run(command);
        run.says("there is no login for `remote`");
    }
    remote.project.run(&["check", "--deny-skips"]).exits(1);
    assert!(remote.project.log("http").is_empty());
}

#[test]
fn the_suite_that_init_writes_for_a_url_uses_its_login() {
    let remote = Protected::with_flags(&FLAGS, "", "");
    let (project, url) = (&remote.project, &remote.server.url);
    std::fs::remove_dir_all(project.root.join("suites")).unwrap();
    super::login::log_in(project, &["--url", url]).exits(0);
    project.run(&["init", "--url", url]).exits(0);
    project
        .run(&["--tag", "smoke"])
        .exits(0)
        .never_says("no login");
}

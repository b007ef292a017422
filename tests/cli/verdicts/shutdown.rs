//! This test checks how long a server may take to exit.

use crate::support::{ECHO, Project};

#[test]
fn a_server_that_is_slow_to_exit_has_until_its_shutdown_timeout() {
    let project = Project::with_suite(&["--delay", "exit=2500"], ECHO);
    project.run(&["--deny-warnings"]).exits(0).finds(&[]);
    assert_eq!(project.log("exit").len(), 1);
    project
        .configure_server("shutdown-timeout = '300ms'")
        .run(&[])
        .exits(0)
        .finds(&["no-exit"])
        .says("still running 300ms after");
}

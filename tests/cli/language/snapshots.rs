//! These tests cover snapshots, from the first `--update` to their removal.

use std::fs;

use crate::support::{Project, case};

fn stored_snapshots(project: &Project) -> Vec<String> {
    let files = fs::read_dir(project.root.join("suites/__snapshots__"))
        .into_iter()
        .flatten();
    files
        .map(|file| project.read(file.unwrap().path()))
        .collect()
}

#[test]
fn only_update_writes_and_a_change_shows_as_a_diff() {
    let body = "tool = 'json'; args = { id = '${env.ID}', size = '${env.SIZE}' }; expect.snapshot.redact = ['$.id']";
    let project = Project::with_suite(&[], &case("kept", body));
    let run = |id, size, args: &[&str]| project.run_with(&[("ID", id), ("SIZE", size)], args);
    run("a", "small", &[]).exits(1).says("--update");
    assert!(stored_snapshots(&project).is_empty());

    run("a", "small", &["--update"]).exits(0);
    run("b", "small", &[]).exits(0);
    run("b", "large", &[])
        .exits(1)
        .says(r#"-  "size": "small""#)
        .says(r#"+  "size": "large""#);
    run("b", "large", &["--color", "always"]).says("\u{1b}[31m-");
    assert!(stored_snapshots(&project)[0].contains("small"));
}

#[test]
fn unused_snapshots_are_reported_after_a_full_run_and_removed_by_update() {
    let snap = |name| case(name, "list = 'prompts'; expect.snapshot = true");
    let project = Project::with_suite(&[], &(snap("stays") + &snap("goes")));
    project.run(&["--update"]).exits(0);
    project.write("suites/suite.toml", snap("stays"));
    project
        .run(&["--update", "--grep", "stays"])
        .exits(0)
        .never_says("no case uses");
    project.run(&[]).exits(0).says("no case uses the snapshot");
    assert_eq!(stored_snapshots(&project).len(), 2);
    project.run(&["--update"]).exits(0).says("Removed");
    assert_eq!(stored_snapshots(&project).len(), 1);
}

#[test]
fn parallel_cells_keep_their_own_files() {
    let body = "each = [{ n = 1 }, { n = 2 }, { n = 3 }]; tool = 'echo'; args.text = '${profile} ${n} ${tmp}'; expect.snapshot = true";
    let project = Project::with_suite(&[], &case("rows", body));
    for profile in 0..8 {
        project.write(format!("profiles/p{profile}.toml"), "");
    }
    project.run(&["--update"]).exits(0);
    assert_eq!(stored_snapshots(&project).len(), 24);
    project.run(&["--update", "-P", "p0"]).exits(0);
    project.run(&["--deny-warnings"]).exits(0);
}

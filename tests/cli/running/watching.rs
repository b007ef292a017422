//! These tests cover `--watch`.

use std::{
    io::{BufRead, BufReader},
    process::Child,
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use nix::sys::signal::Signal;

use crate::support::{ECHO, FAULTY, Project, signal};

struct Watch {
    child: Child,
    lines: Receiver<String>,
}

impl Watch {
    fn start(project: &Project) -> Self {
        let mut child = project.start(&["--watch"]);
        let (stderr, (sender, lines)) = (child.stderr.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            BufReader::new(stderr)
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        Self { child, lines }
    }

    /// Asserts the results of the next run, each in the form `PASS id`, and returns its output.
    #[track_caller]
    fn assert_next_run(&self, expected: &[&str]) -> String {
        let lines =
            std::iter::repeat_with(|| self.lines.recv_timeout(Duration::from_secs(120)).unwrap());
        let output = Vec::from_iter(lines.take_while(|line| !line.contains("Watching"))).join("\n");
        let result = |line: &str| {
            let (word, rest) = line
                .trim()
                .split_once(" [")
                .filter(|(word, _)| ["PASS", "FAIL", "ERROR"].contains(word))?;
            Some(format!(
                "{word} {}",
                rest.split_once("] ")?.1.trim_end_matches("::echoes")
            ))
        };
        let mut results = Vec::from_iter(output.lines().filter_map(result));
        results.sort();
        assert_eq!(results, expected, "{output}");
        output
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_change_reruns_what_it_affects() {
    let project = Project::with_suite(&[], ECHO);
    project
        .write("suites/other.toml", ECHO)
        .write(".gitignore", "ignored.py");
    project
        .write("profiles/_base.toml", "")
        .write("profiles/a.toml", "inherits = '_base'")
        .write("profiles/b.toml", "");
    let all = [
        "PASS a::other",
        "PASS a::suite",
        "PASS b::other",
        "PASS b::suite",
    ];
    let mut watch = Watch::start(&project);
    watch.assert_next_run(&all);

    project
        .write("ignored.py", "")
        .write("suites/.other.toml.swp", "")
        .write("suites/other.toml", format!("{ECHO}# edited"));
    assert!(
        watch
            .assert_next_run(&["PASS a::other", "PASS b::other"])
            .contains("Changed suites/other.toml\n")
    );
    project.write("profiles/_base.toml", "description = 'edited'");
    watch.assert_next_run(&["PASS a::other", "PASS a::suite"]);
    project.write(".env", "A=1");
    watch.assert_next_run(&all);

    project.write("suites/new/one.toml", "[[case");
    assert!(watch.assert_next_run(&[]).contains("suites/new/one.toml"));
    project.write(
        "profiles/b.toml",
        "description = 'edited while a file is broken'",
    );
    watch.assert_next_run(&[]);
    project.write("suites/new/one.toml", ECHO);
    watch.assert_next_run(&[
        "PASS a::new/one",
        "PASS b::new/one",
        "PASS b::other",
        "PASS b::suite",
    ]);

    signal(&watch.child, Signal::SIGINT);
    assert_eq!(watch.child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_changed_library_rebuilds_the_servers_that_use_it() {
    let project = Project::empty();
    let manifest =
        |name: &str, rest: &str| format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}");
    let main = |args: &str| {
        format!(
            "fn main() {{ std::process::Command::new({:?}).args({args}).status().unwrap(); }}",
            *FAULTY
        )
    };
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = ['one', 'two', 'shared']\nresolver = '3'",
    );
    project
        .write("shared/Cargo.toml", manifest("shared", ""))
        .write("shared/src/lib.rs", "pub const ARGS: [&str; 0] = [];");
    project
        .write(
            "one/Cargo.toml",
            manifest("one", "[dependencies]\nshared.path = '../shared'"),
        )
        .write("one/src/main.rs", main("shared::ARGS"));
    project
        .write("two/Cargo.toml", manifest("two", ""))
        .write("two/src/main.rs", main("[\"\"; 0]"));
    for name in ["one", "two"] {
        project.write(
            format!("suites/{name}.toml"),
            format!("[[server]]\nname = '{name}'\npackage = '{name}'\n{ECHO}"),
        );
    }
    let watch = Watch::start(&project);
    watch.assert_next_run(&["PASS default::one", "PASS default::two"]);
    project.write(
        "shared/src/lib.rs",
        "pub const ARGS: [&str; 2] = [\"--fault\", \"crash\"];",
    );
    watch.assert_next_run(&["ERROR default::one"]);
}

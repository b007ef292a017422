//! These tests cover files with byte-order marks, CRLF line endings and non-ASCII text.

use crate::support::Project;

const SUITE: &str = r#"[[case]]
name = "dit « allô »"
tool = "echo"
args.text = """
première
deuxième"""
expect.text = "première\ndeuxième"
expect.snapshot = true

[[case]]
name = "échoue"
tool = "echo"
args.text = "é"
expect.text = "e"
"#;

fn with_bom_and_crlf(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn a_project_saved_on_windows_gives_the_same_result() {
    let project = Project::empty();
    let root = "mes tests à moi";
    let files = [
        (
            format!("{root}/suites/_defaults.toml"),
            Project::server("faulty", &[]),
        ),
        (
            format!("{root}/suites/été chaud/première suite.toml"),
            SUITE.to_owned(),
        ),
        (
            format!("{root}/profiles/rôle.toml"),
            "description = 'un rôle'\n".to_owned(),
        ),
    ];
    let outcome = |flags: &[&str]| {
        let run = project.run(&[&["--root", root, "--target-dir", "target"], flags].concat());
        run.exits(1).results(&[
            "PASS rôle::été chaud/première suite::dit « allô »",
            "FAIL rôle::été chaud/première suite::échoue",
        ]);
        run.column("results", "explanation").concat()
    };
    for (path, text) in &files {
        project.write(path, text);
    }
    let clean = outcome(&["--update"]);

    for file in walkdir::WalkDir::new(project.root.join(root))
        .into_iter()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        project.write(file.path(), with_bom_and_crlf(&project.read(file.path())));
    }
    assert_eq!(outcome(&[]), clean);
}

#[test]
fn a_non_breaking_space_is_reported() {
    Project::with_suite(&[], "[[case]]\nname =\u{a0}'a'")
        .run(&[])
        .exits(2)
        .says("U+00A0");
}

//! These tests check that the output of `schema` agrees with the loader.

use jsonschema::Validator;
use serde_json::Value;

use crate::support::{ECHO, Project, REPOSITORY, case};

fn validator(kind: &str) -> Validator {
    let schema: Value =
        serde_json::from_str(&Project::empty().run(&["schema", kind]).exits(0).stdout).unwrap();
    jsonschema::validator_for(&schema).unwrap()
}

fn schema_errors(validator: &Validator, text: &str) -> Vec<String> {
    let document: Value = toml::from_str(text).unwrap();
    validator
        .iter_errors(&document)
        .map(|error| error.to_string())
        .collect()
}

#[test]
fn every_suite_and_profile_in_the_repository_matches_the_schema() {
    let dirs = ["suites", "profiles", "tests/interop"]
        .map(|dir| walkdir::WalkDir::new(format!("{REPOSITORY}/{dir}")));
    let paths = dirs
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path().display().to_string());
    let files = paths.filter(|path| path.ends_with(".toml")).map(|path| {
        let text = std::fs::read_to_string(&path).unwrap();
        (path[REPOSITORY.len()..].to_owned(), text)
    });
    let files = Vec::from_iter(
        files.chain(
            super::examples::pages()
                .into_iter()
                .flat_map(|(_, files)| files),
        ),
    );
    for kind in ["suite", "profile"] {
        let validator = validator(kind);
        let of_kind = Vec::from_iter(
            files
                .iter()
                .filter(|(path, _)| path.contains(&format!("{kind}s/"))),
        );
        assert!(of_kind.len() > 5);
        for (path, text) in of_kind {
            assert_eq!(schema_errors(&validator, text), [""; 0], "{path}");
        }
    }
}

#[test]
fn the_schema_and_the_loader_accept_every_kind_of_step() {
    let suite = include_str!("every_step.toml");
    assert_eq!(schema_errors(&validator("suite"), suite), [""; 0]);
    let project = Project::empty();
    project.write("suites/suite.toml", suite);
    project.run(&["list"]).exits(0);
}

#[test]
fn the_schema_and_the_loader_reject_the_same_mistakes() {
    let cases = [
        "",
        "tool = 1",
        "tool = 't'; list = 'tools'",
        "list = 'tool'",
        "tool = 't'; timeout = 5",
        "tool = 't'; timeout = '5'",
        "tool = 't'; retries = -1",
        "tool = 't'; xfail = true",
        "tool = 't'; verdict = 'strict'",
        "tool = 't'; locks = []",
        "tool = 't'; expect = {}",
        "tool = 't'; expect.txt = ''",
        "tool = 't'; expect.text.has = 'x'",
        "tool = 't'; expect.json.gt = 'x'",
        "tool = 't'; capture.x = 'id'",
        "tool = 't'; answer.roots = []",
        "tool = 't'; profile.p.timeout = '1s'",
        "handshake = false",
        "stop = 'SIGHUP'",
        "send = {}",
        "tool = 't'; with.name = 'x'",
        "tool = 't'; repeat = 0",
        "tool = 't'; follow.arg = 'x'",
        "tool = 't'; expect.error = 'allow'",
        "step = [{ tool = 't', skip = true }]",
        "tool = 't'; step = [{ tool = 't' }]",
    ];
    let suites = cases.map(|body| case("c", body)).into_iter().chain([
        "[case]".into(),
        "[[before_all]]".into(),
        "[[server]]\ncommand = 'x'".into(),
    ]);
    let overlays = [
        "protocol = '2020'",
        "allow = ['nothing']",
        "extra-args = 'x'",
        "env.A = []",
    ];
    let profiles = overlays
        .map(|key| format!("[[server]]\nname = 'faulty'\n{key}"))
        .into_iter()
        .chain(["tag = []".into()]);
    for (kind, mistakes) in [
        ("suite", Vec::from_iter(suites)),
        ("profile", Vec::from_iter(profiles)),
    ] {
        let validator = validator(kind);
        for text in mistakes {
            assert!(
                !schema_errors(&validator, &text).is_empty(),
                "the schema accepts\n{text}"
            );
            let project = Project::with_suite(&[], ECHO);
            project
                .write("profiles/p.toml", "")
                .write(format!("{kind}s/x.toml"), &text);
            assert_eq!(
                project.run(&["list"]).code,
                Some(2),
                "the loader accepts\n{text}"
            );
        }
    }
}

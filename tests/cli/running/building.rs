//! These tests cover servers that cargo builds.

use crate::support::{FAULTY, Project, case};

/// Creates a workspace whose crates run the faulty server, with a label that shows their features.
pub fn workspace(crates: &[&str]) -> Project {
    let project = Project::empty();
    let mut manifest = format!("[workspace]\nmembers = {crates:?}\nresolver = '3'\n");
    for name in crates {
        manifest += &format!(
            "[[workspace.metadata.mcp-test.server]]\nname = '{name}'\npackage = '{name}'\n"
        );
        project.write(
            format!("{name}/Cargo.toml"),
            format!("[package]\nname = '{name}'\nedition = '2024'\n[features]\nfancy = []\n"),
        );
        project.write(
            format!("{name}/src/main.rs"),
            format!(
                r#"fn main() {{
                    let label = if cfg!(feature = "fancy") {{ "fancy" }} else {{ "plain" }};
                    std::process::Command::new({:?}).args(["--label", label]).status().unwrap();
                }}"#,
                *FAULTY
            ),
        );
    }
    project.write("Cargo.toml", manifest);
    project
}

#[test]
fn each_feature_set_gets_its_own_binary() {
    let project = workspace(&["one"]);
    project.write("profiles/plain.toml", "");
    project.write(
        "profiles/fancy.toml",
        "[[server]]\nname = 'one'\nfeatures = ['fancy']\n",
    );
    project.write(
        "suites/suite.toml",
        case(
            "label",
            "tool = 'info'; expect.json.'$.label' = '${profile}'",
        ),
    );
    project
        .run(&[])
        .exits(0)
        .statuses("PASS PASS")
        .says("Compiling one");
    project
        .run(&["-q"])
        .exits(0)
        .statuses("PASS PASS")
        .never_says("Finished");
}

#[test]
fn a_build_failure_affects_only_that_crates_cases() {
    let project = workspace(&["broken", "sound"]);
    project.write("broken/src/main.rs", "fn main() { let _: u8 = \"text\"; }");
    project.write(
        "suites/suite.toml",
        case("lists", "server = '*'; list = 'tools'"),
    );
    let run = project.run(&[]);
    run.exits(3)
        .says("error[E0308]: mismatched types")
        .results(&[
            "ERROR default::suite::lists @broken",
            "PASS default::suite::lists @sound",
        ]);
    assert!(run.junit_text().contains("mismatched types"));

    project
        .run(&["--package", "sound"])
        .exits(0)
        .never_says("Compiling broken");
    project.run(&["list"]).exits(0).never_says("Compiling");
}

#[test]
fn a_server_gets_the_same_environment_as_under_cargo_run() {
    let project = workspace(&["one"]);
    project.write(
        "suites/suite.toml",
        case(
            "name",
            "tool = 'env'; args.name = 'CARGO_PKG_NAME'; expect.text = 'one'",
        ),
    );
    project
        .run(&["--release", "--offline"])
        .exits(0)
        .says("`release` profile");
}

#[test]
fn a_run_step_builds_the_binary_that_it_names() {
    let project = workspace(&["one"]);
    project.write(
        "one/src/main.rs",
        r#"fn main() { println!("{{\"n\": 1}}") }"#,
    );
    project.write(
        "suites/suite.toml",
        case("prints", "run = 'one'; expect.json.'$.n' = 1"),
    );
    project.run(&[]).exits(0).statuses("PASS");
}

#[test]
fn an_unknown_package_or_feature_is_a_config_error() {
    let project = workspace(&["one"]);
    project.write(
        "profiles/a.toml",
        "[[server]]\nname = 'one'\nfeatures = ['fnacy']\n",
    );
    project.write(
        "profiles/b.toml",
        "[[server]]\nname = 'one'\npackage = 'onee'\n",
    );
    project.run(&[]).exits(2).says_all(&[
        "no feature `fnacy`",
        "profiles/a.toml:3",
        "did you mean `one`?",
    ]);
}

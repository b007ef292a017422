//! These tests compare the handling of cargo's configuration, `--target` and `--config` with
//! `cargo run`.

use std::{collections::BTreeSet, fs, process::Command, sync::LazyLock};

use super::building::workspace;
use crate::support::{Project, case, cases};

static HOST: LazyLock<String> = LazyLock::new(|| {
    let output = Command::new("rustc").arg("--print=host-tuple").output();
    String::from_utf8(output.unwrap().stdout)
        .unwrap()
        .trim()
        .to_owned()
});

/// This program writes its arguments and its whole environment to the file `seen`.
const PROBE: &str = r#"fn main() {
    let mut lines: Vec<String> = std::env::vars().map(|(k, v)| format!("{k}={v}")).collect();
    lines.push(format!("args={}", std::env::args().skip(1).collect::<Vec<_>>().join(",")));
    std::fs::write("seen", lines.join("\n")).unwrap();
}"#;

fn probe() -> Project {
    let project = workspace(&["one"]);
    project.write("one/src/main.rs", PROBE).write(
        "suites/suite.toml",
        case("probes", "run = ['one', 'first', 'second']"),
    );
    project
}

/// Writes a configuration file, with the host's triple in place of `HOST`.
fn configure(project: &Project, path: &str, text: &str) {
    project.write(path, text.replace("HOST", &HOST));
}

/// Asserts that the probe sees the same as under `cargo run`, and that this includes `expected`.
#[track_caller]
fn assert_matches_cargo_run(
    project: &Project,
    env: &[(&str, &str)],
    flags: &[&str],
    expected: &[&str],
) {
    let take_seen = || {
        let seen = project.read("seen");
        fs::remove_file(project.root.join("seen")).unwrap();
        // Cargo's TLS library sets these in cargo's own process, for any subcommand.
        let lines = seen.lines().filter(|line| !line.starts_with("SSL_CERT_"));
        BTreeSet::from_iter(lines.map(str::to_owned))
    };
    let mut cargo = project.program(env!("CARGO"));
    cargo.envs(env.iter().copied()).arg("run").args(flags);
    let output = cargo.args(["--", "first", "second"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let under_cargo = take_seen();

    project.run_with(env, flags).exits(0).statuses("PASS");
    let ours = take_seen();
    let differing = Vec::from_iter(ours.symmetric_difference(&under_cargo));
    assert!(differing.is_empty(), "{env:?} {flags:?}: {differing:#?}");
    for line in expected.iter().chain(&["args=first,second"]) {
        let line = line.replace("ROOT", project.root.to_str().unwrap());
        assert!(under_cargo.contains(&line), "{line} in {under_cargo:#?}");
    }
}

#[test]
fn the_runner_with_the_highest_precedence_is_used() {
    let project = probe();
    let by_cfg = "target.'cfg(all(unix, not(windows)))'.runner = 'env BY=cfg'
        target.'cfg(windows)'.runner = 'false'
        target.wasm32-wasip1.runner = 'false'";
    configure(&project, ".cargo/config.toml", by_cfg);
    assert_matches_cargo_run(&project, &[], &[], &["BY=cfg"]);

    let above = "target.HOST.runner = ['env', 'BY=above', 'ABOVE=1']";
    configure(&project, "../.cargo/config.toml", above);
    assert_matches_cargo_run(&project, &[], &[], &["BY=above"]);

    let nearer = "target.HOST.runner = ['env', 'BY=the nearer file']";
    configure(&project, ".cargo/config.toml", nearer);
    assert_matches_cargo_run(&project, &[], &[], &["BY=the nearer file"]);

    let name = format!("CARGO_TARGET_{}_RUNNER", HOST.to_uppercase()).replace('-', "_");
    let env = [(&*name, "env BY=variable")];
    assert_matches_cargo_run(&project, &env, &[], &["BY=variable"]);

    let flag = |by| format!("--config=target.{}.runner = ['env', 'BY={by}']", *HOST);
    assert_matches_cargo_run(&project, &env, &[&flag("a"), &flag("b")], &["BY=b"]);
}

#[test]
fn a_cfg_table_sees_the_rustflags() {
    let project = probe();
    let runner = "target.'cfg(wrapped)'.runner = 'env BY=cfg'";
    for flags in [
        "build.rustflags = '--cfg wrapped'",
        "target.HOST.rustflags = ['--cfg', 'wrapped']",
        "target.'cfg(unix)'.rustflags = ['--cfg', 'wrapped']",
    ] {
        let config = format!("{runner}\n{flags}");
        configure(&project, ".cargo/config.toml", &config);
        assert_matches_cargo_run(&project, &[], &[], &["BY=cfg"]);
    }
    assert_matches_cargo_run(&project, &[("RUSTFLAGS", "")], &[], &[]);
    configure(&project, ".cargo/config.toml", runner);
    for variable in [
        ("RUSTFLAGS", "--cfg wrapped"),
        ("CARGO_ENCODED_RUSTFLAGS", "--cfg\x1fwrapped"),
        ("CARGO_BUILD_RUSTFLAGS", "--cfg wrapped"),
    ] {
        assert_matches_cargo_run(&project, &[variable], &[], &["BY=cfg"]);
    }
}

#[test]
fn included_files_apply_in_order_with_their_own_relative_paths() {
    let project = probe();
    for (path, text) in [
        (
            ".cargo/config.toml",
            "include = ['a.toml', { path = 'missing.toml', optional = true }, { path = '../ci/cargo/b.toml' }]
            env.OWN = 'config'",
        ),
        (
            ".cargo/a.toml",
            "include = ['../nested.toml']
            env = { OWN = 'a', LATER = 'a', A = 'a', KEPT = 'a', FORCED = { value = 'a', force = true } }",
        ),
        (
            "nested.toml",
            "env = { A = 'nested', NESTED = { value = 'data', relative = true } }",
        ),
        (
            "ci/cargo/b.toml",
            "env = { LATER = 'b', DATA = { value = 'data', relative = true } }
            target.HOST.runner = 'bin/env BY=relative'",
        ),
    ] {
        configure(&project, path, text);
    }
    fs::create_dir(project.root.join("ci/bin")).unwrap();
    std::os::unix::fs::symlink("/usr/bin/env", project.root.join("ci/bin/env")).unwrap();
    assert_matches_cargo_run(
        &project,
        &[("KEPT", "outside"), ("FORCED", "outside")],
        &[],
        &[
            "OWN=config",
            "LATER=b",
            "A=a",
            "KEPT=outside",
            "FORCED=a",
            "BY=relative",
        ],
    );
}

#[test]
fn config_arguments_override_the_files() {
    let project = probe();
    for (path, text) in [
        (
            ".cargo/config.toml",
            "env = { A = 'file', B = 'file', MERGED = { value = 'file', relative = true } }",
        ),
        (
            "ci/cargo/extra.toml",
            "env = { B = 'extra', DATA = { value = 'data', relative = true } }",
        ),
        ("included.toml", "env.C = 'included'"),
        ("../home/config.toml", "env = { A = 'home', D = 'home' }"),
    ] {
        configure(&project, path, text);
    }
    assert_matches_cargo_run(
        &project,
        &[("CARGO_HOME", "../home")],
        &[
            "--config=env.A = 'inline'",
            "--config=env.B = 'inline'",
            "--config=ci/cargo/extra.toml",
            "--config=include = ['included.toml']",
            "--config=env.MERGED.value = 'inline'",
        ],
        &[
            "A=inline",
            "B=extra",
            "C=included",
            "D=home",
            "DATA=ROOT/ci/data",
            "MERGED=ROOT/inline",
        ],
    );
}

#[test]
fn a_target_comes_from_the_flag_the_variable_or_the_file() {
    let project = probe();
    let config = "build.target = 'no-such-target'\ntarget.HOST.runner = 'env BY=triple'";
    configure(&project, ".cargo/config.toml", config);
    project.run(&[]).exits(3).says("no-such-target");
    for name in [&HOST, "host-tuple"] {
        assert_matches_cargo_run(&project, &[], &["--target", name], &["BY=triple"]);
    }
    let env = [("CARGO_BUILD_TARGET", &**HOST)];
    assert_matches_cargo_run(&project, &env, &[], &["BY=triple"]);
    for target in ["'HOST'", "['HOST']"] {
        let config = config.replace("'no-such-target'", target);
        configure(&project, ".cargo/config.toml", &config);
        assert_matches_cargo_run(&project, &[], &[], &["BY=triple"]);
    }
    assert!(project.has(format!("target/{}/debug/one", *HOST)));
    assert!(!project.has("target/debug/one"));
}

#[test]
fn several_targets_are_rejected_like_cargo_run() {
    let project = probe();
    let config = "build.target = ['HOST', 'wasm32-wasip1']";
    configure(&project, ".cargo/config.toml", config);
    project.run(&[]).exits(3).says("choose one with `--target`");
    assert_matches_cargo_run(&project, &[], &["--target", &HOST], &[]);
}

#[test]
fn the_library_path_matches_cargo_run() {
    let project = probe();
    assert_matches_cargo_run(&project, &[], &["--config=build.build-dir = 'work'"], &[]);
    project.write(
        "one/build.rs",
        r#"fn main() {
            let out = std::env::var("OUT_DIR").unwrap();
            for folder in [format!("native={out}/z"), format!("native={out}/a"), "/usr/lib".into()] {
                println!("cargo::rustc-link-search={folder}");
            }
        }"#,
    );
    assert_matches_cargo_run(&project, &[("LD_LIBRARY_PATH", "/opt/a")], &[], &[]);
}

#[test]
fn the_target_runner_applies_to_the_server_and_the_rerun_command() {
    let project = workspace(&["one"]);
    project.write("ci/extra.toml", "env.FROM = 'file'").write(
        "suites/suite.toml",
        cases(&[
            "tool = 'env'; args.name = 'FROM'; expect.text = 'file'",
            "tool = 'env'; args.name = 'BY'; expect.text = 'something else'",
        ]),
    );
    let runner = format!("--config=target.{}.runner = 'env BY=runner'", *HOST);
    let run = project.run(&["--target", &HOST, &runner, "--config", "ci/extra.toml"]);
    run.exits(1).statuses("PASS FAIL").says(r#""runner""#);

    let rerun = run.column("results", "rerun")[0];
    assert!(rerun.contains(&format!("--target {}", *HOST)), "{rerun}");
    assert!(rerun.contains("ci/extra.toml"), "{rerun}");
    let again = project.run_in_shell(rerun);
    again.exits(1).statuses("FAIL").says(r#""runner""#);
}

#[test]
fn a_secret_in_a_config_argument_is_masked() {
    let project = workspace(&["one"]);
    project.write(
        "suites/suite.toml",
        case(
            "1",
            "tool = 'env'; args.name = 'API_TOKEN'; expect.text = ''",
        ),
    );
    let run = project.run(&["--config", "env.API_TOKEN='made-up-value'"]);
    run.exits(1).says("[masked]").never_says("made-up-value");
    assert!(!run.junit.contains("made-up-value"));
}

#[test]
fn a_missing_runner_is_reported_and_gets_no_fallback() {
    let project = probe();
    let manifest = "[workspace.metadata.mcp-test]\nrun-fallback = ['true']\n";
    project.write("Cargo.toml", project.read("Cargo.toml") + manifest);
    let config = "target.HOST.runner = 'no-such-runner'";
    configure(&project, ".cargo/config.toml", config);
    project
        .run(&[])
        .exits(1)
        .says("`no-such-runner`: no such program on PATH");
}

#[test]
fn an_invalid_config_argument_is_rejected() {
    probe()
        .run(&["--config", "missing.toml"])
        .exits(2)
        .says("--config argument `missing.toml`");
}

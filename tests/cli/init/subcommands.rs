//! These tests run `init` on a workspace binary that starts its server through a subcommand.

use serde_json::{Value, json};

use crate::support::{FAULTY, Project};

/// Creates the package `kit`, whose binaries run the faulty server if their argument is `mcp`.
fn workspace(binaries: &[&str]) -> Project {
    let project = Project::empty();
    let options = "      --flag  Does something\n".repeat(50);
    let help = format!(
        "A kit\n\nUsage: kit <COMMAND>\n\nCommands:\n  index  Index files\n  mcp    Serve\n\nOptions:\n{options}"
    );
    let main = format!(
        r#"fn main() {{
            if std::env::args().nth(1).as_deref() != Some("mcp") {{
                eprint!({help:?});
                std::process::exit(2);
            }}
            let args = ["--label", "kit", "--tools", "tools.json"];
            std::process::Command::new({:?}).args(args).status().unwrap();
        }}"#,
        *FAULTY
    );
    for binary in binaries {
        project.write(format!("src/bin/{binary}.rs"), &main);
    }
    // This stub is not a workspace member, so that it counts as a server library.
    project
        .write("rmcp/Cargo.toml", "[package]\nname = 'rmcp'\nedition = '2024'")
        .write("rmcp/src/lib.rs", "")
        .write(
            "Cargo.toml",
            "[package]\nname = 'kit'\nedition = '2024'\n[dependencies]\nrmcp.path = 'rmcp'\n[workspace]\nexclude = ['rmcp']",
        )
        .write("tools.json", "[]");
    project
}

fn written_server(project: &Project, file: &str) -> Value {
    toml::from_str::<Value>(&project.read(file)).unwrap()["server"][0].take()
}

#[test]
fn the_binarys_help_text_produces_a_working_hint() {
    let project = workspace(&["kit"]);
    project
        .run(&["init"])
        .exits(1)
        .says_all(&["Usage: kit <COMMAND>", "`cargo mcp-test init --args mcp`"])
        .never_says("--flag");
    project.run(&["init", "--args", "mcp"]).exits(0);
    assert_eq!(
        written_server(&project, "suites/kit.toml"),
        json!({ "name": "kit", "package": "kit", "args": ["mcp"] })
    );
    project
        .run(&[])
        .exits(0)
        .statuses("PASS PASS PASS PASS SKIP");
    project
        .run(&["init", "--args", "mcp"])
        .exits(2)
        .says("set `args` in the server's [[server]] table");
}

#[test]
fn a_command_that_cargo_built_is_written_as_its_package() {
    let project = workspace(&["kit", "other"]);
    project
        .run(&["init", "--args", "mcp"])
        .exits(2)
        .says("choose one with `--server`");
    project
        .run(&["init", "--server", "kit"])
        .exits(1)
        .says("init --server kit --args mcp");
    project
        .run(&["init", "--command", "target/debug/kit"])
        .exits(1)
        .says("add `mcp` to `--command`");
    project
        .run(&["init", "--command", "./target/debug/kit mcp"])
        .exits(0);
    assert_eq!(
        written_server(&project, "suites/kit.toml"),
        json!({ "name": "kit", "package": "kit", "bin": "kit", "args": ["mcp"] })
    );
    project.run(&[]).exits(0);
    project.write("src/bin/kit.rs", "broken").run(&[]).exits(3);
}

#[test]
fn a_crash_keeps_its_stderr_and_gets_no_hint() {
    Project::with_suite(&["--fault", "crash@start"], "")
        .run(&["init"])
        .exits(1)
        .says("deliberate crash")
        .never_says("subcommand");
}

//! These tests run the real cargo on small workspaces.

use std::fs;
use std::process::Command;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use super::{spec::BuildSpecError, *};
use crate::config::CrateSelection;

const MANIFEST: &str = r#"
[package]
name = "shop"
version = "1.2.3"
edition = "2024"

[features]
default = ["basic"]
basic = []
admin = []
full = ["admin"]

[[bin]]
name = "console"
path = "src/main.rs"
required-features = ["admin"]

[[bin]]
name = "shop"
path = "src/main.rs"

[workspace]
"#;

const MAIN: &str = r#"fn main() {
    println!("admin={}", cfg!(feature = "admin"));
    for (name, value) in std::env::vars() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR", "SCRIPT"].iter().any(|p| name.starts_with(p)) {
            println!("{name}={value}");
        }
    }
}"#;

struct Fixture {
    dir: TempDir,
    workspace: Arc<CargoWorkspace>,
    lines: Arc<Mutex<Vec<String>>>,
}

impl Fixture {
    /// Creates the `shop` package, with these files added or replaced.
    fn new(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let shop = [("Cargo.toml", MANIFEST), ("src/main.rs", MAIN)];
        for (name, content) in shop.iter().chain(files) {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let workspace = CargoWorkspace::find(&dir.path().join("src"), &options(&dir));
        Self {
            workspace: Arc::new(workspace.unwrap().unwrap()),
            dir,
            lines: Arc::default(),
        }
    }

    fn builder(&self) -> Builder {
        let lines = Arc::clone(&self.lines);
        let on_line = move |line| lines.lock().unwrap().push(line);
        Builder::new(Arc::clone(&self.workspace), options(&self.dir), on_line)
    }

    fn spec(&self, bin: &str, features: &[&str]) -> Result<BuildSpec, BuildSpecError> {
        self.workspace.spec(&selection(bin, features))
    }

    fn lines_with(&self, word: &str) -> usize {
        let lines = self.lines.lock().unwrap();
        lines.iter().filter(|line| line.contains(word)).count()
    }
}

fn options(dir: &TempDir) -> CargoOptions {
    CargoOptions {
        target_dir: Some(dir.path().join("out")),
        color: true,
        ..CargoOptions::default()
    }
}

fn selection(bin: &str, features: &[&str]) -> CrateSelection {
    CrateSelection {
        package: "shop".to_owned(),
        bin: (!bin.is_empty()).then(|| bin.to_owned()),
        example: None,
        features: features.iter().map(ToString::to_string).collect(),
        default_features: true,
    }
}

fn sorted_output(command: &mut Command) -> Vec<String> {
    let stdout = String::from_utf8(command.output().unwrap().stdout).unwrap();
    let mut lines: Vec<String> = stdout.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

fn run(executable: &Executable) -> Vec<String> {
    sorted_output(Command::new(&executable.path).envs(executable.env.iter().cloned()))
}

#[test]
fn missing_manifest_is_allowed_but_invalid_manifest_is_an_error() {
    let dir = tempfile::tempdir().unwrap();
    let find = || CargoWorkspace::find(dir.path(), &CargoOptions::default());
    assert!(find().unwrap().is_none());
    fs::write(dir.path().join("Cargo.toml"), "[package").unwrap();
    assert!(find().unwrap_err().to_string().contains("Cargo.toml:1"));
}

#[test]
fn spec_error_names_the_invalid_key() {
    let shop = Fixture::new(&[]);
    let unknown_package = CrateSelection {
        package: "shpo".to_owned(),
        ..selection("", &[])
    };
    let unknown_example = CrateSelection {
        example: Some("demo".to_owned()),
        ..selection("", &[])
    };
    for (selection, key, words, candidates) in [
        (unknown_package, "package", "no package `shpo`", 1),
        (unknown_example, "example", "no example `demo`", 0),
        (selection("", &[]), "package", "one of `console`, `shop`", 0),
        (selection("shp", &[]), "bin", "no binary `shp`", 2),
        (selection("shop", &["amdin"]), "features", "`amdin`", 4),
        (
            selection("shop", &["serde/std"]),
            "features",
            "`serde/std`",
            4,
        ),
        (selection("console", &[]), "features", "add `admin`", 0),
    ] {
        let error = shop.workspace.spec(&selection).unwrap_err();
        assert_eq!((error.key, error.candidates.len()), (key, candidates));
        assert!(error.message.contains(words), "{}", error.message);
    }
}

#[test]
fn equivalent_selections_produce_equal_specs() {
    let manifest = MANIFEST.replace("edition", "default-run = 'shop'\nedition");
    let shop = Fixture::new(&[("Cargo.toml", &manifest)]);
    assert_eq!(
        shop.spec("", &["full, shop/admin"]).unwrap(),
        shop.spec("shop", &["admin", "full"]).unwrap()
    );
    assert!(shop.spec("console", &["full"]).is_ok());
    let console = shop.spec("console", &["admin"]).unwrap();
    assert_eq!(shop.workspace.binary("console"), Some(console));
    assert_eq!(shop.workspace.binary("ls"), None);
}

#[tokio::test]
async fn each_feature_set_keeps_its_own_binary_even_across_runs() {
    let shop = Fixture::new(&[]);
    let (plain, admin) = (shop.spec("shop", &[]), shop.spec("shop", &["admin"]));
    let (plain, admin) = (plain.unwrap(), admin.unwrap());
    let (one, other) = (shop.builder(), shop.builder());
    let built = tokio::join!(one.build(&plain), other.build(&admin), one.build(&plain));
    assert!(run(&built.0.unwrap()).contains(&"admin=false".to_owned()));
    assert!(run(&built.1.unwrap()).contains(&"admin=true".to_owned()));
    assert!(built.2.is_ok());
    assert_eq!(shop.lines_with("Finished"), 2);
}

#[tokio::test]
async fn rebuilds_after_source_changes() {
    let shop = Fixture::new(&[]);
    let spec = shop.spec("shop", &[]).unwrap();
    shop.builder().build(&spec).await.unwrap();
    let edited = r#"fn main() { println!("edited") }"#;
    fs::write(shop.dir.path().join("src/main.rs"), edited).unwrap();
    let built = shop.builder().build(&spec).await.unwrap();
    assert_eq!(run(&built), ["edited"]);
}

#[tokio::test]
async fn environment_matches_cargo_run() {
    let script = r#"fn main() {
        println!("cargo::rustc-env=SCRIPT=ran");
    }"#;
    let config = "build.rustflags = ['-Cprefer-dynamic']
        env.SCRIPT_DATA = { value = 'data', relative = true }
        env.CARGO_PKG_NAME = { value = 'other', force = true }";
    let shop = Fixture::new(&[("build.rs", script), (".cargo/config.toml", config)]);
    let spec = shop.spec("shop", &[]).unwrap();
    let ours = run(&shop.builder().build(&spec).await.unwrap());
    let mut cargo_run = CargoOptions::default().command("run");
    cargo_run.args(["--bin=shop", "--target-dir=out"]);
    assert_eq!(ours, sorted_output(cargo_run.current_dir(&shop.dir)));
    assert!(ours.contains(&"SCRIPT=ran".to_owned()));
    assert!(ours.iter().any(|line| line.starts_with("SCRIPT_DATA=")));
}

#[test]
fn own_package_variables_are_not_forwarded() {
    let command = CargoOptions::default().command("build");
    let mut changes = command.get_envs();
    assert!(changes.any(|(name, value)| name == "CARGO_PKG_NAME" && value.is_none()));
}

#[tokio::test]
async fn build_failure_includes_compiler_diagnostics() {
    let shop = Fixture::new(&[("src/main.rs", "fn main() { missing() }")]);
    let spec = shop.spec("shop", &[]).unwrap();
    let failure = shop.builder().build(&spec).await.unwrap_err();
    assert!(
        failure
            .message
            .starts_with("`shop` did not build: error[E0425]")
    );
    assert!(failure.diagnostics.contains("--> src/main.rs:1:13"));
    assert_eq!(shop.lines_with("cannot find function"), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn dropping_a_build_kills_its_build_script() {
    use tokio::io::AsyncReadExt;

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let script = format!(
        "fn main() {{ let _alive = std::net::TcpStream::connect({:?}); \
         std::thread::sleep(std::time::Duration::from_secs(120)) }}",
        listener.local_addr().unwrap().to_string()
    );
    let shop = Fixture::new(&[("build.rs", &script)]);
    let (builder, spec) = (shop.builder(), shop.spec("shop", &[]).unwrap());
    let mut script = tokio::select! {
        built = builder.build(&spec) => panic!("the build ended: {built:?}"),
        accepted = listener.accept() => accepted.unwrap().0,
    };
    let closed = tokio::time::timeout(std::time::Duration::from_secs(60), script.read_u8()).await;
    assert!(closed.expect("the build script is still running").is_err());
}

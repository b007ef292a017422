//! `init`.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
    path::Path,
};

use serde_json::{Value, json};

use super::{
    Exit,
    args::{CommonArgs, ConnectionArgs},
    load::Loaded,
    locate::Location,
    per_server, rerun_command, runtime,
};
use crate::{
    cargo::{CargoWorkspace, DetectedServer},
    commands::{
        import::Credentials,
        init::{self, Inventory},
    },
    config::AD_HOC,
    plan::ServerTarget,
    protocol::rules::Rule,
    report::{self, Verbosity},
    runner::ServerContext,
    secrets::Masking,
    syntax::{
        document::{Diagnostic, Source},
        vars::{self, Text},
    },
    util::{atomic_write::write_atomically, text},
};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    /// Start the workspace's binary with these arguments, as in "mcp --stdio"
    #[arg(
        long,
        value_name = "ARGS",
        allow_hyphen_values = true,
        conflicts_with = "ad_hoc"
    )]
    args: Option<String>,
    #[command(flatten)]
    connection_args: ConnectionArgs,
    #[command(flatten)]
    common: CommonArgs,
}

const NEXT: [&str; 3] = [
    "`cargo mcp-test` runs the cases; then tighten them, and fill in the drafts",
    "`cargo mcp-test check` and `cargo mcp-test fuzz` look for faults without cases",
    "`cargo mcp-test surface --update` records what the servers offer, to catch breaking changes",
];

pub fn run(
    Args {
        args,
        connection_args,
        common,
    }: &Args,
) -> Result<Exit, Exit> {
    let (mut loaded, detected) = per_server::load(Location::find(common), common)?;
    let words = match args {
        Some(line) => add_args(line, &mut loaded, common)?,
        None => Vec::new(),
    };
    let targets = per_server::select(&loaded, common)?;
    let mut tour = per_server::tour("init", &loaded, common, connection_args);
    tour.rerun.extend(
        args.iter()
            .flat_map(|line| ["--args".to_owned(), line.clone()]),
    );
    let gathered = RefCell::new(BTreeMap::new());
    let mut exit = runtime::with_simple_reporter(
        &loaded,
        connection_args,
        &common.console,
        async |launcher, interrupt| {
            let gather = async |visit: &ServerContext<'_>| {
                let advice = |subcommand: &str| advice(subcommand, &visit.server.name, &detected);
                let inventory = Inventory::gather(visit)
                    .await
                    .map_err(|case_error| init::usage::explain(case_error, advice))?;
                gathered.borrow_mut().insert(
                    (
                        visit.server.name.to_string(),
                        visit.profile.name.to_string(),
                    ),
                    inventory,
                );
                Ok(())
            };
            tour.run(launcher, &targets, &interrupt, gather).await;
        },
    )?;
    if exit == Exit::Interrupted {
        return Ok(exit);
    }

    let mut servers = BTreeMap::<_, Inventory>::new();
    for ((server, _), inventory) in gathered.into_inner() {
        match servers.get_mut(&server) {
            Some(known) => known.merge(inventory),
            None => drop(servers.insert(server, inventory)),
        }
    }
    let is_quiet = common.console.verbosity() == Verbosity::Quiet;
    let say = |word: &str, text: &str| {
        if !is_quiet {
            report::print_status(word, text)
        }
    };
    for (server, inventory) in &servers {
        let (name, head) = head(
            server, inventory, &detected, &words, &targets, &loaded, common,
        );
        let file = loaded
            .project
            .root
            .join("suites")
            .join(format!("{}.toml", text::slug(&name)));
        let shown = loaded.project.shown(&file);
        let suite = init::suite(&head, inventory);
        let suite = loaded.secrets.mask_for(Masking::Stored, &suite);
        match create(&file, &suite) {
            Ok(()) => {
                say("Wrote", &shown);
                let rule = Rule::OrdinarySecret;
                if loaded.secrets.has_ordinary_secret(&suite) && !loaded.project.allows(rule) {
                    let warning = Diagnostic::new(format!(
                        "{shown} holds a secret that is too ordinary to mask"
                    ));
                    report::print_warnings(&[warning.of_rule(rule).help(rule.advice())]);
                }
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && file.is_file() => {
                say("Kept", &format!("{shown}, which exists already"))
            }
            Err(error) => {
                exit =
                    Exit::Failure.because(Diagnostic::new(format!("cannot write {shown}: {error}")))
            }
        }
    }
    if servers.is_empty() {
        return Ok(if exit == Exit::Success {
            Exit::NothingRan
        } else {
            exit
        });
    }
    ["Next", "", ""]
        .into_iter()
        .zip(NEXT)
        .for_each(|(word, text)| say(word, text));
    Ok(exit)
}

/// Gives the arguments of `--args` to the one binary that is selected, and returns them.
fn add_args(line: &str, loaded: &mut Loaded, common: &CommonArgs) -> Result<Vec<String>, Exit> {
    let refuse = |diagnostic| Exit::BadInput.because(diagnostic);
    let targets = per_server::select(loaded, common)?;
    let names = BTreeSet::from_iter(targets.iter().map(|target| target.server.name.to_string()));
    if !loaded.project.uses_fallback {
        return Err(refuse(
            Diagnostic::new("`--args` cannot be used once servers are declared").help(
                "set `args` in the server's [[server]] table, or pass `--command` for a further server",
            ),
        ));
    }
    if names.len() > 1 {
        let message = format!(
            "`--args` is for one server, but found {}",
            text::quoted_list(&names)
        );
        return Err(refuse(
            Diagnostic::new(message).help("choose one with `--server`"),
        ));
    }
    let words = shell_words::split(line)
        .map_err(|error| refuse(Diagnostic::new(format!("cannot split --args: {error}"))))?;
    let span = Source::new("the command line", "--args").span(0..0);
    let parsed = words.iter().map(|word| Text::parse(word, &span));
    let parsed = parsed.collect::<Result<Vec<_>, _>>().map_err(refuse)?;
    for profile in &mut loaded.project.profiles {
        for (_, server) in profile
            .servers
            .iter_mut()
            .filter(|(name, _)| names.contains(*name))
        {
            // A profile's `extra-args` come after them.
            server.args.splice(..0, parsed.iter().cloned());
        }
    }
    Ok(words)
}

/// How to give a subcommand to this server.
fn advice(subcommand: &str, server: &str, detected: &[DetectedServer]) -> String {
    match detected.len() {
        _ if server == AD_HOC => format!("add `{subcommand}` to `--command`"),
        0 => format!("set `args = [\"{subcommand}\"]` in its [[server]] table"),
        1 => format!("run `cargo mcp-test init --args {subcommand}`"),
        _ => format!("run `cargo mcp-test init --server {server} --args {subcommand}`"),
    }
}

/// The server's name in the suite, and the tables before the cases.
fn head(
    server: &str,
    inventory: &Inventory,
    detected: &[DetectedServer],
    args: &[String],
    targets: &[ServerTarget],
    loaded: &Loaded,
    common: &CommonArgs,
) -> (String, Value) {
    let table = match server {
        AD_HOC => ad_hoc_table(inventory, loaded, common),
        _ => detected
            .iter()
            .find(|each| each.name == server)
            .map(|server| {
                let mut table = per_server::table(server);
                if !args.is_empty() {
                    table["args"] = args.into();
                    Credentials::default().hide_in_server(&mut table);
                }
                table
            }),
    };
    let name = table
        .as_ref()
        .and_then(|table| table["name"].as_str())
        .unwrap_or(server)
        .to_owned();
    let mut head = json!({ "suite": { "server": name } });
    let tried = Vec::from_iter(
        targets
            .iter()
            .filter(|target| *target.server.name == *server && target.skip.is_none())
            .map(|target| &*target.profile.name),
    );
    if tried.len() < loaded.project.profiles.len() {
        head["suite"]["profiles"] = tried.into();
    }
    if let Some(table) = table {
        head["server"] = json!([table]);
    }
    (name, head)
}

/// Fit to commit: with no path of this checkout, and no credential.
fn ad_hoc_table(inventory: &Inventory, loaded: &Loaded, common: &CommonArgs) -> Option<Value> {
    let mut table = common.ad_hoc.table().ok()??.to_json();
    if let Some(workspace) = &loaded.workspace {
        prefer_package(&mut table, workspace);
    }
    let root = vars::escape(&loaded.project.root.to_string_lossy());
    for key in ["command", "cwd"] {
        if let Some(inside) = table[key]
            .as_str()
            .and_then(|path| Path::new(path).strip_prefix(&root).ok())
        {
            let parts = ["${root}".into()]
                .into_iter()
                .chain(inside.iter().map(|part| part.to_string_lossy()));
            table[key] = Vec::from_iter(parts).join("/").into();
        }
    }
    let fields = table.as_object_mut()?;
    fields.retain(|key, value| {
        ![json!([]), json!({})].contains(value) && (key != "cwd" || *value != "${root}")
    });
    let mut name = text::slug(inventory.name.as_deref().unwrap_or_default());
    if name.is_empty() || loaded.project.server_names.contains(&name) {
        name = "server".to_owned();
    }
    fields.shift_insert(0, "name".to_owned(), name.into());
    for arg in fields
        .get_mut("args")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        *arg = rerun_command::without_secrets(arg.as_str()?, loaded, Masking::Stored).into();
    }
    Credentials::default().hide_in_server(&mut table);
    Some(table)
}

/// Replaces a `command` that cargo built by `package`, so that every run rebuilds it.
fn prefer_package(table: &mut Value, workspace: &CargoWorkspace) {
    let choice = table["command"]
        .as_str()
        .and_then(|path| workspace.source_of(Path::new(path)));
    let (Some(choice), Some(fields)) = (choice, table.as_object_mut()) else {
        return;
    };
    fields.shift_remove("command");
    let keys = [
        ("package", json!(choice.package)),
        ("bin", json!(choice.bin)),
        ("example", json!(choice.example)),
        ("features", json!(choice.features)),
    ];
    for (key, value) in keys.into_iter().rev().filter(|(_, value)| !value.is_null()) {
        fields.shift_insert(0, key.to_owned(), value);
    }
}

/// Writes all of the file or nothing: half a suite would be kept by the next `init`.
fn create(file: &Path, text: &str) -> io::Result<()> {
    if file.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    write_atomically(file, |sink| sink.write_all(text.as_bytes()))
}

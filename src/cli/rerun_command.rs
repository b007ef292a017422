//! The start of a command that runs a case again as this run did.

use std::{env, path::Path};

use super::{
    args::{CommonArgs, ConnectionArgs},
    load::Loaded,
};
use crate::{protocol::ProtocolChoice, secrets::Masking};

/// All but the choice of cases. `subcommand` is absent for a run.
pub fn words(
    loaded: &Loaded,
    common: &CommonArgs,
    connection_args: &ConnectionArgs,
    subcommand: Option<&str>,
) -> Vec<String> {
    let (place, cargo) = (&common.place, &loaded.location.cargo);
    let path = |path: &Path| path.to_string_lossy().into_owned();
    let protocol = connection_args.protocol.map(|protocol| match protocol {
        ProtocolChoice::Auto => "auto".to_owned(),
        ProtocolChoice::Pinned(revision) => revision.to_string(),
    });
    let duration = |duration| humantime::format_duration(duration).to_string();
    let options = [
        ("--root", place.root.as_deref().map(path)),
        ("--env-file", place.env_file.as_deref().map(path)),
        ("--manifest-path", cargo.manifest_path.as_deref().map(path)),
        ("--target-dir", cargo.target_dir.as_deref().map(path)),
        ("--cargo-profile", cargo.profile.clone()),
        ("--target", cargo.target.clone()),
        ("--protocol", protocol),
        ("--timeout", connection_args.timeout.map(duration)),
        (
            "--startup-timeout",
            connection_args.startup_timeout.map(duration),
        ),
    ];
    let switches = [
        ("--no-env-file", place.no_env_file),
        ("--release", cargo.release),
        ("--locked", cargo.locked),
        ("--offline", cargo.offline),
        ("--frozen", cargo.frozen),
    ];
    let options = options
        .into_iter()
        .filter_map(|(flag, value)| Some((flag, value?)));
    let config = cargo
        .config
        .iter()
        .map(|arg| ("--config", loaded.secrets.mask(&arg.to_arg()).into_owned()));
    let ad_hoc = common
        .ad_hoc
        .flags()
        .map(|(flag, value)| (flag, without_secrets(value, loaded, Masking::Shown)));

    let mut words = program();
    words.extend(subcommand.map(str::to_owned));
    words.extend(
        options
            .chain(config)
            .chain(ad_hoc)
            .flat_map(|(flag, value)| [flag.to_owned(), value]),
    );
    words.extend(
        switches
            .iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(flag, _)| flag.to_string()),
    );
    words.extend(
        loaded
            .project
            .outside_paths
            .iter()
            .map(|outside| from_here(outside)),
    );
    words
}

/// `cargo mcp-test` where that works, else this program as it was called.
fn program() -> Vec<String> {
    let is_installed = || {
        ["cargo", "cargo-mcp-test"]
            .iter()
            .all(|name| which::which(name).is_ok())
    };
    match env::args_os().next() {
        Some(called) if env::var_os("CARGO").is_none() && !is_installed() => {
            vec![called.to_string_lossy().into()]
        }
        _ => vec!["cargo".to_owned(), "mcp-test".to_owned()],
    }
}

/// A secret that came from the environment is named, so that the command still works.
pub fn without_secrets(value: &str, loaded: &Loaded, masking: Masking) -> String {
    let mut value = value.to_owned();
    for (name, secret) in loaded.environment.iter() {
        if value.contains(secret) && loaded.secrets.mask_for(masking, secret) != secret {
            value = value.replace(secret, &format!("${{env.{name}}}"));
        }
    }
    match masking {
        Masking::Shown => loaded.secrets.mask(&value).into_owned(),
        // What is left gets a variable of its own in a file.
        Masking::Stored | Masking::Format1 => value,
    }
}

/// Starts with `./` or `/`, so that it is never taken for a flag or a command.
fn from_here(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    Path::new(".")
        .join(path.strip_prefix(here).unwrap_or(path))
        .to_string_lossy()
        .into_owned()
}

//! This module builds the command that reruns a case with the settings of this run.

use std::{env, path::Path};

use super::args::ConnectionArgs;
use crate::{
    protocol::ProtocolChoice,
    secrets::MaskPurpose,
    workspace::{EnvFile, LoadOptions, Workspace},
};

/// Returns the command without its filters. `subcommand` is `None` for a run of cases.
pub fn words(
    workspace: &Workspace,

    connection: &ConnectionArgs,
    subcommand: Option<&str>,
) -> Vec<String> {
    let LoadOptions {
        root,
        env_file,
        cargo,
        ad_hoc,
        ..
    } = &workspace.options;
    let env_path = match env_file {
        EnvFile::Path(path) => Some(path.as_path()),
        EnvFile::Nearest | EnvFile::None => None,
    };
    let path = |path: &Path| path.to_string_lossy().into_owned();
    let protocol = connection.protocol.map(|protocol| match protocol {
        ProtocolChoice::Auto => "auto".to_owned(),
        ProtocolChoice::Pinned(revision) => revision.to_string(),
    });
    let duration = |duration| humantime::format_duration(duration).to_string();
    let options = [
        ("--root", root.as_deref().map(path)),
        ("--env-file", env_path.map(path)),
        ("--manifest-path", cargo.manifest_path.as_deref().map(path)),
        ("--target-dir", cargo.target_dir.as_deref().map(path)),
        ("--cargo-profile", cargo.profile.clone()),
        ("--target", cargo.target.clone()),
        ("--protocol", protocol),
        ("--timeout", connection.timeout.map(duration)),
        (
            "--startup-timeout",
            connection.startup_timeout.map(duration),
        ),
    ];
    let switches = [
        ("--no-env-file", matches!(env_file, EnvFile::None)),
        ("--release", cargo.release),
        ("--locked", cargo.locked),
        ("--offline", cargo.offline),
        ("--frozen", cargo.frozen),
    ];
    let options = options
        .into_iter()
        .filter_map(|(flag, value)| Some((flag, value?)));
    let config = cargo.config.iter().map(|arg| {
        (
            "--config",
            workspace.secrets.mask(&arg.to_arg()).into_owned(),
        )
    });
    let ad_hoc = ad_hoc
        .flags()
        .map(|(flag, value)| (flag, workspace.replace_secrets(value, MaskPurpose::Shown)));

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
        workspace
            .project
            .outside_paths
            .iter()
            .map(|outside| relative_to_cwd(outside)),
    );
    words
}

/// Returns `cargo mcp-test` if that works here, and otherwise this program as it was called.
fn program() -> Vec<String> {
    let is_installed = || {
        ["cargo", "cargo-mcp-test"]
            .iter()
            .all(|name| which::which(name).is_ok())
    };
    match env::args_os().next() {
        Some(output) if env::var_os("CARGO").is_none() && !is_installed() => {
            vec![output.to_string_lossy().into()]
        }
        _ => vec!["cargo".to_owned(), "mcp-test".to_owned()],
    }
}

/// Returns a path that starts with `./` or `/`, so that it is never parsed as a flag or a command.
fn relative_to_cwd(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    Path::new(".")
        .join(path.strip_prefix(here).unwrap_or(path))
        .to_string_lossy()
        .into_owned()
}

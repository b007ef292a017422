//! This module implements `--watch`, which runs again after each change until it is interrupted.

use std::{
    collections::BTreeSet,
    fmt::Display,
    path::{self, PathBuf},
};

use super::{
    Exit,
    args::CommonArgs,
    signals::Signals,
    watcher::{WatchPaths, Watcher},
};
use crate::{
    config, report,
    syntax::document::Diagnostic,
    workspace::{EnvFile, Location},
};

/// Calls `run` repeatedly, with the files that changed or with `None` for a full run.
pub fn repeat(
    common: &CommonArgs,
    paths: &[PathBuf],
    run: impl Fn(Option<&BTreeSet<PathBuf>>) -> Result<Exit, Exit>,
) -> Result<Exit, Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(cannot_watch)?;
    let mut signals = runtime
        .block_on(async { Signals::listen() })
        .map_err(cannot_watch)?;
    let (location, options) = common.locate();
    if !location.root.is_dir() {
        return run(None);
    }
    let mut watcher =
        Watcher::new(watch_paths(&location, &options.env_file, paths)).map_err(cannot_watch)?;
    let mut changed = None;
    loop {
        match run(changed.as_ref()).unwrap_or_else(|early| early) {
            Exit::Interrupted => return Ok(Exit::Interrupted),
            // Nothing ran, so the earlier changes still need a run.
            Exit::BadInput => {}
            _ => changed = Some(BTreeSet::new()),
        }
        let mut edited = watcher.edited_sources().map_err(cannot_watch)?;
        if edited.is_empty() {
            report::print_status("Watching", "for changes; Ctrl-C ends it");
            edited = runtime.block_on(async {
                tokio::select! {
                    () = signals.next() => Err(Exit::Interrupted),
                    edited = watcher.next_change() => edited.map_err(cannot_watch),
                }
            })?;
        }
        if let Some(first) = edited.first() {
            let first = first
                .strip_prefix(&location.root)
                .unwrap_or(first)
                .display();
            let text = match edited.len() - 1 {
                0 => first.to_string(),
                more => format!("{first} and {more} more"),
            };
            report::print_status("Changed", text);
        }
        if let Some(changed) = &mut changed {
            changed.append(&mut edited);
        }
    }
}

fn watch_paths(location: &Location, env_file: &EnvFile, paths: &[PathBuf]) -> WatchPaths {
    let named = paths
        .iter()
        .filter_map(|path| location.suite_path(path, &[]).ok());
    let cargo = location.cargo_workspace().unwrap_or_default();
    let crates = cargo.iter().flat_map(|workspace| workspace.package_dirs());
    let (mut directories, mut files): (Vec<_>, Vec<_>) = named
        .chain(crates)
        .chain([location.root.clone()])
        .partition(|path| path.is_dir());
    directories.sort();
    directories.dedup_by(|inner, outer| inner.starts_with(outer));
    let explicit = match env_file {
        EnvFile::Path(file) => path::absolute(file).ok(),
        EnvFile::Nearest | EnvFile::None => None,
    };
    files.extend(
        explicit
            .into_iter()
            .chain(config::find_dotenv(&location.root))
            .chain([location.root.join(".env")]),
    );
    WatchPaths {
        directories,
        files,
        excluded: location.output_dir.clone(),
    }
}

fn cannot_watch(error: impl Display) -> Exit {
    Exit::Failure.because(Diagnostic::new(format!(
        "failed to watch for changes: {error}"
    )))
}

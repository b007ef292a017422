//! `--watch`: a run, and another after each change, until an interrupt.

use std::{
    collections::BTreeSet,
    fmt::Display,
    path::{self, PathBuf},
};

use super::{
    Exit,
    args::CommonArgs,
    locate::Location,
    signals::Signals,
    watcher::{WatchPaths, Watcher},
};
use crate::{config, report, syntax::document::Diagnostic};

/// `run` is given the files that changed, or `None` for a whole run.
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
    let location = Location::find(common);
    if !location.root.is_dir() {
        return run(None);
    }
    let mut watcher = Watcher::new(places(&location, common, paths)).map_err(cannot_watch)?;
    let mut changed = None;
    loop {
        match run(changed.as_ref()).unwrap_or_else(|early| early) {
            Exit::Interrupted => return Ok(Exit::Interrupted),
            // Nothing ran, so what was due still is.
            Exit::BadInput => {}
            _ => changed = Some(BTreeSet::new()),
        }
        let mut news = watcher.edited_meanwhile().map_err(cannot_watch)?;
        if news.is_empty() {
            report::print_status("Watching", "for changes; Ctrl-C ends it");
            news = runtime.block_on(async {
                tokio::select! {
                    () = signals.next() => Err(Exit::Interrupted),
                    news = watcher.next_change() => news.map_err(cannot_watch),
                }
            })?;
        }
        let first = news
            .iter()
            .map(|path| path.strip_prefix(&location.root).unwrap_or(path).display())
            .next();
        let more = if news.len() > 1 {
            format!(" and {} more", news.len() - 1)
        } else {
            String::new()
        };
        first
            .into_iter()
            .for_each(|first| report::print_status("Changed", format!("{first}{more}")));
        changed
            .iter_mut()
            .for_each(|changed| changed.append(&mut news));
    }
}

fn places(location: &Location, common: &CommonArgs, paths: &[PathBuf]) -> WatchPaths {
    let named = paths
        .iter()
        .filter_map(|path| location.suite_path(path).ok());
    let crates = location
        .known_workspace()
        .into_iter()
        .flat_map(|workspace| workspace.folders());
    let (mut folders, mut files): (Vec<_>, Vec<_>) = named
        .chain(crates)
        .chain([location.root.clone()])
        .partition(|path| path.is_dir());
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    let stated = common
        .place
        .env_file
        .iter()
        .filter_map(|file| path::absolute(file).ok());
    files.extend(
        stated
            .chain(config::find_dotenv(&location.root))
            .chain([location.root.join(".env")]),
    );
    WatchPaths {
        folders,
        files,
        excluded: location.output_dir.clone(),
    }
}

fn cannot_watch(error: impl Display) -> Exit {
    Exit::Failure.because(Diagnostic::new(format!(
        "cannot watch for changes: {error}"
    )))
}

//! This module waits until files change.
//!
//! File system events only wake the watcher. It finds what changed by comparing two listings, so
//! the way in which an editor saves does not matter.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::{sync::Notify, time::timeout};

use crate::util::project_files;

/// The time without events that ends a change. One save is several events, and a formatter may follow.
const QUIET: Duration = Duration::from_millis(100);
/// The limit on waits for quiet, in case a log is written without pause.
const QUIET_ROUNDS: usize = 10;

/// The suffixes of source files. Any other file that changes during a run counts as its output.
const SOURCES: [&str; 16] = [
    ".rs",
    ".toml",
    "_cases.json",
    ".env",
    ".sql",
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".go",
    ".java",
    ".kt",
    ".cs",
    ".rb",
    ".sh",
];

/// The paths to watch.
#[derive(Default)]
pub struct WatchPaths {
    pub directories: Vec<PathBuf>,
    /// These files are watched even if they are hidden or ignored.
    pub files: Vec<PathBuf>,
    pub excluded: PathBuf,
}

/// A watcher of files and directories.
pub struct Watcher {
    paths: WatchPaths,
    system: RecommendedWatcher,
    woken: Arc<Notify>,
    listing: BTreeMap<PathBuf, (Option<SystemTime>, u64)>,
}

impl Watcher {
    pub fn new(paths: WatchPaths) -> notify::Result<Self> {
        let woken = Arc::new(Notify::new());
        let waker = Arc::clone(&woken);
        let system = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                waker.notify_one();
            }
        })?;
        let mut watcher = Self {
            paths,
            system,
            woken,
            listing: BTreeMap::new(),
        };
        watcher.scan()?;
        Ok(watcher)
    }

    /// Returns the source files that changed since the last scan.
    pub fn edited_sources(&mut self) -> notify::Result<BTreeSet<PathBuf>> {
        let is_source = |path: &PathBuf| {
            SOURCES
                .iter()
                .any(|suffix| path.to_string_lossy().ends_with(suffix))
        };
        Ok(self.scan()?.into_iter().filter(is_source).collect())
    }

    /// Waits until at least one file has changed, and returns those that did.
    pub async fn next_change(&mut self) -> notify::Result<BTreeSet<PathBuf>> {
        loop {
            self.woken.notified().await;
            for _ in 0..QUIET_ROUNDS {
                if timeout(QUIET, self.woken.notified()).await.is_err() {
                    break;
                }
            }
            let changed = self.scan()?;
            if !changed.is_empty() {
                return Ok(changed);
            }
        }
    }

    /// Lists the files, and returns those that changed. Directories are watched one by one, because
    /// the target directory alone could use up the system's watches.
    fn scan(&mut self) -> notify::Result<BTreeSet<PathBuf>> {
        let WatchPaths {
            directories,
            files,
            excluded,
        } = &self.paths;
        let walked = directories.iter().flat_map(|directory| {
            project_files::walk(directory)
                .build()
                .flatten()
                .map(ignore::DirEntry::into_path)
        });
        let named = files
            .iter()
            .flat_map(|file| file.parent().into_iter().chain([&**file]))
            .map(Path::to_owned);
        let mut listing = BTreeMap::new();
        for path in walked
            .chain(named)
            .filter(|path| !path.starts_with(excluded) && !path.to_string_lossy().ends_with('~'))
        {
            match path.metadata() {
                Ok(found) if found.is_dir() => {
                    match self.system.watch(&path, RecursiveMode::NonRecursive) {
                        Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                            return Err(error);
                        }
                        // The directory was just removed, or cannot be read.
                        _ => {}
                    }
                }
                Ok(found) => drop(listing.insert(path, (found.modified().ok(), found.len()))),
                Err(_) => {}
            }
        }
        let earlier = std::mem::replace(&mut self.listing, listing);
        let paths = earlier.keys().chain(self.listing.keys());
        Ok(paths
            .filter(|path| earlier.get(*path) != self.listing.get(*path))
            .cloned()
            .collect())
    }
}

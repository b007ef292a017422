//! Waiting until files change.
//!
//! The system's events only wake it. What changed is found by comparing two listings, which is the
//! same however an editor saves.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::{sync::Notify, time::timeout};

use crate::util::project_files;

/// One save is several events, and a formatter follows it.
const QUIET: Duration = Duration::from_millis(100);
/// For a log that is written without pause.
const QUIET_ROUNDS: usize = 10;

/// What people edit. Any other file that changes during a run is taken for the run's own doing.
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

/// What to watch.
#[derive(Default)]
pub struct WatchPaths {
    pub folders: Vec<PathBuf>,
    /// These count even if they are hidden or ignored.
    pub files: Vec<PathBuf>,
    pub excluded: PathBuf,
}

pub struct Watcher {
    places: WatchPaths,
    system: RecommendedWatcher,
    woken: Arc<Notify>,
    listing: BTreeMap<PathBuf, (Option<SystemTime>, u64)>,
}

impl Watcher {
    pub fn new(places: WatchPaths) -> notify::Result<Self> {
        let woken = Arc::new(Notify::new());
        let waker = Arc::clone(&woken);
        let system = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                waker.notify_one();
            }
        })?;
        let mut watcher = Self {
            places,
            system,
            woken,
            listing: BTreeMap::new(),
        };
        watcher.look()?;
        Ok(watcher)
    }

    /// The sources that changed since the last look.
    pub fn edited_meanwhile(&mut self) -> notify::Result<BTreeSet<PathBuf>> {
        let is_source = |path: &PathBuf| {
            SOURCES
                .iter()
                .any(|ending| path.to_string_lossy().ends_with(ending))
        };
        Ok(self.look()?.into_iter().filter(is_source).collect())
    }

    /// Never empty.
    pub async fn next_change(&mut self) -> notify::Result<BTreeSet<PathBuf>> {
        loop {
            self.woken.notified().await;
            for _ in 0..QUIET_ROUNDS {
                if timeout(QUIET, self.woken.notified()).await.is_err() {
                    break;
                }
            }
            let changed = self.look()?;
            if !changed.is_empty() {
                return Ok(changed);
            }
        }
    }

    /// Folders are watched one by one, since the target folder alone could use up the system's watches.
    fn look(&mut self) -> notify::Result<BTreeSet<PathBuf>> {
        let WatchPaths {
            folders,
            files,
            excluded,
        } = &self.places;
        let walked = folders.iter().flat_map(|folder| {
            project_files::walk(folder)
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
                        // It has just gone, or cannot be read.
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

//! Stores snapshots in one file each, so that parallel cells never write to the same file.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex, PoisonError},
};

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::syntax::document::Source;
use crate::util::project_files::is_generated_dir;

const SNAPSHOT_DIR: &str = "__snapshots__";

/// The maximum length of a file stem. It leaves room for the parent directories within the 260
/// characters of a Windows path.
const MAX_STEM: usize = 90;

/// Identifies the step that a snapshot belongs to.
#[derive(Clone, Debug, Default)]
pub struct SnapshotKey {
    pub suite_file: PathBuf,
    pub profile: String,
    pub server: Option<String>,
    /// The name of the case, including its row.
    pub case: String,
    /// The step's label, such as "2" or "before-all 1". It is empty if the case has only one step.
    pub step: String,
}

impl SnapshotKey {
    pub(super) fn labels(&self) -> [(&'static str, &str); 4] {
        let server = self.server.as_deref().unwrap_or_default();
        [
            ("profile", &self.profile),
            ("server", server),
            ("case", &self.case),
            ("step", &self.step),
        ]
    }

    /// Returns the snapshot's path. The stem is for readability, and the fingerprint distinguishes
    /// keys that have the same stem.
    pub(super) fn file(&self, name: Option<&str>) -> PathBuf {
        let suite = self
            .suite_file
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let mut labels = vec![&*suite];
        labels.extend(self.labels().map(|(_, label)| label));
        labels.extend(name);
        let slugs: Vec<String> = labels
            .iter()
            .map(|label| crate::util::text::slug(label))
            .filter(|slug| !slug.is_empty())
            .collect();
        let mut stem = slugs.join("_");
        stem.truncate(MAX_STEM);
        let exact: String = labels
            .iter()
            .map(|label| format!("{}:{label}", label.len()))
            .collect();
        self.suite_file
            .with_file_name(SNAPSHOT_DIR)
            .join(format!("{stem}_{}.snap", fingerprint(&exact)))
    }
}

pub(super) fn fingerprint(text: &str) -> String {
    format!("{:016x}", crate::util::text::stable_hash(text))
}

pub(in crate::expect) fn display_name(file: &Path) -> String {
    format!(
        "{SNAPSHOT_DIR}/{}",
        file.file_name().unwrap_or_default().display()
    )
}

/// Reads a snapshot, or returns `None` if it does not exist. Snapshots never contain a CR, so those
/// added by a Windows checkout are removed.
pub(in crate::expect) fn read(file: &Path) -> io::Result<Option<String>> {
    match fs::read(file) {
        Ok(bytes) => Ok(Some(
            Source::new("", &String::from_utf8_lossy(&bytes))
                .text
                .clone(),
        )),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Writes the snapshots of one run, and records which files changed.
#[derive(Debug)]
pub struct Snapshots {
    pub(in crate::expect) update: bool,
    written: Mutex<BTreeSet<PathBuf>>,
}

impl Snapshots {
    pub fn new(update: bool) -> Self {
        Self {
            update,
            written: Mutex::default(),
        }
    }

    /// Returns the files that were created or changed.
    pub fn written(&self) -> Vec<PathBuf> {
        self.written
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .cloned()
            .collect()
    }

    pub(in crate::expect) fn write(&self, file: &Path, text: &str) -> io::Result<()> {
        let dir = file.parent().unwrap_or(Path::new(SNAPSHOT_DIR));
        fs::create_dir_all(dir)?;
        // Create the file explicitly, because by default only its owner can read a temporary file.
        let mut temp_file =
            tempfile::Builder::new().make_in(dir, |path| fs::File::create_new(path))?;
        temp_file.write_all(text.as_bytes())?;
        temp_file.persist(file)?;
        self.written
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(file.to_owned());
        Ok(())
    }
}

/// Returns the snapshots under `roots` that are not in `used`.
pub fn unused_snapshots(roots: &[PathBuf], used: &HashSet<PathBuf>) -> Vec<PathBuf> {
    // The results will be deleted, so compare canonical paths.
    let mut seen: HashSet<PathBuf> = used
        .iter()
        .filter_map(|file| file.canonicalize().ok())
        .collect();
    let walk = |root| {
        WalkDir::new(root)
            .into_iter()
            .filter_entry(|entry| !is_another_project(entry))
    };
    let mut unused: Vec<PathBuf> = (roots.iter().flat_map(walk).flatten())
        .filter(is_snapshot)
        .map(DirEntry::into_path)
        .filter(|file| file.canonicalize().is_ok_and(|real| seen.insert(real)))
        .collect();
    unused.sort();
    unused
}

fn is_another_project(entry: &DirEntry) -> bool {
    let has = |marker| entry.path().join(marker).exists();
    entry.depth() > 0
        && entry.file_type().is_dir()
        && (is_generated_dir(entry.path())
            || entry.file_name().as_encoded_bytes().starts_with(b".")
            || ["Cargo.toml", ".git"].into_iter().any(has))
}

/// Returns whether this tool wrote the file. Jest stores `.snap` files in directories of the same
/// name.
fn is_snapshot(entry: &DirEntry) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[a-z0-9_-]*_[0-9a-f]{16}\.snap$").expect("a valid regex"));
    entry.file_type().is_file()
        && entry
            .path()
            .parent()
            .is_some_and(|dir| dir.ends_with(SNAPSHOT_DIR))
        && NAME.is_match(&entry.file_name().to_string_lossy())
}

/// Removes a snapshot, and its directory if that becomes empty.
pub fn remove_snapshot(file: &Path) -> io::Result<()> {
    fs::remove_file(file)?;
    match file.parent().map(fs::remove_dir) {
        Some(Err(error)) if error.kind() != io::ErrorKind::DirectoryNotEmpty => Err(error),
        _ => Ok(()),
    }
}

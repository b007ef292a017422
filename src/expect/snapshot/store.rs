//! Where snapshots are kept: one file each, so that parallel cells never write the same one.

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

const FOLDER: &str = "__snapshots__";

/// Leaves room for the folders above it within the 260 characters of a Windows path.
const MAX_STEM: usize = 90;

/// Whose snapshot it is.
#[derive(Clone, Debug, Default)]
pub struct SnapshotKey {
    pub suite_file: PathBuf,
    pub profile: String,
    pub server: Option<String>,
    /// With its row.
    pub case: String,
    /// Such as "2" or "before-all 1". Empty for a case of one step.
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

    /// The stem is for people. The fingerprint tells apart names that it spells alike.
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
            .with_file_name(FOLDER)
            .join(format!("{stem}_{}.snap", fingerprint(&exact)))
    }
}

pub(super) fn fingerprint(text: &str) -> String {
    format!("{:016x}", crate::util::text::stable_hash(text))
}

pub(super) fn shown_name(file: &Path) -> String {
    format!(
        "{FOLDER}/{}",
        file.file_name().unwrap_or_default().display()
    )
}

/// A snapshot never holds a CR, so those of a checkout on Windows can go.
pub(super) fn read(file: &Path) -> io::Result<Option<String>> {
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

/// The snapshots of one run.
#[derive(Debug)]
pub struct Snapshots {
    pub(super) update: bool,
    written: Mutex<BTreeSet<PathBuf>>,
}

impl Snapshots {
    pub fn new(update: bool) -> Self {
        Self {
            update,
            written: Mutex::default(),
        }
    }

    /// The files that were new or changed.
    pub fn written(&self) -> Vec<PathBuf> {
        self.written
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .cloned()
            .collect()
    }

    pub(super) fn write(&self, file: &Path, text: &str) -> io::Result<()> {
        let folder = file.parent().unwrap_or(Path::new(FOLDER));
        fs::create_dir_all(folder)?;
        // Made by hand, because a temporary file is otherwise for its owner's eyes only.
        let mut draft =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        draft.write_all(text.as_bytes())?;
        draft.persist(file)?;
        self.written
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(file.to_owned());
        Ok(())
    }
}

/// The snapshots in and below `roots` that are not `used`.
pub fn unused_snapshots(roots: &[PathBuf], used: &HashSet<PathBuf>) -> Vec<PathBuf> {
    // They are about to be deleted, so another spelling of a path must not count as another file.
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
        && (entry.file_name() == "node_modules"
            || entry.file_name().as_encoded_bytes().starts_with(b".")
            || ["Cargo.toml", "CACHEDIR.TAG", ".git"].into_iter().any(has))
}

/// Jest keeps its own `.snap` files in folders of the same name.
fn is_snapshot(entry: &DirEntry) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[a-z0-9_-]*_[0-9a-f]{16}\.snap$").expect("a valid regex"));
    entry.file_type().is_file()
        && entry
            .path()
            .parent()
            .is_some_and(|folder| folder.ends_with(FOLDER))
        && NAME.is_match(&entry.file_name().to_string_lossy())
}

/// Removes its folder too, if that is left empty.
pub fn remove_snapshot(file: &Path) -> io::Result<()> {
    fs::remove_file(file)?;
    match file.parent().map(fs::remove_dir) {
        Some(Err(error)) if error.kind() != io::ErrorKind::DirectoryNotEmpty => Err(error),
        _ => Ok(()),
    }
}

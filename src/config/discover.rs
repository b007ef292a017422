//! This module finds the files of a project and derives their names.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::{DirEntry, WalkDir};

use super::Manifest;
use crate::{
    protocol::rules::Rule,
    syntax::document::{Diagnostic, Diagnostics},
    util::project_files,
};

pub(super) const DEFAULTS: &str = "_defaults.toml";
const DEFAULTS_FILE_NAMES: [&str; 3] = [DEFAULTS, "_defaults.TOML", "_defaults.Toml"];
pub(super) const SUITES: &str = "suites";
/// The directory beside a suite that holds the recordings of its mocks.
pub const RECORDINGS: &str = "__recordings__";
const SUITE_GLOBS: [&str; 2] = ["**/*.toml", "**/*_cases.json"];

/// Returns the suite and defaults files that the manifest's globs match.
pub(super) fn suite_files(
    root: &Path,
    manifest: &Manifest,
    diagnostics: &mut Diagnostics,
) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    match &manifest.suites {
        None => files.extend(suites_under(&root.join(SUITES), diagnostics)),
        Some(globs) => {
            for glob in globs {
                match find(root, &glob.value, diagnostics) {
                    Ok(found) if found.is_empty() => {
                        let message = format!("no file matches `{}`", glob.value);
                        diagnostics.warn(
                            Diagnostic::at(&glob.span, message).with_rule(Rule::UnmatchedFilter),
                        );
                    }
                    Ok(found) => files.extend(found),
                    Err(error) => diagnostics.add(Diagnostic::at(&glob.span, error.to_string())),
                }
            }
        }
    }
    files
}

/// Adds the suites under each path in `named` that contains none of `files`. Returns those paths.
pub(super) fn add_named(
    files: &mut BTreeSet<PathBuf>,
    named: &[PathBuf],
    diagnostics: &mut Diagnostics,
) -> Vec<PathBuf> {
    let is_outside = |path: &&PathBuf| !files.iter().any(|file| file.starts_with(path));
    let outside: Vec<_> = named.iter().filter(is_outside).cloned().collect();
    for path in &outside {
        files.extend(if path.is_dir() {
            suites_under(path, diagnostics)
        } else {
            vec![path.clone()]
        });
    }
    outside
}

/// Returns whether `path` is a file, or a directory with a file that could be a suite.
pub fn may_have_suites(path: &Path) -> bool {
    let mut found = suites_under(path, &mut Diagnostics::default()).into_iter();
    path.is_file() || found.any(|file| !file.ends_with("Cargo.toml"))
}

fn suites_under(dir: &Path, diagnostics: &mut Diagnostics) -> Vec<PathBuf> {
    let found = SUITE_GLOBS
        .iter()
        .flat_map(|glob| find(dir, glob, diagnostics));
    found.flatten().collect()
}

pub(super) fn profile_dir(root: &Path, manifest: &Manifest) -> PathBuf {
    let configured = manifest.profiles.as_ref();
    root.join(configured.map_or("profiles", |dir| &dir.value))
}

pub(super) fn profile_files(
    root: &Path,
    manifest: &Manifest,
    diagnostics: &mut Diagnostics,
) -> Vec<PathBuf> {
    let dir = profile_dir(root, manifest);
    if let Some(named) = &manifest.profiles
        && !dir.is_dir()
    {
        diagnostics.add(Diagnostic::at(
            &named.span,
            format!("could not find directory `{}`", named.value),
        ));
    }
    find(&dir, "*.toml", diagnostics).unwrap_or_default()
}

fn find(
    base: &Path,
    glob: &str,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<PathBuf>, globset::Error> {
    // Only the directory before the first wildcard needs to be searched.
    let wildcard = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
    let (dir, rest) = glob.split_at(glob[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let dir: PathBuf = base.join(dir).components().collect();
    if !dir.is_dir() {
        warn_if_dangling(&dir, diagnostics);
        return Ok(Vec::new());
    }
    let matcher: GlobMatcher = GlobBuilder::new(rest)
        .literal_separator(true)
        .build()?
        .compile_matcher();
    let depth = if rest.contains("**") {
        usize::MAX
    } else {
        rest.split('/').count()
    };
    let walk = WalkDir::new(&dir)
        .min_depth(1)
        .max_depth(depth)
        .follow_links(true);
    let is_wanted = |path: &Path| {
        path.strip_prefix(&dir).is_ok_and(|path| {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            matcher.is_match(path) || matcher.is_match(path.with_extension(extension))
        })
    };
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_ignored(entry)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => {
                files.push(entry.into_path());
            }
            // An unreadable suite must not be silently omitted from the run.
            Err(error)
                if error
                    .path()
                    .is_some_and(|path| !is_hidden(path) && (path.is_dir() || is_wanted(path))) =>
            {
                diagnostics.add(Diagnostic::new(error.to_string()));
            }
            Err(error) => {
                if let Some(path) = error
                    .path()
                    .filter(|path| !is_hidden(path) && error.depth() < depth)
                {
                    warn_if_dangling(path, diagnostics);
                }
            }
            Ok(_) => {}
        }
    }
    Ok(files)
}

/// Warns about a broken symbolic link, which may have pointed to a directory of suites.
fn warn_if_dangling(path: &Path, diagnostics: &mut Diagnostics) {
    if let (Ok(target), false) = (path.read_link(), path.exists()) {
        let message = format!(
            "{} links to {}, which does not exist",
            path.display(),
            target.display()
        );
        diagnostics.warn(Diagnostic::new(message).with_rule(Rule::BrokenLink));
    }
}

pub(super) fn is_defaults(path: &Path) -> bool {
    DEFAULTS_FILE_NAMES.iter().any(|name| path.ends_with(name))
}

fn is_ignored(entry: &DirEntry) -> bool {
    is_hidden(entry.path())
        || entry.file_name() == RECORDINGS
        || (entry.file_type().is_dir() && project_files::is_generated_dir(entry.path()))
}

/// Returns whether the name starts with a dot. Editors and macOS leave behind files such as
/// `.#orders.toml` and `._orders.toml`.
fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Returns the defaults files that `file` inherits from, outermost first.
pub(super) fn defaults_above(root: &Path, file: &Path) -> Vec<PathBuf> {
    let dirs = file.ancestors().skip(1).enumerate();
    let dirs = dirs.take_while(|(height, dir)| *height == 0 || dir.starts_with(root));
    let defaults_in = |dir: &Path| {
        DEFAULTS_FILE_NAMES
            .iter()
            .map(|name| dir.join(name))
            .find(|path| path.is_file())
    };
    let mut found: Vec<_> = dirs.filter_map(|(_, dir)| defaults_in(dir)).collect();
    found.retain(|defaults| !(is_defaults(file) && defaults.parent() == file.parent()));
    found.reverse();
    found
}

/// Formats a path for messages and reports, in the same way on every platform.
pub(super) fn display_path(root: &Path, path: &Path) -> String {
    let path = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

pub(super) fn suite_id(root: &Path, path: &Path) -> String {
    let bases = [&root.join(SUITES), root, path.parent().unwrap_or(root)];
    let base = bases.into_iter().find(|base| path.starts_with(base));
    display_path(base.unwrap_or(root), &path.with_extension(""))
}

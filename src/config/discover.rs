//! Finding the files of a project, and naming them.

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
const DEFAULTS_SPELLINGS: [&str; 3] = [DEFAULTS, "_defaults.TOML", "_defaults.Toml"];
pub(super) const SUITES: &str = "suites";
const SUITE_GLOBS: [&str; 2] = ["**/*.toml", "**/*_cases.json"];

/// The suite and defaults files that the manifest's globs find.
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
                            Diagnostic::at(&glob.span, message).of_rule(Rule::UnmatchedFilter),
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

/// Adds the files of the `named` paths that hold none of `files`, and gives those paths.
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

fn suites_under(folder: &Path, diagnostics: &mut Diagnostics) -> Vec<PathBuf> {
    let found = SUITE_GLOBS
        .iter()
        .flat_map(|glob| find(folder, glob, diagnostics));
    found.flatten().collect()
}

pub(super) fn profile_folder(root: &Path, manifest: &Manifest) -> PathBuf {
    let stated = manifest.profiles.as_ref();
    root.join(stated.map_or("profiles", |folder| &folder.value))
}

pub(super) fn profile_files(
    root: &Path,
    manifest: &Manifest,
    diagnostics: &mut Diagnostics,
) -> Vec<PathBuf> {
    let folder = profile_folder(root, manifest);
    if let Some(named) = &manifest.profiles
        && !folder.is_dir()
    {
        diagnostics.add(Diagnostic::at(
            &named.span,
            format!("there is no folder `{}`", named.value),
        ));
    }
    find(&folder, "*.toml", diagnostics).unwrap_or_default()
}

fn find(
    base: &Path,
    glob: &str,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<PathBuf>, globset::Error> {
    // Only the folder before the first wildcard needs walking.
    let wildcard = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
    let (folder, rest) = glob.split_at(glob[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let folder: PathBuf = base.join(folder).components().collect();
    if !folder.is_dir() {
        warn_if_dangling(&folder, diagnostics);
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
    let walk = WalkDir::new(&folder)
        .min_depth(1)
        .max_depth(depth)
        .follow_links(true);
    let is_wanted = |path: &Path| {
        path.strip_prefix(&folder).is_ok_and(|path| {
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
            // A suite that cannot be reached must not drop out of the run in silence.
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

/// A link that leads nowhere may have led to a folder of suites.
fn warn_if_dangling(path: &Path, diagnostics: &mut Diagnostics) {
    if let (Ok(target), false) = (path.read_link(), path.exists()) {
        let message = format!(
            "{} links to {}, which does not exist",
            path.display(),
            target.display()
        );
        diagnostics.warn(Diagnostic::new(message).of_rule(Rule::BrokenLink));
    }
}

pub(super) fn is_defaults(path: &Path) -> bool {
    DEFAULTS_SPELLINGS.iter().any(|name| path.ends_with(name))
}

fn is_ignored(entry: &DirEntry) -> bool {
    is_hidden(entry.path())
        || (entry.file_type().is_dir() && project_files::is_generated_dir(entry.path()))
}

/// Editors and macOS leave files such as `.#orders.toml` and `._orders.toml` about.
fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The defaults files that `file` inherits from, outermost first.
pub(super) fn defaults_above(root: &Path, file: &Path) -> Vec<PathBuf> {
    let folders = file.ancestors().skip(1).enumerate();
    let folders = folders.take_while(|(height, folder)| *height == 0 || folder.starts_with(root));
    let defaults_in = |folder: &Path| {
        DEFAULTS_SPELLINGS
            .iter()
            .map(|name| folder.join(name))
            .find(|path| path.is_file())
    };
    let mut found: Vec<_> = folders
        .filter_map(|(_, folder)| defaults_in(folder))
        .collect();
    found.retain(|defaults| !(is_defaults(file) && defaults.parent() == file.parent()));
    found.reverse();
    found
}

/// The path as messages and reports show it: the same on every system.
pub(super) fn shown(root: &Path, path: &Path) -> String {
    let path = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

pub(super) fn suite_id(root: &Path, path: &Path) -> String {
    let bases = [&root.join(SUITES), root, path.parent().unwrap_or(root)];
    let base = bases.into_iter().find(|base| path.starts_with(base));
    shown(base.unwrap_or(root), &path.with_extension(""))
}

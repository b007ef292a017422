//! This module reads and writes the surface files,
//! `suites/__surface__/PROFILE/SERVER.surface.json`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use walkdir::{DirEntry, WalkDir};

use super::model::Surface;
use crate::{
    config::{AD_HOC, Project},
    protocol::ListKind,
    syntax::document::{Diagnostic, JsonDialect, Source, parse_json},
    util::atomic_write::write_atomically,
};

const DIR: &str = "suites/__surface__";
const EXTENSION: &str = ".surface.json";
const VERSION: u64 = 2;
const ESCAPED_CHARS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub fn file(project: &Project, profile: &str, server: &str) -> PathBuf {
    let [profile, server] = [profile, server].map(|name| utf8_percent_encode(name, ESCAPED_CHARS));
    project
        .root
        .join(DIR)
        .join(profile.to_string())
        .join(format!("{server}{EXTENSION}"))
}

pub fn read(project: &Project, file: &Path) -> Result<Option<Surface>, Diagnostic> {
    // Any other error is reported by the read.
    if file.try_exists().is_ok_and(|exists| !exists) {
        return Ok(None);
    }
    let node = parse_json(
        &Source::read(file, &project.display_path(file))?,
        JsonDialect::Strict,
    )?;
    let mut stored = node.to_json();
    let invalid = |message: String| {
        Diagnostic::at(&node.span, message)
            .help("restore the file, or record it again with `--update`")
    };
    let server = match stored["version"].as_u64() {
        Some(1) => None,
        Some(VERSION) if stored["server"]["capabilities"].is_object() => {
            Some(stored["server"].take())
        }
        Some(VERSION) => {
            return Err(invalid(
                "`server.capabilities` is missing, or is not an object".to_owned(),
            ));
        }
        _ => {
            return Err(invalid(format!(
                "expected a surface of version 1 or {VERSION}, but its `version` is {}",
                stored["version"]
            )));
        }
    };
    let lists = ListKind::ALL
        .into_iter()
        .map(|kind| match stored[kind.name()].take() {
            Value::Object(items) if items.values().all(Value::is_object) => {
                Ok((kind.name().to_owned(), items.into()))
            }
            _ => Err(invalid(format!(
                "`{}` is missing, or is not an object of objects",
                kind.name()
            ))),
        });
    let lists = lists.collect::<Result<_, _>>()?;
    Ok(Some(Surface { server, lists }))
}

/// Writes a surface file. On failure, the existing file is unchanged.
pub fn write(project: &Project, file: &Path, surface: &Surface) -> Result<(), Diagnostic> {
    let mut stored = json!({ "version": VERSION, "server": surface.server });
    for (name, items) in &surface.lists {
        stored[name] = items.clone();
    }
    // Resolve symlinks first: writing through one would not be atomic.
    let target = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
    write_atomically(&target, |sink| writeln!(sink, "{stored:#}")).map_err(|error| {
        Diagnostic::new(format!(
            "failed to write {}: {error}",
            project.display_path(file)
        ))
    })
}

/// The surface file of a server that is no longer in its profile.
pub struct OrphanedFile {
    pub file: PathBuf,
    pub profile: String,
    pub server: String,
}

/// Finds the orphaned surface files. Each error is an unreadable directory, which may contain more.
pub fn orphans(project: &Project) -> Vec<Result<OrphanedFile, Diagnostic>> {
    let dir = project.root.join(DIR);
    if !dir.exists() {
        return Vec::new();
    }
    let is_declared = |orphan: &OrphanedFile| {
        let mut profiles = project.profiles.iter();
        profiles.any(|known| {
            *known.name == *orphan.profile && known.servers.contains_key(orphan.server.as_str())
        })
    };
    let walk = WalkDir::new(dir)
        .follow_links(true)
        .max_depth(2)
        .sort_by_file_name();
    let check_entry = |entry: walkdir::Result<DirEntry>| match entry {
        Ok(entry) => parse_entry(entry)
            .filter(|each| each.server != AD_HOC && !is_declared(each))
            .map(Ok),
        Err(error) => Some(Err(Diagnostic::new(format!(
            "cannot tell if a server or a profile was removed: {error}"
        )))),
    };
    walk.into_iter().filter_map(check_entry).collect()
}

/// Parses the profile and server from the path of a surface file. Returns `None` for any other
/// entry.
fn parse_entry(entry: DirEntry) -> Option<OrphanedFile> {
    let decode = |name: &str| percent_decode_str(name).decode_utf8_lossy().into_owned();
    let name = entry.file_name().to_str()?;
    if entry.depth() != 2 || name.starts_with('.') {
        return None;
    }
    Some(OrphanedFile {
        server: decode(name.strip_suffix(EXTENSION)?),
        profile: decode(entry.path().parent()?.file_name()?.to_str()?),
        file: entry.into_path(),
    })
}

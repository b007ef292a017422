//! This module saves the traffic of each failing case to its own file.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{
    events::CaseResult,
    report::escape::one_line,
    util::{atomic_write::write_atomically, text::abbreviate},
};

const MAX_LINE: usize = 1_000_000;
const MAX_NAME: usize = 100;

/// Removes an earlier run's transcripts, but keeps the subdirectories of other commands.
pub fn clear(dir: &Path) -> io::Result<()> {
    if !dir.is_dir() {
        return Ok(());
    }
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if !path.is_dir() {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// Returns the path of a case's transcript. The number distinguishes ids that differ only in letter
/// case, punctuation or a truncated suffix.
pub fn path(dir: &Path, case: &CaseResult) -> PathBuf {
    let id = case.id();
    let words = id.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let mut name = format!("{}-{}", case.index + 1, words.join("-"));
    name.truncate(MAX_NAME);
    dir.join(name + ".log")
}

pub fn save(path: &Path, transcript: &[String]) -> io::Result<()> {
    write_atomically(path, |sink| {
        let mut lines = transcript.iter().map(|line| abbreviate(line, MAX_LINE));
        lines.try_for_each(|line| writeln!(sink, "{}", one_line(&line)))
    })
}

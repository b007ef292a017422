//! This module checks the front matter of a `SKILL.md`, and compares copies of a skill.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use walkdir::WalkDir;

use crate::{
    protocol::rules::{Rule, Violation},
    syntax::document::Source,
};

pub const FILE: &str = "SKILL.md";
const NAME_LIMIT: usize = 64;
const DESCRIPTION_LIMIT: usize = 1024;

#[derive(Default, Deserialize)]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
}

pub fn check(dir: &Path) -> Vec<Violation> {
    let FrontMatter { name, description } = match front_matter(dir) {
        Ok(read) => read,
        Err(message) => return vec![Violation::new(Rule::SkillFrontMatter, message)],
    };
    let name = check_name(&name.unwrap_or_default(), dir)
        .map(|message| Violation::new(Rule::SkillName, message));
    let description = match description.unwrap_or_default().trim().chars().count() {
        0 => Some("it has no `description`".to_owned()),
        1..=DESCRIPTION_LIMIT => None,
        length => Some(format!("its `description` has {length} characters")),
    };
    name.into_iter()
        .chain(description.map(|message| Violation::new(Rule::SkillDescription, message)))
        .collect()
}

fn front_matter(dir: &Path) -> Result<FrontMatter, String> {
    let file = Source::read(&dir.join(FILE), FILE).map_err(|diagnostic| diagnostic.message)?;
    let mut lines = file.text.lines().map(str::trim_end);
    if lines.next() != Some("---") {
        return Err("its first line is not `---`".to_owned());
    }
    let length = lines
        .position(|line| line == "---")
        .ok_or("its front matter has no closing `---`")?;
    // Keep the first line, so that YAML line numbers match the file's.
    let yaml = Vec::from_iter(file.text.lines().take(1 + length)).join("\n");
    let read: Option<FrontMatter> = serde_saphyr::from_str(&yaml).map_err(|error| {
        format!(
            "failed to parse its front matter: {}",
            error.without_snippet()
        )
    })?;
    Ok(read.unwrap_or_default())
}

fn check_name(name: &str, dir: &Path) -> Option<String> {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    let dir = dir.file_name().unwrap_or_default();
    if name.is_empty() {
        Some("it has no `name`".to_owned())
    } else if !name.split('-').all(is_word) {
        Some(format!(
            "invalid name `{name}`: expected lowercase letters and digits, separated by single hyphens"
        ))
    } else if name.len() > NAME_LIMIT {
        Some(format!("its `name` has {} characters", name.len()))
    } else {
        (dir != name).then(|| {
            format!(
                "the name `{name}` does not match its directory, `{}`",
                dir.display()
            )
        })
    }
}

/// Returns the relative path of the first file that exists in both directories with different text.
pub fn first_difference(copy: &Path, source: &Path) -> Option<PathBuf> {
    let text = |path: PathBuf| {
        Some(
            Source::new("", &String::from_utf8_lossy(&fs::read(path).ok()?))
                .text
                .clone(),
        )
    };
    let files = WalkDir::new(copy).sort_by_file_name().into_iter().flatten();
    let mut names = files.filter_map(|file| Some(file.path().strip_prefix(copy).ok()?.to_owned()));
    names.find(|name| {
        text(copy.join(name))
            .zip(text(source.join(name)))
            .is_some_and(|(one, other)| one != other)
    })
}

//! This module checks a project's skills and plugin manifests, and compares copies of the skills.

use std::path::{Path, PathBuf};

use ignore::DirEntry;
use walkdir::WalkDir;

use super::{
    plugin::{self, ManifestCheck},
    skill,
};
use crate::{
    config::Project,
    protocol::rules::{Rule, Violation},
    util::{project_files, text::count},
};

const DEPTH_LIMIT: usize = 8;

/// The directories in which agents keep skills, relative to the home directory.
const SKILL_CACHES: [&str; 10] = [
    ".agents/skills",
    ".claude/skills",
    ".claude/plugins/cache",
    ".codex/skills",
    ".config/opencode/skills",
    ".cursor/skills",
    ".cursor/plugins",
    ".gemini/skills",
    ".openhands/skills",
    ".openhands/cache/skills",
];

/// The skills and plugin manifests found in a project.
pub struct SkillsAndPlugins<'p> {
    project: &'p Project,
    /// The directories that contain a `SKILL.md`.
    skills: Vec<PathBuf>,
    manifests: Vec<(PathBuf, ManifestCheck)>,
}

impl<'p> SkillsAndPlugins<'p> {
    pub fn scan(project: &'p Project) -> Self {
        let mut walk = project_files::walk(&project.root);
        walk.hidden(false).max_depth(Some(DEPTH_LIMIT));
        let (mut skills, mut manifests) = (Vec::new(), Vec::new());
        for file in walk.build().flatten().map(DirEntry::into_path) {
            if file.ends_with(skill::FILE) {
                skills.extend(file.parent().map(Path::to_owned));
            } else if plugin::MANIFESTS
                .iter()
                .any(|name| file.ends_with(Path::new(plugin::DIR).join(name)))
            {
                manifests.push((file.clone(), ManifestCheck::read(&file)));
            }
        }
        Self {
            project,
            skills,
            manifests,
        }
    }

    /// Describes what was found, or returns `None` if there is nothing to check.
    pub fn contents(&self) -> Option<String> {
        let (skills, manifests) = (self.skills.len(), self.manifests.len());
        (skills + manifests > 0).then(|| {
            format!(
                "{} and {}",
                count(skills, "skill"),
                count(manifests, "plugin manifest")
            )
        })
    }

    pub fn check(&self, home: Option<&Path>) -> Vec<Violation> {
        let mut all = Vec::new();
        let mut add = |file: &Path, found: Vec<Violation>| {
            all.extend(
                found
                    .into_iter()
                    .map(|each| each.about(self.project.display_path(file))),
            )
        };
        for (file, manifest) in &self.manifests {
            add(file, manifest.violations.clone());
        }
        for dir in &self.skills {
            let mut found = skill::check(dir);
            found.extend(self.check_copy(dir));
            add(&dir.join(skill::FILE), found);
        }
        if let Some(home) = home.filter(|_| !self.skills.is_empty()) {
            all.extend(cached_skills(home).filter_map(|cached| self.check_cached(&cached)));
        }
        all
    }

    fn check_copy(&self, copy: &Path) -> Option<Violation> {
        let is_listed = |skill: &Path| {
            self.manifests
                .iter()
                .flat_map(|(_, manifest)| &manifest.skills)
                .any(|path| skill.starts_with(path))
        };
        let relative = |skill: &Path| format!("/{}", self.project.display_path(skill));
        let is_in_plugin_dir =
            |skill: &Path| relative(skill).contains(&format!("/{}/", plugin::DIR));
        // Two plugins may have skills with the same name, and an agent's own directory is not a
        // source.
        let is_source = |other: &&PathBuf| {
            if is_in_plugin_dir(copy) {
                !is_in_plugin_dir(other)
            } else {
                is_listed(copy)
                    && (!is_listed(other)
                        || other.parent() == Some(&self.project.root.join("skills")))
                    && *other != copy
                    && !relative(other).contains("/.")
            }
        };
        let (source, file) = find_mismatch(copy, self.skills.iter().filter(is_source))?;
        Some(Violation::new(
            Rule::SkillCopy,
            format!(
                "this copy differs from {}",
                self.project.display_path(&source.join(file))
            ),
        ))
    }

    fn check_cached(&self, cached: &Path) -> Option<Violation> {
        let (source, file) = find_mismatch(cached, &self.skills)?;
        let message = format!(
            "it differs from the copy at {}",
            cached.join(&file).display()
        );
        Some(
            Violation::new(Rule::SkillCache, message)
                .about(self.project.display_path(&source.join(file))),
        )
    }
}

/// Returns a skill with the same name as `copy` and the file in which they differ, or `None` if any
/// skill of that name matches `copy`.
fn find_mismatch<'a>(
    copy: &Path,
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Option<(&'a PathBuf, PathBuf)> {
    let same_name = others
        .into_iter()
        .filter(|other| other.file_name() == copy.file_name());
    let differences: Option<Vec<_>> = same_name
        .map(|other| Some((other, skill::first_difference(copy, other)?)))
        .collect();
    differences?.pop()
}

fn cached_skills(home: &Path) -> impl Iterator<Item = PathBuf> {
    let walks = SKILL_CACHES.iter().flat_map(|cache| {
        let walk = WalkDir::new(home.join(cache))
            .max_depth(DEPTH_LIMIT)
            .follow_links(true);
        walk.into_iter()
            .filter_entry(|entry| !project_files::has_managed_name(entry.path()))
    });
    let files = walks
        .flatten()
        .filter(|entry| entry.file_name() == skill::FILE);
    files.filter_map(|file| file.path().parent().map(Path::to_owned))
}

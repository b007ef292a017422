//! This module checks a manifest in `.cursor-plugin/` and the paths that it refers to.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::{
    protocol::{
        json_schema::items,
        rules::{Rule, Violation},
    },
    syntax::document::{JsonDialect, Source, parse_json},
};

pub const DIR: &str = ".cursor-plugin";
pub const MANIFESTS: [&str; 2] = ["plugin.json", "marketplace.json"];
const PATH_KEYS: [&str; 7] = [
    "skills",
    "rules",
    "agents",
    "commands",
    "hooks",
    "mcpServers",
    "logo",
];

/// The result of reading and checking a plugin manifest.
#[derive(Default)]
pub struct ManifestCheck {
    /// The paths that contain the plugin's skills.
    pub skills: Vec<PathBuf>,
    pub violations: Vec<Violation>,
}

impl ManifestCheck {
    pub fn read(file: &Path) -> Self {
        let mut manifest = Self::default();
        let base = file.ancestors().nth(2).unwrap_or(file);
        match Source::read(file, "it").and_then(|source| parse_json(&source, JsonDialect::Strict)) {
            Ok(node) => manifest.check(&node.to_json(), base),
            Err(diagnostic) => {
                let line = diagnostic
                    .excerpt
                    .map(|at| format!(", on line {}", at.line));
                manifest.report(diagnostic.message + &line.unwrap_or_default());
            }
        }
        manifest
    }

    fn check(&mut self, declared: &Value, base: &Path) {
        for key in PATH_KEYS {
            let paths = items(&declared[key])
                .iter()
                .chain([&declared[key]])
                .filter_map(Value::as_str);
            for path in paths {
                let found = self.resolve_path(key, path, base);
                self.skills.extend(found.filter(|_| key == "skills"));
            }
        }
        if declared["skills"].is_null() {
            self.skills.push(base.join("skills"));
        }
        let plugins = base.join(
            declared["metadata"]["pluginRoot"]
                .as_str()
                .unwrap_or_default(),
        );
        for source in items(&declared["plugins"])
            .iter()
            .filter_map(|plugin| plugin["source"].as_str())
        {
            self.resolve_path("source", source, &plugins);
        }
    }

    /// Resolves a path from the manifest and checks that it exists. For a glob, only the directory
    /// before the first wildcard must exist.
    fn resolve_path(&mut self, key: &str, declared: &str, base: &Path) -> Option<PathBuf> {
        if declared.contains("://") {
            return None;
        }
        let is_plain = |part: &Component| {
            !part
                .as_os_str()
                .to_string_lossy()
                .contains(['*', '?', '[', '{'])
        };
        let path: PathBuf = Path::new(declared)
            .components()
            .take_while(is_plain)
            .collect();
        if path.has_root() || path.components().any(|part| part == Component::ParentDir) {
            self.report(format!(
                "`{key}` refers to `{declared}`, which is not a path within the plugin"
            ));
        } else if !base.join(&path).exists() {
            self.report(format!(
                "`{key}` refers to `{declared}`, which does not exist"
            ));
        }
        Some(base.join(path))
    }

    fn report(&mut self, message: String) {
        self.violations
            .push(Violation::new(Rule::PluginManifest, message));
    }
}

//! This module detects MCP servers in a workspace that declares none.

use cargo_metadata::{DependencyKind, Package, TargetKind};

use super::metadata::CargoWorkspace;
use crate::config::CrateSelection;

const SERVER_LIBRARIES: &[&str] = &[
    "rmcp",
    "rust-mcp-sdk",
    "pmcp",
    "turbomcp",
    "tower-mcp",
    "mcp-server",
    "mcp-core",
    "mcp-attr",
    "mcpkit",
    "poem-mcpserver",
];

/// A binary that is likely to be an MCP server.
pub struct DetectedServer {
    pub name: String,
    /// The crate to build. It names the binary only if the package has several.
    pub choice: CrateSelection,
    pub library: String,
}

impl CargoWorkspace {
    /// Returns the binaries that depend on an MCP server library, directly or through other
    /// workspace members.
    pub fn detect_servers(&self) -> Vec<DetectedServer> {
        let mut found = Vec::new();
        for package in &self.packages {
            let Some(library) = self.server_library(package, &mut Vec::new()) else {
                continue;
            };
            let bins = package
                .targets
                .iter()
                .filter(|target| target.kind.contains(&TargetKind::Bin));
            let is_only_bin = bins.clone().count() == 1;
            found.extend(bins.map(|bin| DetectedServer {
                name: bin.name.clone(),
                choice: CrateSelection {
                    package: package.name.to_string(),
                    bin: (!is_only_bin).then(|| bin.name.clone()),
                    example: None,
                    features: bin.required_features.clone(),
                    default_features: true,
                },
                library: library.to_owned(),
            }));
        }
        found
    }

    fn server_library<'a>(
        &'a self,
        package: &'a Package,
        seen: &mut Vec<&'a str>,
    ) -> Option<&'a str> {
        seen.push(&package.name);
        let mut dependencies = package
            .dependencies
            .iter()
            .filter(|each| each.kind == DependencyKind::Normal);
        dependencies.find_map(|dependency| {
            let has = |feature: &str| dependency.features.iter().any(|name| name == feature);
            let member = self
                .packages
                .iter()
                .find(|member| *member.name == dependency.name && dependency.path.is_some());
            match member {
                Some(member) if !seen.contains(&member.name.as_str()) => {
                    self.server_library(member, seen)
                }
                None if SERVER_LIBRARIES.contains(&dependency.name.as_str())
                    && (has("server") || !has("client")) =>
                {
                    Some(dependency.name.as_str())
                }
                _ => None,
            }
        })
    }
}

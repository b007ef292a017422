//! This module implements `import`, which converts JSON case files and the server lists of editors
//! and agents to TOML.

mod credentials;
mod server_entry;
mod server_lists;
mod server_tables;
mod variables;

pub use credentials::Credentials;

use std::{env, path::Path, sync::Arc};

use serde_json::json;

use self::variables::Directories;
use crate::{
    config::json_cases,
    syntax::{
        document::{Diagnostic, Diagnostics, JsonDialect, Node, Source, parse_json, parse_toml},
        toml_writer,
    },
};

/// Converts `source`, the text of the file at `path`, to TOML. The current directory is used as the
/// root.
pub fn to_toml(path: &Path, source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Option<String> {
    let name = &source.name;
    let file = parse(path, source, diagnostics)?;
    if file.get("test_cases").is_some() {
        let suite = toml_writer::file(&json_cases::as_suite(&file, diagnostics)?.to_json());
        if !suite.contains("[[case]]") && !diagnostics.has_errors() {
            return diagnostics.reject(Diagnostic::new(format!("{name} lists no cases")));
        }
        return Some(suite);
    }
    let mut projects = file
        .get("projects")
        .into_iter()
        .flat_map(Node::entries_or_empty);
    if projects.any(|it| {
        it.value
            .get("mcpServers")
            .is_some_and(|list| !list.entries_or_empty().is_empty())
    }) {
        diagnostics.warn(Diagnostic::new("the servers under `projects` are left out"));
    }
    let lists = server_lists::find(&file, path);
    if lists.is_empty() {
        return diagnostics.reject(
            Diagnostic::new(format!("{name} lists no servers and no cases")).help(
                "expected `mcpServers`, `servers`, `mcp`, `mcp_servers`, `context_servers`, \
             `test_cases`, or only servers by name; commented-out entries are not imported",
            ),
        );
    }
    let root = env::current_dir().and_then(dunce::canonicalize);
    let root = diagnostics.keep(root.map_err(|error| {
        Diagnostic::new(format!("failed to read the current directory: {error}"))
    }))?;
    let tables = server_tables::tables(name, &lists, &Directories::new(root, path), diagnostics)?;
    Some(toml_writer::file(&json!({ "server": tables })))
}

fn parse(path: &Path, source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Option<Node> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    // The extension does not reveal the format of a pipe, or of a copy such as `config.toml.bak`.
    let has_codex_table = || {
        source
            .text
            .lines()
            .any(|line| line.starts_with("[mcp_servers"))
    };
    if extension == "toml" || has_codex_table() {
        parse_toml(source, diagnostics)
    } else if extension == "yaml" || extension == "yml" {
        let message = format!(
            "{} is YAML, and only JSON and TOML can be imported",
            source.name
        );
        diagnostics.reject(Diagnostic::new(message))
    } else {
        diagnostics.keep(parse_json(source, JsonDialect::Editor))
    }
}

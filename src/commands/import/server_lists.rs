//! This module knows where each client lists servers in its settings, and which variable syntax it
//! uses.

use std::path::Path;

use super::variables::VariableSyntax;
use crate::syntax::document::{Entry, Node, NodeKind};

pub const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];

const LIST_PATHS: [(&[&str], VariableSyntax); 10] = [
    // Claude, Cursor, Windsurf, Cline, Gemini CLI and most others.
    (&["mcpServers"], VariableSyntax::Braces),
    (&["amp.mcpServers"], VariableSyntax::Braces),
    // VS Code: `mcp.json`, a workspace file, a dev container, `settings.json`.
    (&["servers"], VariableSyntax::Braces),
    (&["settings", "mcp", "servers"], VariableSyntax::Braces),
    (
        &["customizations", "vscode", "mcp", "servers"],
        VariableSyntax::Braces,
    ),
    (&["mcp.servers"], VariableSyntax::Braces),
    // VS Code's `settings.json` and OpenCode 2; OpenCode 1.
    (&["mcp", "servers"], VariableSyntax::OpenCode),
    (&["mcp"], VariableSyntax::OpenCode),
    // Codex.
    (&["mcp_servers"], VariableSyntax::Literal),
    // Zed.
    (&["context_servers"], VariableSyntax::Literal),
];

/// Returns the tables in `file` that map names to servers.
pub fn find<'a>(file: &'a Node, path: &Path) -> Vec<(&'a Node, VariableSyntax)> {
    let mut lists = Vec::new();
    for (keys, syntax) in LIST_PATHS {
        let list = keys.iter().try_fold(file, |node, key| node.get(key));
        // In a list without a wrapper key, a server may be named like a wrapper key.
        let Some(list) = list.filter(|list| !is_server(list)) else {
            continue;
        };
        if keys != ["mcp"] || list.get("servers").is_none_or(is_server) {
            lists.push((list, syntax));
        }
    }
    if lists.is_empty() && has_no_wrapper(file) {
        lists.push((file, VariableSyntax::Braces));
    }
    if path.ends_with(".gemini/settings.json") || path.ends_with("gemini-extension.json") {
        for (_, syntax) in &mut lists {
            *syntax = VariableSyntax::Shell;
        }
    }
    lists
}

/// Returns whether the entry is `$schema`, or a comment written as a key because JSON has no
/// comments.
pub fn is_comment(entry: &Entry) -> bool {
    entry.key.starts_with(['$', '_', '/', '#']) && !is_server(&entry.value)
}

fn has_no_wrapper(file: &Node) -> bool {
    let mut entries = file.entries_or_empty().iter().filter(|it| !is_comment(it));
    entries.clone().all(|entry| entry.value.entries().is_ok())
        && entries.any(|entry| is_server(&entry.value))
}

fn is_server(node: &Node) -> bool {
    let mut values = ["command"]
        .iter()
        .chain(&URL_KEYS)
        .filter_map(|key| node.get(key));
    values.any(|value| matches!(value.kind, NodeKind::String(_) | NodeKind::Array(_)))
}

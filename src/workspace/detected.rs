//! This module declares the servers that were found in a cargo workspace.

use serde_json::{Value, json};

use crate::{
    cargo::DetectedServer,
    syntax::document::{Node, Source},
};

/// Returns the keys of the `[[server]]` table that declares the server.
pub fn server_table(DetectedServer { name, choice, .. }: &DetectedServer) -> Value {
    let mut table = json!({ "name": name, "package": choice.package });
    if let Some(bin) = &choice.bin {
        table["bin"] = json!(bin);
    }
    if !choice.features.is_empty() {
        table["features"] = json!(choice.features);
    }
    table
}

/// Returns the same table as if it had been read from a file.
pub fn server_node(server: &DetectedServer) -> Node {
    let line = format!(
        "the binary `{}` of the package `{}`",
        server.name, server.choice.package
    );
    let span = Source::new("the workspace", &line).span(0..0);
    Node::from_json(server_table(server), &span)
}

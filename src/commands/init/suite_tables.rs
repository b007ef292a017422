//! This module drafts the `[suite]` and `[[server]]` tables of a suite that `init` writes.

use std::path::Path;

use serde_json::{Value, json};

use super::Inventory;
use crate::{
    cargo::CargoWorkspace,
    commands::import::Credentials,
    config::AD_HOC,
    plan::ServerTarget,
    secrets::MaskPurpose,
    syntax::vars,
    util::text,
    workspace::{Workspace, server_table},
};

/// Returns the server's name in the suite, and the tables that come before the cases.
pub fn header(
    server: &str,
    inventory: &Inventory,

    args: &[String],
    targets: &[ServerTarget],
    workspace: &Workspace,
) -> (String, Value) {
    let table = match server {
        AD_HOC => ad_hoc_table(inventory, workspace),
        _ => workspace
            .detected
            .iter()
            .find(|each| each.name == server)
            .map(|server| {
                let mut table = server_table(server);
                if !args.is_empty() {
                    table["args"] = args.into();
                    Credentials::default().hide_in_server(&mut table);
                }
                table
            }),
    };
    let name = table
        .as_ref()
        .and_then(|table| table["name"].as_str())
        .unwrap_or(server)
        .to_owned();
    let mut head = json!({ "suite": { "server": name } });
    let tried = Vec::from_iter(
        targets
            .iter()
            .filter(|target| *target.server.name == *server && target.skip.is_none())
            .map(|target| &*target.profile.name),
    );
    if tried.len() < workspace.project.profiles.len() {
        head["suite"]["profiles"] = tried.into();
    }
    if let Some(table) = table {
        head["server"] = json!([table]);
    }
    (name, head)
}

/// Returns the table of the ad hoc server, without absolute paths into the project or credentials.
fn ad_hoc_table(inventory: &Inventory, workspace: &Workspace) -> Option<Value> {
    let mut table = workspace.options.ad_hoc.table().ok()??.to_json();
    if let Some(cargo) = &workspace.cargo {
        prefer_package(&mut table, cargo);
    }
    let root = vars::escape(&workspace.project.root.to_string_lossy());
    for key in ["command", "cwd"] {
        if let Some(inside) = table[key]
            .as_str()
            .and_then(|path| Path::new(path).strip_prefix(&root).ok())
        {
            let parts = ["${root}".into()]
                .into_iter()
                .chain(inside.iter().map(|part| part.to_string_lossy()));
            table[key] = Vec::from_iter(parts).join("/").into();
        }
    }
    let fields = table.as_object_mut()?;
    fields.retain(|key, value| {
        ![json!([]), json!({})].contains(value) && (key != "cwd" || *value != "${root}")
    });
    let mut name = text::slug(inventory.name.as_deref().unwrap_or_default());
    if name.is_empty() || workspace.project.server_names.contains(&name) {
        name = "server".to_owned();
    }
    fields.shift_insert(0, "name".to_owned(), name.into());
    for arg in fields
        .get_mut("args")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        *arg = workspace
            .replace_secrets(arg.as_str()?, MaskPurpose::Stored)
            .into();
    }
    Credentials::default().hide_in_server(&mut table);
    Some(table)
}

/// Replaces a `command` that cargo built by `package`, so that every run rebuilds it.
fn prefer_package(table: &mut Value, workspace: &CargoWorkspace) {
    let choice = table["command"]
        .as_str()
        .and_then(|path| workspace.source_of(Path::new(path)));
    let (Some(choice), Some(fields)) = (choice, table.as_object_mut()) else {
        return;
    };
    fields.shift_remove("command");
    let keys = [
        ("package", json!(choice.package)),
        ("bin", json!(choice.bin)),
        ("example", json!(choice.example)),
        ("features", json!(choice.features)),
    ];
    for (key, value) in keys.into_iter().rev().filter(|(_, value)| !value.is_null()) {
        fields.shift_insert(0, key.to_owned(), value);
    }
}

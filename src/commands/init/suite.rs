//! This module renders the text of a starter suite.

use serde_json::Value;

use super::inventory::{Inventory, TrialCall};
use crate::{
    commands::draft,
    protocol::ListKind,
    syntax::{
        toml_writer::{self, comment},
        vars,
    },
};

const INTRODUCTION: &str = "\
Run this with `cargo mcp-test`. The tool cases only check the type of the response, so add more:

    expect.text.contains = \"hello\"
    expect.json.\"$.rows\".length.ge = 1
    expect.error.message.contains = \"not found\"
    expect.snapshot = true";

/// Renders the suite. `head` contains the `[suite]` table, and the `[[server]]` if no other file
/// declares it.
pub fn suite(head: &Value, inventory: &Inventory) -> String {
    let mut sections = vec![
        comment(INTRODUCTION),
        toml_writer::file(head),
        handshake_case(inventory),
    ];
    sections.extend(
        inventory
            .lists
            .iter()
            .map(|(kind, keys)| list_case(&format!("lists its {}", kind.name()), *kind, keys)),
    );
    let (cases, drafts): (Vec<_>, Vec<_>) = inventory
        .tools
        .iter()
        .partition(|(_, trial)| trial.expectation.is_ok());
    sections.extend(
        cases
            .into_iter()
            .map(|(name, trial)| tool_case(name, trial)),
    );
    if !drafts.is_empty() {
        sections.push(comment(
            "Drafts: give each real arguments and an expectation, and remove its `skip`.",
        ));
        sections.extend(
            drafts
                .into_iter()
                .map(|(name, trial)| tool_case(name, trial)),
        );
    }
    let (kind, keys) = inventory
        .lists
        .first()
        .map_or((ListKind::Tools, &[][..]), |(kind, keys)| (*kind, keys));
    sections.push(format!(
        "{}{}tags = [\"smoke\"]\nrequire-env = [\"LIVE_BACKEND_TOKEN\"]\n",
        comment("A smoke test only reads, and is skipped until its credential is in the environment or in `.env`.\nRun just these with `cargo mcp-test --tag smoke`."),
        list_case("reaches the live backend", kind, &keys[..keys.len().min(1)]),
    ));
    sections.join("\n")
}

/// Returns the first case. It runs before the shared server starts, so that a server which locks
/// its files is never started twice at once.
fn handshake_case(inventory: &Inventory) -> String {
    let expectation = match inventory.name.as_deref().filter(|_| !inventory.name_varies) {
        Some(name) => format!("\"$.server.name\" = {}", toml_writer::data(&name.into())),
        None => "\"$.capabilities\".type = \"object\"".to_owned(),
    };
    format!("[[case]]\nname = \"introduces itself\"\nhandshake = true\nexpect.json.{expectation}\n")
}

fn list_case(name: &str, kind: ListKind, keys: &[String]) -> String {
    let expectation = match (kind, keys) {
        // The list of resources depends on the server's data.
        (ListKind::Resources, _) => "uris.type = \"array\"".to_owned(),
        (_, []) => "names.type = \"array\"".to_owned(),
        _ => format!("names.contains-all = {}", toml_writer::data(&keys.into())),
    };
    format!(
        "[[case]]\nname = \"{name}\"\nlist = \"{}\"\nexpect.{expectation}\n",
        kind.name()
    )
}

fn tool_case(
    tool: &str,
    TrialCall {
        description,
        arguments,
        expectation,
    }: &TrialCall,
) -> String {
    let head = draft::tool_case(
        &format!("calls {tool}"),
        None,
        tool,
        &vars::escape_all(arguments.clone()),
    );
    let tail = match expectation {
        Ok(line) => (*line).to_owned(),
        Err(reason) => format!("skip = {}\n", toml_writer::string(reason)),
    };
    comment(description) + &head + &tail
}

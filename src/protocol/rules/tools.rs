//! Checks the names, descriptions and schemas in a list of tools.

use std::collections::HashSet;

use serde_json::Value;

use super::{Rule, Violation, schemas::ToolSchema};
use crate::protocol::Revision;

const NAME_LIMIT: usize = 64;

pub fn check(tools: &[Value], revision: Revision) -> Vec<Violation> {
    if tools.is_empty() {
        return vec![Violation::new(
            Rule::NoTools,
            "the `tools` capability is declared, but the list is empty",
        )];
    }
    let (mut all, mut names) = (Vec::new(), HashSet::new());
    for tool in tools {
        // `bad-result` reports a tool without a name.
        let Some(name) = tool["name"].as_str() else {
            continue;
        };
        let mut found = Vec::from_iter(check_name(name));
        if !names.insert(name) {
            found.push(Violation::new(
                Rule::ToolName,
                "it is listed more than once",
            ));
        }
        if tool["description"]
            .as_str()
            .is_none_or(|text| text.trim().is_empty())
        {
            found.push(Violation::new(Rule::NoDescription, "it has no description"));
        }
        for key in ["inputSchema", "outputSchema"] {
            let root = &tool[key];
            if !root.is_null() {
                found.extend(
                    ToolSchema {
                        key,
                        root,
                        revision,
                    }
                    .check(),
                );
            }
        }
        all.extend(found.into_iter().map(|violation| violation.about(name)));
    }
    all
}

fn check_name(name: &str) -> Option<Violation> {
    let invalid = name
        .chars()
        .find(|&c| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    let detail = match (invalid, name.len()) {
        (Some(invalid), _) => format!("its name has the character {invalid:?}"),
        (None, 1..=NAME_LIMIT) => return None,
        (None, length) => format!("its name has {length} characters"),
    };
    Some(Violation::new(Rule::ToolName, detail))
}

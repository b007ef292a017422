//! This module converts a JSON case file to the equivalent suite. Every value keeps its span, so
//! that errors and failures point into the JSON file.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{
    syntax::{
        document::{Diagnostic, Diagnostics, Entry, Fields, Node, NodeKind, Span},
        vars,
    },
    util::text,
};

const SCRIPT_TIMEOUT: &str = "50m";
const SHELL: [&str; 2] = if cfg!(windows) {
    ["cmd", "/C"]
} else {
    ["sh", "-c"]
};

/// Converts a parsed JSON case file to a suite document.
pub fn as_suite(file: &Node, diagnostics: &mut Diagnostics) -> Option<Node> {
    let mut reader = JsonCaseReader {
        diagnostics,
        ignored: IndexMap::new(),
    };
    let suite = reader.suite(file);
    if let Some((_, first)) = reader.ignored.first() {
        let message = format!(
            "these keys are ignored: {}",
            text::quoted_list(reader.ignored.keys())
        );
        reader.diagnostics.warn(Diagnostic::at(first, message));
    }
    suite
}

struct JsonCaseReader<'a> {
    diagnostics: &'a mut Diagnostics,
    /// The unknown keys, each with the span of its first occurrence.
    ignored: IndexMap<&'a str, &'a Span>,
}

impl<'a> JsonCaseReader<'a> {
    fn suite(&mut self, file: &'a Node) -> Option<Node> {
        let mut fields = self.fields(file, "a case file", &["test_cases", "scripts"])?;
        let tools = fields.require("test_cases", Node::entries)?;
        let options = json!({ "verdict": "envelope", "missing-tool": "skip", "parallel": false });
        let mut suite = Node::from_json(json!({ "suite": options }), &file.span);

        if let Some(scripts) = file.get("scripts") {
            self.fields(scripts, "`scripts`", &["pre_test", "post_test"]);
            for (key, hook) in [("pre_test", "setup"), ("post_test", "teardown")] {
                if let Some(step) = scripts.get(key).and_then(|script| self.script(script)) {
                    set(&mut suite, hook, array(vec![step], &scripts.span));
                }
            }
        }

        let (mut cases, mut uses) = (Vec::new(), HashMap::new());
        for tool in tools {
            for case in self
                .diagnostics
                .keep(tool.value.array())
                .unwrap_or_default()
            {
                cases.extend(self.case(tool, case, &mut uses));
            }
        }
        set(&mut suite, "case", array(cases, &file.span));
        Some(suite)
    }

    fn script(&mut self, script: &'a Node) -> Option<Node> {
        let mut fields = self.fields(script, "a script", &["command", "description"])?;
        let command = fields.require("command", Node::name)?;
        let run = [SHELL[0], SHELL[1], &vars::escape(&command.value)];
        Some(Node::from_json(
            json!({ "run": run, "timeout": SCRIPT_TIMEOUT }),
            &command.span,
        ))
    }

    /// Converts one case. `uses` counts the names seen so far, because the format allows duplicate
    /// names but ids must be unique.
    fn case(
        &mut self,
        tool: &Entry,
        written: &'a Node,
        uses: &mut HashMap<String, usize>,
    ) -> Option<Node> {
        let known = [
            "name",
            "parameters",
            "description",
            "expect_error",
            "expect",
        ];
        let mut fields = self.fields(written, "a case", &known)?;
        let name = fields.require("name", Node::name);
        let expects_error = fields.get("expect_error", Node::bool) == Some(true);
        let has_parameters = fields.get("parameters", |node| match node.kind {
            NodeKind::Null => Ok(false),
            _ => node.entries().map(|entries| !entries.is_empty()),
        });
        let paths = fields
            .nested("expect", read_paths)
            .filter(|paths| !paths.entries_or_empty().is_empty());

        let name = name?;
        let mut id = format!("{}:{}", tool.key, name.value);
        let count = *uses
            .entry(id.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if count > 1 {
            id += &format!(" [{count}]");
        }
        let mut case = Node::from_json(
            json!({ "name": id, "tool": vars::escape(&tool.key) }),
            &name.span,
        );
        if let Some(description) = written.get("description") {
            set(&mut case, "description", description.clone());
        }
        if let Some(parameters) = written
            .get("parameters")
            .filter(|_| has_parameters == Some(true))
        {
            set(
                &mut case,
                "args",
                Node::from_json(vars::escape_all(parameters.to_json()), &parameters.span),
            );
        }
        let error = written.get("expect_error").filter(|_| expects_error);
        for (key, node) in [("error", error.cloned()), ("json", paths)] {
            if let Some(node) = node {
                let mut expect = Node::from_json(json!({}), &node.span);
                set(&mut expect, key, node);
                set(&mut case, "expect", expect);
            }
        }
        Some(case)
    }

    /// Opens a table and records its unknown keys, which are not errors in this format.
    fn fields<'p>(
        &'p mut self,
        node: &'a Node,
        table_name: &'a str,
        known: &[&str],
    ) -> Option<Fields<'a, 'p>> {
        let entries = node.entries_or_empty();
        for entry in entries
            .iter()
            .filter(|entry| !known.contains(&entry.key.as_str()))
        {
            self.ignored.entry(&entry.key).or_insert(&entry.span);
        }
        let present = Vec::from_iter(entries.iter().map(|entry| entry.key.as_str()));
        Fields::new(node, table_name, &[&present], self.diagnostics)
    }
}

/// Converts `expect` to a table of JSONPaths into the response and their matchers.
fn read_paths(expect: &Node, diagnostics: &mut Diagnostics) -> Option<Node> {
    let known = ["results_count", "metadata", "metadata_absent"];
    let mut fields = Fields::new(expect, "`expect`", &[&known], diagnostics)?;
    let mut paths = Node::from_json(json!({}), &expect.span);
    let mut add =
        |path: &str, matchers, span: &Span| set(&mut paths, path, Node::from_json(matchers, span));

    if let Some(count) = fields.get("results_count", |node| Ok(node.spanned(node.count()?))) {
        add(
            "$.results",
            json!({ "type": "array", "length": count.value }),
            &count.span,
        );
    }
    for entry in fields.get("metadata", Node::entries).unwrap_or_default() {
        add(
            &metadata_path(&entry.key),
            json!({ "equals": vars::escape_all(entry.value.to_json()) }),
            &entry.span,
        );
    }
    for key in fields
        .list("metadata_absent", Node::name)
        .unwrap_or_default()
    {
        add(
            &metadata_path(&key.value),
            json!({ "exists": false }),
            &key.span,
        );
    }
    Some(paths)
}

fn metadata_path(key: &str) -> String {
    let is_plain = key.starts_with(char::is_alphabetic)
        && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain {
        format!("$.metadata.{key}")
    } else {
        format!("$.metadata[{}]", Value::from(vars::escape(key)))
    }
}

fn set(table: &mut Node, key: &str, value: Node) {
    table.merge_entry(&Entry {
        key: key.to_owned(),
        span: value.span.clone(),
        value,
    });
}

fn array(items: Vec<Node>, span: &Span) -> Node {
    Node {
        kind: NodeKind::Array(items),
        span: span.clone(),
    }
}

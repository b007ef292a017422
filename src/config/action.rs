//! This module defines the kinds of step and reads a step's action.
//!
//! To add a kind, add a variant to [`Action`], a row to `KINDS`, and the reader that the row names.

use std::sync::LazyLock;

use serde_json::json;

use super::{
    agent::{self, AgentStep},
    keys::Key,
    shared_keys::{self, EnvTable},
    value_schemas,
};
use crate::{
    expect::ResponseKind,
    protocol::ListKind,
    syntax::{
        document::{Diagnostic, Fields, Node, NodeKind},
        vars::{Template, Text},
    },
    util::{numbers, text},
};

/// A kind of step: how it is written, and how it is read.
struct ActionKind {
    /// The key whose presence selects this kind.
    key: Key,
    /// The other keys that this kind accepts. Kinds that share a key must share its constant.
    options: &'static [Key],
    read: fn(&mut Fields) -> Option<Action>,
}

#[rustfmt::skip]
const ARGS: Key = Key::new("args", value_schemas::arguments, "The arguments of a tool or prompt: a table, or a string of JSON.");

/// The kinds of step, with one row for each variant of [`Action`].
#[rustfmt::skip]
const KINDS: &[ActionKind] = &[
    ActionKind {
        key: Key::new("tool", value_schemas::string, "Call this tool."),
        options: &[ARGS],
        read: read_tool,
    },
    ActionKind {
        key: Key::new("resource", value_schemas::string, "Read the resource at this URI."),
        options: &[],
        read: read_resource,
    },
    ActionKind {
        key: Key::new("prompt", value_schemas::string, "Get this prompt."),
        options: &[ARGS],
        read: read_prompt,
    },
    ActionKind {
        key: Key::new("list", || json!({ "enum": ListKind::ALL.map(ListKind::name) }), "Fetch every page of this list."),
        options: &[],
        read: read_list,
    },
    ActionKind {
        key: Key::new("request", value_schemas::string, "Send a request with this method."),
        options: &[
            Key::new("params", value_schemas::arguments, "The parameters of a request."),
        ],
        read: read_request,
    },
    ActionKind {
        key: Key::new("write", value_schemas::string, "Write a file under `${tmp}`."),
        options: &[
            Key::new("content", value_schemas::any, "What to write."),
        ],
        read: read_write,
    },
    ActionKind {
        key: Key::new("run", value_schemas::command, "Run a program, without a shell."),
        options: &[
            Key::new("env", value_schemas::environment, "Variables for the program."),
            Key::new("cwd", value_schemas::string, "The program's working directory, relative to the project root."),
            Key::new("stdin", value_schemas::string, "The program's input."),
        ],
        read: read_run,
    },
    ActionKind {
        key: Key::new("agent", agent::runtimes_schema, "Give these agents a task."),
        options: agent::KEYS,
        read: read_agent,
    },
];

/// The keys of all kinds, once each, in the order in which the editor schema lists them.
pub(super) static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let mut keys = Vec::from_iter(KINDS.iter().map(|kind| kind.key));
    let options = KINDS.iter().flat_map(|kind| kind.options);
    for option in agent::KEYS.iter().chain(options) {
        if !keys.iter().any(|key| key.name == option.name) {
            keys.push(*option);
        }
    }
    keys
});

/// Returns the keys that select a kind of step.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|kind| kind.key.name)
}

/// An action is what a step does. Each step has exactly one.
#[derive(Debug)]
pub enum Action {
    Tool {
        name: Text,
        args: Option<Template>,
    },
    Resource(Text),
    Prompt {
        name: Text,
        args: Option<Template>,
    },
    List(ListKind),
    Request {
        method: Text,
        params: Option<Template>,
    },
    Write {
        path: Text,
        content: Template,
    },
    Run(Box<RunCommand>),
    Agent(Box<AgentStep>),
}

/// The program that a `run` step starts, with its arguments, environment and input.
#[derive(Debug)]
pub struct RunCommand {
    pub program: Text,
    pub args: Vec<Text>,
    pub env: EnvTable,
    pub cwd: Option<Text>,
    pub stdin: Option<Text>,
}

impl Action {
    pub(super) fn read(fields: &mut Fields) -> Option<Self> {
        (find_kind(fields)?.read)(fields)
    }

    /// Returns the kind of response that the action produces.
    pub fn response_kind(&self) -> ResponseKind {
        match self {
            Self::Tool { .. } => ResponseKind::Tool,
            Self::Resource(_) => ResponseKind::Resource,
            Self::Prompt { .. } => ResponseKind::Prompt,
            Self::List(kind) => ResponseKind::List(*kind),
            Self::Request { .. } => ResponseKind::Request,
            Self::Write { .. } => ResponseKind::Write,
            Self::Run(_) => ResponseKind::Run,
            Self::Agent(_) => ResponseKind::Agent,
        }
    }

    /// Returns whether the action uses a server.
    pub fn needs_server(&self) -> bool {
        match self {
            Self::Tool { .. }
            | Self::Resource(_)
            | Self::Prompt { .. }
            | Self::List(_)
            | Self::Request { .. }
            | Self::Agent(_) => true,
            Self::Write { .. } | Self::Run(_) => false,
        }
    }

    /// Returns whether the step starts a program of its own, which may depend on any source file.
    pub fn starts_program(&self) -> bool {
        match self {
            Self::Run(_) | Self::Agent(_) => true,
            Self::Tool { .. }
            | Self::Resource(_)
            | Self::Prompt { .. }
            | Self::List(_)
            | Self::Request { .. }
            | Self::Write { .. } => false,
        }
    }

    /// Calls `visit` with every string that may contain variables.
    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        match self {
            Self::Tool { name, args }
            | Self::Prompt { name, args }
            | Self::Request {
                method: name,
                params: args,
            } => {
                visit(name);
                if let Some(args) = args {
                    args.visit(visit);
                }
            }
            Self::Resource(uri) => visit(uri),
            Self::List(_) => {}
            Self::Agent(agent_step) => agent_step
                .skill
                .iter()
                .chain([&agent_step.task])
                .for_each(visit),
            Self::Write { path, content } => {
                visit(path);
                content.visit(visit);
            }
            Self::Run(command) => {
                visit(&command.program);
                let env = command.env.iter().flat_map(|(_, value)| value);
                let texts = command
                    .args
                    .iter()
                    .chain(&command.cwd)
                    .chain(&command.stdin);
                texts.chain(env).for_each(visit);
            }
        }
    }
}

fn read_tool(fields: &mut Fields) -> Option<Action> {
    let args = fields.get("args", read_object);
    let name = fields.get("tool", Text::read)?;
    Some(Action::Tool { name, args })
}

fn read_resource(fields: &mut Fields) -> Option<Action> {
    fields.get("resource", Text::read).map(Action::Resource)
}

fn read_prompt(fields: &mut Fields) -> Option<Action> {
    let args = fields.get("args", read_object);
    let name = fields.get("prompt", Text::read)?;
    Some(Action::Prompt { name, args })
}

fn read_list(fields: &mut Fields) -> Option<Action> {
    let kinds = ListKind::ALL.map(|kind| (kind.name(), kind));
    fields
        .get("list", |node| node.choice(&kinds))
        .map(Action::List)
}

fn read_request(fields: &mut Fields) -> Option<Action> {
    let params = fields.get("params", read_object);
    let method = fields.get("request", Text::read)?;
    Some(Action::Request { method, params })
}

fn read_write(fields: &mut Fields) -> Option<Action> {
    let content = fields.require("content", Template::read);
    let path = fields.get("write", read_fixture_path)?;
    Some(Action::Write {
        path,
        content: content?,
    })
}

fn read_agent(fields: &mut Fields) -> Option<Action> {
    AgentStep::read(fields).map(|step| Action::Agent(Box::new(step)))
}

fn read_run(fields: &mut Fields) -> Option<Action> {
    let words = fields.get("run", |node| {
        let words = shared_keys::read_words(node)?.into_iter();
        words
            .map(|word| Text::parse(&word.value, &word.span))
            .collect::<Result<Vec<_>, _>>()
    });
    let env = shared_keys::read_env(fields);
    let (cwd, stdin) = (
        fields.get("cwd", Text::read),
        fields.get("stdin", Text::read),
    );
    let mut words = words?.into_iter();
    Some(Action::Run(Box::new(RunCommand {
        program: words.next()?,
        args: words.collect(),
        env,
        cwd,
        stdin,
    })))
}

/// Finds the kind of the step, and reports any keys that belong to other kinds.
fn find_kind(fields: &mut Fields) -> Option<&'static ActionKind> {
    let Some(kind) = KINDS.iter().find(|kind| fields.has(kind.key.name)) else {
        fields.report_missing(&format!("an action: one of {}", text::quoted_list(names())));
        return None;
    };
    let action = kind.key.name;
    for key in KEYS.iter().map(|key| key.name) {
        if key == action || !fields.has(key) || kind.options.iter().any(|option| option.name == key)
        {
            continue;
        }
        let reason = if names().any(|other| other == key) {
            format!("cannot be used with `{action}`: a step has only one action")
        } else {
            format!("cannot be used with `{action}`")
        };
        fields.forbid(&[key], &reason);
    }
    Some(kind)
}

/// Reads the path of a `write` step. Whether it is under `${tmp}` is checked after expansion.
fn read_fixture_path(node: &Node) -> Result<Text, Diagnostic> {
    let path = Text::read(node)?;
    match path.as_literal() {
        Some(_) => Err(
            Diagnostic::at(&node.span, "`write` can create files only under ${tmp}")
                .help(r#"for example, "${tmp}/input.txt""#),
        ),
        None => Ok(path),
    }
}

/// Reads a table, a JSON string, or a single variable that contains either.
fn read_object(node: &Node) -> Result<Template, Diagnostic> {
    match &node.kind {
        NodeKind::Table(_) => Template::read(node),
        _ => Template::read(&expand_json(node)?),
    }
}

/// Parses a JSON string into a table. This happens before variables are expanded, so that no value
/// can change the structure.
pub(super) fn expand_json(node: &Node) -> Result<Node, Diagnostic> {
    let written = match &node.kind {
        NodeKind::Table(_) => return Ok(node.clone()),
        NodeKind::String(written) => written,
        _ => return Err(node.mismatch("a table, or a string of JSON")),
    };
    if written.starts_with("${") && written.find('}') == Some(written.len() - 1) {
        return Ok(node.clone());
    }
    let value: serde_json::Value = serde_json::from_str(written).map_err(|error| {
        let diagnostic =
            Diagnostic::at(&node.span, format!("invalid JSON in this string: {error}"));
        if written.contains("${") {
            diagnostic.help(r#"put variables in quotes: "${n}" keeps the type of `n`"#)
        } else {
            diagnostic
        }
    })?;
    numbers::check_exact(written).map_err(|message| Diagnostic::at(&node.span, message))?;
    let parsed = Node::from_json(value, &node.span);
    parsed
        .entries()
        .map_err(|_| parsed.mismatch("a JSON object"))?;
    Ok(parsed)
}

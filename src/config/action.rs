//! The one thing that a step does.

use super::{AgentStep, EnvTable, shared_keys};
use crate::{
    expect::ResponseKind,
    protocol::ListKind,
    syntax::{
        document::{Diagnostic, Fields, Node, NodeKind},
        vars::{Template, Text},
    },
    util::{numbers, text},
};

/// Each action, with the keys that go with it.
pub(super) const ACTIONS: &[(&str, &[&str])] = &[
    ("tool", &["args"]),
    ("resource", &[]),
    ("prompt", &["args"]),
    ("list", &[]),
    ("request", &["params"]),
    ("write", &["content"]),
    ("run", &["env", "cwd", "stdin"]),
    (
        "agent",
        &[
            "task",
            "skill",
            "allow-commands",
            "skip-permissions",
            "skip-on",
        ],
    ),
];

#[rustfmt::skip]
pub(super) const KEYS: &[&str] = &[
    "tool", "resource", "prompt", "list", "request", "write", "run", "args", "params", "content",
    "env", "cwd", "stdin",
    "agent", "task", "skill", "allow-commands", "skip-permissions", "skip-on",
];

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
        match the_one_action(fields)? {
            "tool" => {
                let args = fields.get("args", read_object);
                let name = fields.get("tool", Text::read)?;
                Some(Self::Tool { name, args })
            }
            "resource" => fields.get("resource", Text::read).map(Self::Resource),
            "prompt" => {
                let args = fields.get("args", read_object);
                let name = fields.get("prompt", Text::read)?;
                Some(Self::Prompt { name, args })
            }
            "list" => {
                let kinds = ListKind::ALL.map(|kind| (kind.name(), kind));
                fields
                    .get("list", |node| node.choice(&kinds))
                    .map(Self::List)
            }
            "request" => {
                let params = fields.get("params", read_object);
                let method = fields.get("request", Text::read)?;
                Some(Self::Request { method, params })
            }
            "write" => {
                let content = fields.require("content", Template::read);
                let path = fields.get("write", read_fixture_path)?;
                Some(Self::Write {
                    path,
                    content: content?,
                })
            }
            "agent" => AgentStep::read(fields).map(|agent_step| Self::Agent(Box::new(agent_step))),
            _ => RunCommand::read(fields).map(|command| Self::Run(Box::new(command))),
        }
    }

    pub fn subject(&self) -> ResponseKind {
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

    pub fn needs_server(&self) -> bool {
        !matches!(self, Self::Write { .. } | Self::Run(_))
    }

    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        match self {
            Self::Tool { name, args }
            | Self::Prompt { name, args }
            | Self::Request {
                method: name,
                params: args,
            } => {
                visit(name);
                args.iter().for_each(|args| args.visit(visit));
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

impl RunCommand {
    fn read(fields: &mut Fields) -> Option<Self> {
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
        Some(Self {
            program: words.next()?,
            args: words.collect(),
            env,
            cwd,
            stdin,
        })
    }
}

/// Finds the step's action, and reports the keys that belong to other actions.
fn the_one_action(fields: &mut Fields) -> Option<&'static str> {
    let Some((action, companions)) = ACTIONS.iter().find(|(action, _)| fields.has(action)) else {
        let actions = text::quoted_list(ACTIONS.iter().map(|(action, _)| action));
        fields.lacks(&format!("an action: one of {actions}"));
        return None;
    };
    for key in KEYS
        .iter()
        .filter(|key| *key != action && !companions.contains(key))
    {
        if !fields.has(key) {
            continue;
        }
        let reason = match ACTIONS.iter().any(|(other, _)| other == key) {
            true => format!("cannot go with `{action}`: a step has one action"),
            false => format!("does not go with `{action}`"),
        };
        fields.forbid(&[key], &reason);
    }
    Some(action)
}

/// Where a path with variables leads is checked once they are filled in.
fn read_fixture_path(node: &Node) -> Result<Text, Diagnostic> {
    let path = Text::read(node)?;
    match path.as_literal() {
        Some(_) => Err(Diagnostic::at(&node.span, "`write` goes only under ${tmp}")
            .help(r#"write it as in "${tmp}/input.txt""#)),
        None => Ok(path),
    }
}

/// A table, a string of JSON, or one variable that holds either.
fn read_object(node: &Node) -> Result<Template, Diagnostic> {
    match &node.kind {
        NodeKind::Table(_) => Template::read(node),
        _ => Template::read(&expand_json(node)?),
    }
}

/// JSON is parsed before variables are filled in, so that no value can change its structure.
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
        let diagnostic = Diagnostic::at(&node.span, format!("this string is no JSON: {error}"));
        match written.contains("${") {
            true => diagnostic.help(r#"put variables in quotes: "${n}" keeps the type of `n`"#),
            false => diagnostic,
        }
    })?;
    numbers::check_exact(written).map_err(|message| Diagnostic::at(&node.span, message))?;
    let parsed = Node::from_json(value, &node.span);
    parsed
        .entries()
        .map_err(|_| parsed.mismatch("a JSON object"))?;
    Ok(parsed)
}

//! This module reads the actions that work on files and run programs.

use super::Action;
use crate::{
    config::{AgentStep, EnvTable, shared_keys},
    syntax::{
        document::{Diagnostic, Fields, Node},
        vars::{Template, Text},
    },
};

/// The program that a `run` step starts, with its arguments, environment and input.
#[derive(Debug)]
pub struct RunCommand {
    pub program: Text,
    pub args: Vec<Text>,
    pub env: EnvTable,
    pub cwd: Option<Text>,
    pub stdin: Option<Text>,
}

pub(super) fn read_write(fields: &mut Fields) -> Option<Action> {
    let content = fields.require("content", Template::read);
    let path = fields.get("write", |node| read_tmp_path(node, "write"))?;
    Some(Action::Write {
        path,
        content: content?,
    })
}

pub(super) fn read_copy(fields: &mut Fields) -> Option<Action> {
    let to = fields.get("to", |node| read_tmp_path(node, "copy"));
    let from = fields.get("copy", Text::read)?;
    Some(Action::Copy { from, to })
}

pub(super) fn read_read_file(fields: &mut Fields) -> Option<Action> {
    fields.get("read-file", Text::read).map(Action::ReadFile)
}

pub(super) fn read_agent(fields: &mut Fields) -> Option<Action> {
    AgentStep::read(fields).map(|step| Action::Agent(Box::new(step)))
}

pub(super) fn read_run(fields: &mut Fields) -> Option<Action> {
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

/// Reads a path that `action` creates. Whether it is under `${tmp}` is checked after expansion.
fn read_tmp_path(node: &Node, action: &str) -> Result<Text, Diagnostic> {
    let path = Text::read(node)?;
    match path.as_literal() {
        Some(_) => Err(Diagnostic::at(
            &node.span,
            format!("`{action}` can create files only under ${{tmp}}"),
        )
        .help(r#"for example, "${tmp}/input.txt""#)),
        None => Ok(path),
    }
}

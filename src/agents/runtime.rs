//! From a row of the table to a program that is ready to run.

use std::{fs, io, path::Path, sync::LazyLock};

use regex::{Captures, Regex};

use crate::{
    process::Program,
    syntax::{toml_writer, vars::Environment},
};

/// What the agent knows the server as. Runtimes make tool names of it, each by rules of its own.
pub(super) const SERVER: &str = "server";

/// In `args`, `confined`, `unconfined`, `env` and `cwd`, a `{name}` is filled in by [`AgentTask::fill`].
#[derive(Debug)]
pub struct AgentRuntime {
    pub name: &'static str,
    pub(super) args: &'static [&'static str],
    /// Further arguments that give it the server, if the step has one.
    pub(super) server_args: &'static [&'static str],
    /// Further arguments that leave it the server's tools and the allowed commands, if there are such.
    pub(super) confined: Option<&'static [&'static str]>,
    /// The same under `skip-permissions`.
    pub(super) unconfined: &'static [&'static str],
    /// Whether it can be given some commands without being given all.
    pub(super) limits_commands: bool,
    pub(super) env: &'static [(&'static str, &'static str)],
    pub(super) cwd: &'static str,
    /// Settings to write into the folder, by path.
    pub(super) files: fn(&AgentTask) -> Vec<(&'static str, String)>,
    /// Finds the final answer in its stdout.
    pub answer: fn(&str) -> String,
    /// What `skip-on` holds by default.
    pub troubles: &'static [&'static str],
}

/// One task for one agent.
pub struct AgentTask<'a> {
    pub prompt: &'a str,
    /// The command that serves MCP on its stdio, if the step has a server.
    pub relay: Option<&'a [String; 3]>,
    pub commands: &'a [String],
    pub is_confined: bool,
    pub root: &'a Path,
    /// Private, and removed afterwards.
    pub folder: &'a Path,
    pub environment: &'a Environment,
}

impl PartialEq for AgentRuntime {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl AgentRuntime {
    /// The program that the user named, as with `CLAUDE_BIN`.
    pub fn named_program<'e>(&self, environment: &'e Environment) -> Option<&'e str> {
        environment.filled(&format!("{}_BIN", self.name.to_uppercase()))
    }

    /// A program that is named and missing is an error later, and no reason to skip.
    pub fn is_installed(&self, environment: &Environment) -> bool {
        self.named_program(environment).is_some()
            || which::which_in(self.name, environment.get("PATH"), ".").is_ok()
    }

    /// Why it would get more than the server's tools and `commands`.
    pub fn looseness(&self, commands: &[String]) -> Option<&'static str> {
        match self.confined {
            None => Some("approves everything"),
            Some(_) if !commands.is_empty() && !self.limits_commands => {
                Some("cannot be held to `allow-commands`")
            }
            Some(_) => None,
        }
    }

    /// Writes the settings, and gives `program` its arguments and variables.
    pub fn configure(&self, program: &mut Program, brief: &AgentTask) -> io::Result<()> {
        for (name, content) in (self.files)(brief) {
            let path = brief.folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(brief.folder))?;
            fs::write(path, content)?;
        }
        let permissions = self
            .confined
            .filter(|_| brief.is_confined)
            .unwrap_or(self.unconfined);
        program.args = self
            .args
            .iter()
            .chain(self.server_args.iter().filter(|_| brief.relay.is_some()))
            .chain(permissions)
            .map(|arg| brief.fill(arg))
            .collect();
        let env = self
            .env
            .iter()
            .map(|(name, value)| (name.to_string(), Some(brief.fill(value).into())));
        program.env.extend(env);
        program.cwd = brief.fill(self.cwd).into();
        Ok(())
    }
}

impl AgentTask<'_> {
    /// In one pass, so that nothing in a prompt is taken for a placeholder.
    fn fill(&self, template: &str) -> String {
        static PLACEHOLDER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\{([a-z-]+)\}").expect("a valid regex"));
        let value = |found: &Captures| match &found[1] {
            "prompt" => self.prompt.to_owned(),
            "folder" => self.folder.display().to_string(),
            "root" => self.root.display().to_string(),
            "server" => SERVER.to_owned(),
            "relay-program" => self
                .relay
                .map(|relay| toml_writer::string(&relay[0]))
                .unwrap_or_default(),
            "relay-args" => self
                .relay
                .map(|relay| toml_writer::template(&relay[1..].into()))
                .unwrap_or_default(),
            "bash" => if self.commands.is_empty() { "" } else { "Bash" }.to_owned(),
            "bash-rules" => self
                .commands
                .iter()
                .map(|command| format!(",Bash({command} *)"))
                .collect(),
            other => unreachable!("the table has no placeholder `{other}`"),
        };
        PLACEHOLDER.replace_all(template, value).into_owned()
    }
}

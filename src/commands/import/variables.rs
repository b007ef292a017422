//! This module translates the variables in a client's settings to suite variables.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::{Captures, Regex};
use serde_json::Value;

use super::credentials::variable_name;
use crate::syntax::vars;

/// The variable syntax of a client.
#[derive(Clone, Copy, PartialEq)]
pub enum VariableSyntax {
    /// `${NAME}`, `${NAME:-default}`, `${env:NAME}`, `${input:id}` and the client's own names.
    Braces,
    /// The same as `Braces`, plus `$NAME`.
    Shell,
    /// The same as `Braces`, plus `{env:NAME}` and `{file:path}`.
    OpenCode,
    /// The client does not expand variables.
    Literal,
}

/// The directories that variables can name. Both are absolute.
pub struct Directories {
    pub root: PathBuf,
    /// The directory of the plugin or extension that the file belongs to.
    pub plugin: PathBuf,
}

impl Directories {
    pub fn new(root: PathBuf, file: &Path) -> Self {
        let file = root.join(file);
        let parent = file.parent().unwrap_or(&root);
        let mut plugin = dunce::canonicalize(parent).unwrap_or_else(|_| parent.to_owned());
        if plugin.ends_with(".claude-plugin") {
            plugin.pop();
        }
        Self { root, plugin }
    }
}

/// Translates the variables in the strings of one server, and collects warnings.
pub struct VariableTranslator<'a> {
    syntax: VariableSyntax,
    directories: &'a Directories,
    /// The server's own `env`, already translated.
    pub own_env: Value,
    warnings: RefCell<BTreeSet<String>>,
}

impl<'a> VariableTranslator<'a> {
    pub fn new(syntax: VariableSyntax, directories: &'a Directories) -> Self {
        Self {
            syntax,
            directories,
            own_env: Value::Null,
            warnings: RefCell::default(),
        }
    }

    pub fn into_warnings(self) -> BTreeSet<String> {
        self.warnings.into_inner()
    }

    /// Translates the variables in `text`. If `text` is the value of a variable in `env`,
    /// `defining` is that variable's name.
    pub fn translate(&self, text: &str, defining: Option<&str>) -> String {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"(?x)
                \$\{ (?<name> [^${}]+? ) (?<default> :- [^${}]* )? \}
                | (?<unreadable> \$\{ )
                | \{ (?<opencode> (?:env|file) : [^${}]+ ) \}
                | \$ (?<bare> [A-Za-z_]\w* )",
            )
            .expect("a valid regex")
        });
        let replace = |found: &Captures| {
            let group = |name| found.name(name).map(|part| part.as_str());
            let name = group("name")
                .or(group("opencode").filter(|_| self.syntax == VariableSyntax::OpenCode))
                .or(group("bare").filter(|_| self.syntax == VariableSyntax::Shell));
            let Some(name) = name else {
                if group("unreadable").is_some() {
                    self.warn("a `${` that is nested or never closed is kept as text".to_owned());
                }
                return vars::escape(&found[0]);
            };
            if self.syntax == VariableSyntax::Literal {
                self.warn(format!(
                    "`${{{name}}}` is kept as text, since this client expands no variables"
                ));
                return vars::escape(&found[0]);
            }
            let default = group("default").unwrap_or_default();
            self.variable(name, default, defining).unwrap_or_else(|| {
                // Omit the default, since it may be a credential.
                let original = if default.is_empty() { &found[0] } else { name };
                self.warn(format!(
                    "`{original}` has no equivalent, and is kept as text"
                ));
                vars::escape(&found[0])
            })
        };
        VARIABLE.replace_all(text, replace).into_owned()
    }

    /// Returns the equivalent of one variable, if it has one. `default` is empty or starts with
    /// `:-`.
    fn variable(&self, name: &str, default: &str, defining: Option<&str>) -> Option<String> {
        let env = |name: &str| vars::is_name(name).then(|| format!("${{env.{name}{default}}}"));
        if let Some(name) = name.strip_prefix("env:") {
            return env(name);
        }
        // The client asks the user for these.
        if let Some(id) = name
            .strip_prefix("input:")
            .or(name.strip_prefix("user_config."))
        {
            return env(&variable_name(id));
        }
        match name {
            "workspaceFolder" | "workspaceRoot" | "workspacePath" | "CLAUDE_PROJECT_DIR" => {
                Some("${root}".to_owned())
            }
            "workspaceFolderBasename" => Some(vars::escape(
                &self.directories.root.file_name()?.to_string_lossy(),
            )),
            "CLAUDE_PLUGIN_ROOT" | "extensionPath" => Some(self.plugin_directory(name)),
            "CLAUDE_PLUGIN_DATA" => Some("${tmp}".to_owned()),
            "userHome" => env("HOME"),
            "pathSeparator" | "/" => Some("/".to_owned()),
            _ if is_editor_variable(name) => None,
            // Such a variable is meant for the program, as with `mcp-remote --header`.
            _ => match self.own_env[name].as_str() {
                Some(value) if defining != Some(name) => Some(value.to_owned()),
                _ => env(name),
            },
        }
    }

    fn plugin_directory(&self, variable: &str) -> String {
        let Directories { root, plugin } = self.directories;
        let Ok(inside) = plugin.strip_prefix(root) else {
            self.warn(format!(
                "`${{{variable}}}` is written as an absolute path, since the file is outside the current directory"
            ));
            return vars::escape(&plugin.to_string_lossy());
        };
        inside.iter().fold("${root}".to_owned(), |path, part| {
            format!("{path}/{}", vars::escape(&part.to_string_lossy()))
        })
    }

    fn warn(&self, message: String) {
        self.warnings.borrow_mut().insert(message);
    }
}

/// Returns whether the name is a VS Code variable such as `fileDirname`. Those are in camel case,
/// unlike environment variables.
fn is_editor_variable(name: &str) -> bool {
    let is_camel_case = name.starts_with(char::is_lowercase)
        && name.contains(char::is_uppercase)
        && name.chars().all(char::is_alphabetic);
    is_camel_case || ["file", "cwd"].contains(&name)
}

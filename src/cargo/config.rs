//! This module reads cargo's configuration from its files and their `include`s, from environment
//! variables and from `--config`.
//!
//! `cargo config get` is unstable, and `cargo-config2` supports neither `include` nor `--config`.
//! Cargo has already validated these sources when they are read here.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use toml::{Table, Value};

/// An error in reading cargo's configuration.
#[derive(Debug, thiserror::Error)]
pub(super) enum ConfigError {
    #[error("failed to read {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    /// The TOML is invalid. The parser's excerpt is omitted, since the line may contain a secret.
    #[error("invalid TOML in {0}: {1}")]
    Parse(String, String),
    #[error("{} includes itself", .0.display())]
    Cycle(PathBuf),
}

/// The value of one `--config` flag.
#[derive(Clone, Debug)]
pub enum ConfigArg {
    /// A configuration file. The path is absolute, since cargo may run in another directory.
    File(PathBuf),
    /// A `KEY=VALUE` pair in TOML syntax.
    Inline(String),
}

impl ConfigArg {
    /// Parses the argument as cargo does: it names a file if one exists at that path.
    pub fn new(arg: &str) -> Self {
        match std::path::absolute(arg) {
            Ok(path) if path.exists() => Self::File(path),
            _ => Self::Inline(arg.to_owned()),
        }
    }

    pub fn to_arg(&self) -> String {
        match self {
            Self::File(path) => path.to_string_lossy().into_owned(),
            Self::Inline(text) => text.clone(),
        }
    }

    /// Returns the variable's name and value if the argument has the form `env.NAME = "value"`.
    pub fn variable(&self) -> Option<(String, String)> {
        let Self::Inline(text) = self else {
            return None;
        };
        let table: Table = text.parse().ok()?;
        let (name, entry) = table.get("env")?.as_table()?.iter().next()?;
        let value = entry.get("value").unwrap_or(entry).as_str()?;
        Some((name.clone(), value.to_owned()))
    }
}

/// The settings from one file or one `--config KEY=VALUE`.
struct ConfigLayer {
    table: Value,
    /// The base directory for relative paths in this layer.
    root: PathBuf,
}

impl ConfigLayer {
    fn get(&self, key: &[&str]) -> Option<(Value, &Path)> {
        let value = key.iter().try_fold(&self.table, Value::get)?;
        Some((value.clone(), &self.root))
    }
}

/// Cargo's layered configuration. In both lists, later layers override earlier ones.
pub(super) struct CargoConfig {
    cwd: PathBuf,
    files: Vec<ConfigLayer>,
    /// The `--config` layers. They override the environment, which overrides `files`.
    args: Vec<ConfigLayer>,
}

impl CargoConfig {
    pub fn load(cwd: &Path, config_args: &[ConfigArg]) -> Result<Self, ConfigError> {
        let (mut files, mut args) = (Vec::new(), Vec::new());
        for path in discover(cwd).iter().rev() {
            load_file(path, &[], &mut files)?;
        }
        for arg in config_args {
            match arg {
                ConfigArg::File(path) => load_file(path, &[], &mut args)?,
                ConfigArg::Inline(text) => {
                    let layer = parse(text, "`--config`", cwd)?;
                    push_with_includes(layer, cwd, &[], &mut args)?;
                }
            }
        }
        Ok(Self {
            cwd: cwd.to_owned(),
            files,
            args,
        })
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Returns the effective value of `key`, and the directory that it is relative to.
    pub fn get(&self, key: &[&str]) -> Option<(Value, &Path)> {
        let from_env = || Some((key_from_env(key)?.into(), &*self.cwd));
        last_value(&self.args, key)
            .or_else(from_env)
            .or_else(|| last_value(&self.files, key))
    }

    /// Returns a list of flags. Arrays are concatenated across layers, and the key's environment
    /// variable is appended.
    pub fn list(&self, key: &[&str]) -> Vec<String> {
        let mut list = Vec::new();
        for (value, _) in self.layers().filter_map(|layer| layer.get(key)) {
            if value.is_str() {
                list.clear();
            }
            list.extend(words(&value));
        }
        list.extend(key_from_env(key).iter().flat_map(|text| split(text)));
        list
    }

    /// Returns a program and its arguments. A name without a path separator is left for `PATH`
    /// lookup.
    pub fn command(&self, key: &[&str]) -> Option<(PathBuf, Vec<String>)> {
        let (value, root) = self.get(key)?;
        let mut words = words(&value).into_iter();
        Some((program_path(&words.next()?, root), words.collect()))
    }

    /// Returns the sorted keys of a top-level table.
    pub fn keys(&self, table: &str) -> BTreeSet<&str> {
        let tables = self
            .layers()
            .filter_map(|layer| layer.table.get(table)?.as_table());
        tables.flat_map(Table::keys).map(String::as_str).collect()
    }

    /// Returns the variables in `[env]` that are forced or not already set.
    pub fn env(&self) -> BTreeMap<String, OsString> {
        let entry = |name: &str| {
            let field = |field| self.get(&["env", name, field]);
            let is_on = |flag| field(flag).is_some_and(|(on, _)| on.as_bool() == Some(true));
            if !is_on("force") && env::var_os(name).is_some() {
                return None;
            }
            let (value, root) = field("value").or_else(|| self.get(&["env", name]))?;
            let value = if is_on("relative") {
                root.join(value.as_str()?).into()
            } else {
                value.as_str()?.into()
            };
            Some((name.to_owned(), value))
        };
        self.keys("env").into_iter().filter_map(entry).collect()
    }

    fn layers(&self) -> impl Iterator<Item = &ConfigLayer> {
        self.files.iter().chain(&self.args)
    }
}

pub(super) fn program_path(program: &str, root: &Path) -> PathBuf {
    if program.contains(std::path::is_separator) {
        root.join(program)
    } else {
        program.into()
    }
}

pub(super) fn split(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// Returns the items of an array, or the words of a string.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => {
            let strings = items.iter().filter_map(Value::as_str);
            strings.map(str::to_owned).collect()
        }
        _ => value.as_str().map(split).unwrap_or_default(),
    }
}

fn last_value<'a>(layers: &'a [ConfigLayer], key: &[&str]) -> Option<(Value, &'a Path)> {
    layers.iter().rev().find_map(|layer| layer.get(key))
}

/// Reads the key's environment variable, such as `CARGO_BUILD_TARGET` for `build.target`.
fn key_from_env(key: &[&str]) -> Option<String> {
    let name = key.join("_").to_uppercase().replace('-', "_");
    env::var(format!("CARGO_{name}")).ok()
}

/// Returns the configuration files that apply in `cwd`, nearest first.
fn discover(cwd: &Path) -> Vec<PathBuf> {
    let mut directories = Vec::from_iter(cwd.ancestors().map(|ancestor| ancestor.join(".cargo")));
    let cargo_home = match env::var_os("CARGO_HOME").filter(|home| !home.is_empty()) {
        Some(home) => Some(cwd.join(home)),
        None => env::home_dir().map(|home| home.join(".cargo")),
    };
    let cargo_home = cargo_home.filter(|home| !directories.contains(home));
    directories.extend(cargo_home);
    let file_in = |directory: &PathBuf| {
        let names = ["config", "config.toml"].map(|name| directory.join(name));
        names.into_iter().find(|path| path.exists())
    };
    directories.iter().filter_map(file_in).collect()
}

/// Loads a file and its includes. `parents` are the files whose `include`s led to this one.
fn load_file(
    path: &Path,
    parents: &[&Path],
    layers: &mut Vec<ConfigLayer>,
) -> Result<(), ConfigError> {
    let unreadable = |error| ConfigError::Read(path.to_owned(), error);
    let real = path.canonicalize().map_err(unreadable)?;
    if parents.contains(&&*real) {
        return Err(ConfigError::Cycle(path.to_owned()));
    }
    let text = fs::read_to_string(path).map_err(unreadable)?;
    let directory = path.parent().unwrap_or(path);
    let root = directory.parent().unwrap_or(directory);
    let layer = parse(&text, &path.to_string_lossy(), root)?;
    push_with_includes(layer, directory, &[parents, &[&real]].concat(), layers)
}

fn parse(text: &str, origin: &str, root: &Path) -> Result<ConfigLayer, ConfigError> {
    let table = text
        .parse::<Table>()
        .map_err(|error| ConfigError::Parse(origin.to_owned(), error.message().to_owned()))?;
    Ok(ConfigLayer {
        table: table.into(),
        root: root.to_owned(),
    })
}

/// Appends `layer` after the files that it includes, so that it overrides them. Their paths are
/// relative to `directory`.
fn push_with_includes(
    layer: ConfigLayer,
    directory: &Path,
    parents: &[&Path],
    layers: &mut Vec<ConfigLayer>,
) -> Result<(), ConfigError> {
    let includes = layer.table.get("include").and_then(Value::as_array);
    for include in includes.into_iter().flatten() {
        let is_optional = include.get("optional").and_then(Value::as_bool) == Some(true);
        if let Some(path) = include.get("path").unwrap_or(include).as_str() {
            let path = directory.join(path);
            if path.exists() || !is_optional {
                load_file(&path, parents, layers)?;
            }
        }
    }
    layers.push(layer);
    Ok(())
}

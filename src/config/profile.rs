//! Profiles: their files, their inheritance, and the servers as each one leaves them.

use std::{collections::BTreeMap, sync::Arc};

use indexmap::IndexMap;

use super::{
    EnvTable, MissingTool, Server, overlay::Overlay, shared_keys, suite::ServerDeclaration,
};
use crate::{
    syntax::{
        document::{Diagnostic, Diagnostics, Fields, Node, Spanned},
        vars::Definitions,
    },
    util::text,
};

pub(super) const KEYS: &[&str] = &[
    "description",
    "inherits",
    "tags",
    "exclude-tags",
    "require-env",
    "missing-tool",
    "env",
    "vars",
    "server",
];

#[derive(Debug, Default)]
pub struct Profile {
    pub name: Arc<str>,
    /// The names of its ancestors, and then its own.
    pub lineage: Vec<String>,
    pub description: Option<String>,
    /// Empty for every case.
    pub tags: Vec<String>,
    pub exclude_tags: Vec<String>,
    pub require_env: Vec<String>,
    pub missing_tool: Option<MissingTool>,
    pub env: EnvTable,
    pub vars: Arc<Definitions>,
    /// Those that are enabled.
    pub servers: IndexMap<String, Server>,
}

/// What one file says, before inheritance.
#[derive(Debug, Default)]
pub(super) struct ProfileFile {
    description: Option<String>,
    inherits: Vec<Spanned<String>>,
    tags: Option<Vec<String>>,
    exclude_tags: Option<Vec<String>>,
    require_env: Option<Vec<String>>,
    missing_tool: Option<MissingTool>,
    env: EnvTable,
    vars: Arc<Definitions>,
    pub overlays: Vec<Overlay>,
}

impl ProfileFile {
    pub fn read(document: &Node, diagnostics: &mut Diagnostics) -> Option<Self> {
        let mut fields = Fields::new(document, "a profile", &[KEYS], diagnostics)?;
        let overlays = shared_keys::read_array(&mut fields, "server").iter();
        Some(Self {
            overlays: overlays
                .filter_map(|table| Overlay::read(table, fields.diagnostics))
                .collect(),
            description: fields.get("description", Node::string),
            inherits: fields.list("inherits", Node::name).unwrap_or_default(),
            tags: fields.list("tags", Node::string),
            exclude_tags: fields.list("exclude-tags", Node::string),
            require_env: fields.list("require-env", Node::string),
            missing_tool: fields.get("missing-tool", MissingTool::read),
            env: shared_keys::read_env(&mut fields),
            vars: fields
                .nested("vars", shared_keys::read_definitions)
                .unwrap_or_default(),
        })
    }
}

impl Profile {
    /// `names` run from the furthest ancestor to the profile itself.
    pub(super) fn resolve(
        name: &str,
        names: &[String],
        files: &BTreeMap<String, ProfileFile>,
        declarations: &IndexMap<String, ServerDeclaration>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let lineage = Vec::from_iter(names.iter().map(|name| &files[name]));
        let last = |pick: fn(&ProfileFile) -> &Option<Vec<String>>| {
            let found = lineage.iter().rev().find_map(|file| pick(file).clone());
            found.unwrap_or_default()
        };
        let env: IndexMap<_, _> = lineage.iter().flat_map(|file| file.env.clone()).collect();
        let vars = lineage.iter().flat_map(|file| (*file.vars).clone());
        let servers = declarations.iter().filter_map(|(name, declaration)| {
            let overlays = || {
                let all = lineage.iter().flat_map(|file| &file.overlays);
                all.filter(|overlay| overlay.name.value == *name)
            };
            let mut table = declaration.table.clone();
            overlays().for_each(|overlay| overlay.apply(&mut table));
            let mut server = Server::read(&table, diagnostics)?;
            // The profile's `[env]` beats the server's own, and yields to an overlay's.
            server.env.retain(|(variable, _)| {
                !env.contains_key(variable)
                    || overlays().any(|overlay| overlay.sets_variable(variable))
            });
            server.vars = declaration.vars.clone();
            server.enabled.then(|| (name.clone(), server))
        });
        Self {
            name: name.into(),
            lineage: names.to_vec(),
            description: lineage.last().and_then(|file| file.description.clone()),
            tags: last(|file| &file.tags),
            exclude_tags: last(|file| &file.exclude_tags),
            require_env: last(|file| &file.require_env),
            missing_tool: lineage.iter().rev().find_map(|file| file.missing_tool),
            vars: Arc::new(vars.collect()),
            servers: servers.collect(),
            env: env.into_iter().collect(),
        }
    }
}

/// For each profile, its ancestors and then itself. One that is inherited twice counts once.
#[derive(Debug, Default)]
pub(super) struct ProfileAncestry(pub BTreeMap<String, Vec<String>>);

impl ProfileAncestry {
    pub fn trace(files: &BTreeMap<String, ProfileFile>, diagnostics: &mut Diagnostics) -> Self {
        let trace = |name: &String| {
            let mut lineage = Vec::new();
            climb(name, files, &mut Vec::new(), &mut lineage, diagnostics);
            (name.clone(), lineage)
        };
        Self(files.keys().map(trace).collect())
    }

    /// The profile that `name` means: `base` may stand for `_base`.
    pub fn find(&self, name: &Spanned<String>) -> Result<&str, Diagnostic> {
        find(&self.0, name)
    }
}

fn find<'a, T>(
    profiles: &'a BTreeMap<String, T>,
    name: &Spanned<String>,
) -> Result<&'a str, Diagnostic> {
    let Spanned { value: name, span } = name;
    let found =
        (profiles.get_key_value(name)).or_else(|| profiles.get_key_value(&format!("_{name}")));
    found.map(|(name, _)| name.as_str()).ok_or_else(|| {
        Diagnostic::at(span, format!("no profile is called `{name}`"))
            .help(text::suggest(name, profiles.keys().map(String::as_str)))
    })
}

fn climb<'a>(
    name: &'a str,
    files: &'a BTreeMap<String, ProfileFile>,
    path: &mut Vec<&'a str>,
    lineage: &mut Vec<String>,
    diagnostics: &mut Diagnostics,
) {
    path.push(name);
    for written in &files[name].inherits {
        let Some(parent) = diagnostics.keep(find(files, written)) else {
            continue;
        };
        if let Some(start) = path.iter().position(|heir| *heir == parent) {
            let circle = path[start..].join(" → ");
            let message = format!("profiles inherit in a circle: {circle} → {parent}");
            diagnostics.add(Diagnostic::at(&written.span, message));
        } else if !lineage.iter().any(|seen| seen == parent) {
            climb(parent, files, path, lineage, diagnostics);
        }
    }
    path.pop();
    lineage.push(name.to_owned());
}

//! This module resolves `inherits` into the list of each profile's ancestors.

use std::collections::BTreeMap;

use crate::{
    syntax::document::{Diagnostic, Diagnostics, Spanned},
    util::text,
};

/// The `inherits` list of each profile, by profile name.
type Parents = BTreeMap<String, Vec<Spanned<String>>>;

/// For each profile, its ancestors and then itself. One that is inherited twice counts once.
#[derive(Debug, Default)]
pub(super) struct ProfileAncestry(pub BTreeMap<String, Vec<String>>);

impl ProfileAncestry {
    pub fn trace(parents: &Parents, diagnostics: &mut Diagnostics) -> Self {
        let trace = |name: &String| {
            let mut lineage = Vec::new();
            climb(name, parents, &mut Vec::new(), &mut lineage, diagnostics);
            (name.clone(), lineage)
        };
        Self(parents.keys().map(trace).collect())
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
    parents: &'a Parents,
    path: &mut Vec<&'a str>,
    lineage: &mut Vec<String>,
    diagnostics: &mut Diagnostics,
) {
    path.push(name);
    for written in &parents[name] {
        let Some(parent) = diagnostics.keep(find(parents, written)) else {
            continue;
        };
        if let Some(start) = path.iter().position(|heir| *heir == parent) {
            let circle = path[start..].join(" → ");
            let message = format!("profiles inherit in a circle: {circle} → {parent}");
            diagnostics.add(Diagnostic::at(&written.span, message));
        } else if !lineage.iter().any(|seen| seen == parent) {
            climb(parent, parents, path, lineage, diagnostics);
        }
    }
    path.pop();
    lineage.push(name.to_owned());
}

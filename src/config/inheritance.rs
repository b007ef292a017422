//! This module resolves `inherits` into the list of each profile's ancestors.

use std::collections::BTreeMap;

use crate::{
    syntax::document::{Diagnostic, Diagnostics, Spanned},
    util::text,
};

/// The `inherits` list of each profile, by profile name.
type Parents = BTreeMap<String, Vec<Spanned<String>>>;

/// A map from each profile to its ancestors, followed by itself. An ancestor that is inherited
/// twice appears once.
#[derive(Debug, Default)]
pub(super) struct ProfileAncestry(pub BTreeMap<String, Vec<String>>);

impl ProfileAncestry {
    pub fn resolve(parents: &Parents, diagnostics: &mut Diagnostics) -> Self {
        let trace = |name: &String| {
            let mut lineage = Vec::new();
            collect_ancestors(name, parents, &mut Vec::new(), &mut lineage, diagnostics);
            (name.clone(), lineage)
        };
        Self(parents.keys().map(trace).collect())
    }

    /// Returns the profile that `name` refers to. `base` can refer to `_base`.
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
        Diagnostic::at(span, format!("unknown profile `{name}`"))
            .help(text::suggest(name, profiles.keys().map(String::as_str)))
    })
}

/// Appends the ancestors of `name` and then `name` to `lineage`. `path` is used to detect cycles.
fn collect_ancestors<'a>(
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
        if let Some(start) = path.iter().position(|descendant| *descendant == parent) {
            let cycle = path[start..].join(" → ");
            let message = format!("cyclic profile inheritance: {cycle} → {parent}");
            diagnostics.add(Diagnostic::at(&written.span, message));
        } else if !lineage.iter().any(|seen| seen == parent) {
            collect_ancestors(parent, parents, path, lineage, diagnostics);
        }
    }
    path.pop();
    lineage.push(name.to_owned());
}

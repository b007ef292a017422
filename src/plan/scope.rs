//! This module builds the variables and the environment of a suite under a profile.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    config::{Profile, Project},
    events::{Skip, SkipCause},
    syntax::{
        document::Diagnostic,
        vars::{Definitions, Environment, Scope},
    },
};

/// The variables and the environment of one cell.
pub struct CellScope {
    /// The variables. `${env.…}` also sees the profile's `[env]`.
    pub scope: Scope,
    /// The profile's `[env]` after expansion. An error is reported by whatever starts a process.
    pub profile_env: Result<Vec<(String, Option<String>)>, Diagnostic>,
}

impl CellScope {
    /// Adds to `scope`, which has no definitions yet. `vars` are the suite's `[vars]` tables, outermost first.
    pub fn new(
        project: &Project,
        profile: &Profile,
        vars: &[Arc<Definitions>],
        mut scope: Scope,
        tmp: &str,
        port: Option<u16>,
    ) -> Self {
        scope.define_defaults(vars);
        scope.define(&profile.vars);
        scope.set("root", project.root.to_string_lossy());
        scope.set("profile", &*profile.name);
        scope.set("tmp", tmp);
        if let Some(port) = port {
            scope.set("port", port);
        }

        let fill = |(name, value): &(String, Option<_>)| {
            let value = value.as_ref().map(|value| scope.text(value)).transpose();
            value.map(|value| (name.clone(), value))
        };
        let filled: Vec<_> = profile.env.iter().map(fill).collect();
        for ((name, _), filled) in profile.env.iter().zip(&filled) {
            let value = filled.as_ref().ok().and_then(|(_, value)| value.clone());
            Arc::make_mut(&mut scope.environment).set(name, value);
        }
        Self {
            scope,
            profile_env: filled.into_iter().collect(),
        }
    }

    /// Builds a scope with placeholders for `${tmp}` and `${port}`, for use before they exist.
    pub fn with_placeholders(
        project: &Project,
        profile: &Profile,
        vars: &[Arc<Definitions>],
        environment: &Arc<Environment>,
    ) -> Self {
        Self::new(
            project,
            profile,
            vars,
            Scope::new(Arc::clone(environment)),
            "${tmp}",
            Some(0),
        )
    }
}

/// Returns the skip for `require-env` if any variable in `required` is unset or empty.
pub fn skip_for_missing_env<'a>(
    required: impl Iterator<Item = &'a String>,
    environment: &Environment,
) -> Option<Skip> {
    let unset: BTreeSet<&str> = required
        .map(String::as_str)
        .filter(|name| environment.get_non_empty(name).is_none())
        .collect();
    let verb = if unset.len() == 1 { "is" } else { "are" };
    (!unset.is_empty()).then(|| Skip {
        reason: format!("{} {verb} not set", Vec::from_iter(unset).join(", ")),
        cause: SkipCause::MissingEnv,
    })
}

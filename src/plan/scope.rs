//! The variables and the environment that a suite has under a profile.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    config::{Profile, Project},
    events::{Skip, SkipCause},
    syntax::{
        document::Diagnostic,
        vars::{Definitions, Environment, Scope},
    },
};

pub struct CellScope {
    /// Its `${env.…}` sees the profile's `[env]` too.
    pub scope: Scope,
    /// The profile's `[env]`, filled in. A failure is that of whatever starts a process.
    pub profile_env: Result<Vec<(String, Option<String>)>, Diagnostic>,
}

impl CellScope {
    /// `vars` are the suite's, outermost first.
    pub fn new(
        project: &Project,
        profile: &Profile,
        vars: &[Arc<Definitions>],
        environment: &Arc<Environment>,
        tmp: &str,
        port: Option<u16>,
    ) -> Self {
        let mut scope = Scope::new(Arc::clone(environment));
        scope.underlay(vars);
        scope.define(&profile.vars);
        scope.set("root", project.root.to_string_lossy());
        scope.set("profile", &*profile.name);
        scope.set("tmp", tmp);
        port.into_iter().for_each(|port| scope.set("port", port));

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

    /// For questions asked before there is a folder or a port.
    pub fn sketch(
        project: &Project,
        profile: &Profile,
        vars: &[Arc<Definitions>],
        environment: &Arc<Environment>,
    ) -> Self {
        Self::new(project, profile, vars, environment, "${tmp}", Some(0))
    }
}

/// The skip that `require-env` asks for, if any of `required` is unset or empty.
pub fn skip_without<'a>(
    required: impl Iterator<Item = &'a String>,
    environment: &Environment,
) -> Option<Skip> {
    let unset: BTreeSet<&str> = required
        .map(String::as_str)
        .filter(|name| environment.filled(name).is_none())
        .collect();
    let verb = if unset.len() == 1 { "is" } else { "are" };
    (!unset.is_empty()).then(|| Skip {
        reason: format!("{} {verb} not set", Vec::from_iter(unset).join(", ")),
        cause: SkipCause::MissingEnv,
    })
}

//! From flags to a project with its environment, or to the list of all that is wrong with them.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Exit,
    args::{CommonArgs, ProjectArgs},
    locate::Location,
};
use crate::{
    cargo::CargoWorkspace,
    config::{self, LoadInputs, Project},
    plan, report,
    secrets::Secrets,
    syntax::{
        document::{Diagnostic, Diagnostics, Node},
        vars::Environment,
    },
};

pub struct Loaded {
    pub location: Location,
    pub workspace: Option<Arc<CargoWorkspace>>,
    pub project: Project,
    /// The real variables over those of `.env`.
    pub environment: Arc<Environment>,
    /// Its parent has those that are known before anything runs.
    pub secrets: Arc<Secrets>,
    /// The suites that the command line names, made absolute.
    pub paths: Vec<PathBuf>,
    /// For the reports, once work begins.
    pub warnings: Vec<Diagnostic>,
}

impl Loaded {
    /// Mistakes in files are left in `problems`, so that later checks can add theirs before
    /// [`Self::approve`] shows them all.
    pub fn read(
        location: Location,
        common: &CommonArgs,
        paths: &[PathBuf],
        fallback: Vec<Node>,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Exit> {
        let workspace = location.workspace()?;
        let ad_hoc = common
            .ad_hoc
            .table()
            .map_err(|diagnostic| Exit::BadInput.because(diagnostic))?;
        let paths: Vec<_> = paths
            .iter()
            .filter_map(|path| diagnostics.keep(location.suite_path(path)))
            .collect();
        let environment = environment(&common.place, &location.root, diagnostics);
        let (project, secrets) = config::load(
            LoadInputs {
                root: &location.root,
                paths: &paths,
                ad_hoc,
                fallback,
            },
            diagnostics,
        );
        environment
            .iter()
            .for_each(|(name, value)| secrets.learn(name, value));
        for (name, value) in location
            .cargo
            .config
            .iter()
            .filter_map(|arg| arg.variable())
        {
            secrets.learn(&name, &value);
        }
        plan::check_references(&project, workspace.as_deref(), is_ci(), diagnostics);
        Ok(Self {
            location,
            workspace,
            project,
            environment: Arc::new(environment),
            secrets: Arc::new(Arc::new(secrets).child()),
            paths,
            warnings: Vec::new(),
        })
    }

    /// Gives the warnings if there are no errors; otherwise shows both.
    pub fn approve(&self, mut diagnostics: Diagnostics) -> Result<Vec<Diagnostic>, Exit> {
        let masked = |mut diagnostics: Vec<Diagnostic>| {
            diagnostics
                .iter_mut()
                .for_each(|diagnostic| self.secrets.mask_diagnostic(diagnostic));
            diagnostics
        };
        let mut warnings = masked(diagnostics.take_warnings());
        warnings.retain(|warning| !warning.rule.is_some_and(|rule| self.project.allows(rule)));
        for warning in &mut warnings {
            warning.help = warning
                .help
                .take()
                .or(warning.rule.map(|rule| rule.advice().to_owned()));
        }
        if !diagnostics.has_errors() {
            return Ok(warnings);
        }
        report::print_warnings(&warnings);
        report::print_errors(&masked(diagnostics.into_errors()));
        Err(Exit::BadInput)
    }
}

fn environment(place: &ProjectArgs, root: &Path, diagnostics: &mut Diagnostics) -> Environment {
    let nearest = || config::find_dotenv(root).filter(|_| !place.no_env_file);
    let file = place.env_file.clone().or_else(nearest);
    let dotenv = file
        .map(|file| config::read_dotenv(&file, diagnostics))
        .unwrap_or_default();
    let real = env::vars_os().map(|(name, value)| {
        (
            name.to_string_lossy().into(),
            value.to_string_lossy().into(),
        )
    });
    dotenv.into_iter().chain(real).collect()
}

fn is_ci() -> bool {
    env::var_os("CI").is_some_and(|value| !value.is_empty())
}

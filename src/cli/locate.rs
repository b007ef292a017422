//! Where the project is, and where its reports go.

use std::{
    env,
    path::{self, Component, Path, PathBuf},
    sync::Arc,
};

use super::{Exit, args::CommonArgs};
use crate::{
    cargo::{CargoOptions, CargoWorkspace},
    config,
    syntax::document::Diagnostic,
    util::text,
};

pub struct Location {
    pub root: PathBuf,
    /// `mcp-test` in the target folder.
    pub output_dir: PathBuf,
    pub cargo: CargoOptions,
    /// A mistake is held until the reports' place is known, so that stale ones can be removed.
    workspace: Result<Option<Arc<CargoWorkspace>>, Diagnostic>,
}

impl Location {
    pub fn find(common: &CommonArgs) -> Self {
        common.console.apply_color();
        let cargo = common.cargo.options();
        let stated = common.place.root.as_deref();
        let start = stated.unwrap_or(Path::new("."));
        let (start, workspace) = match dunce::canonicalize(start) {
            Ok(start) if start.is_dir() => {
                let found = CargoWorkspace::find(&start, &cargo)
                    .map_err(|error| Diagnostic::new(error.to_string()));
                (start, found.map(|found| found.map(Arc::new)))
            }
            _ => (
                start.to_owned(),
                Err(Diagnostic::new(format!(
                    "there is no folder `{}`",
                    start.display()
                ))),
            ),
        };
        let known = workspace.as_ref().ok().and_then(Option::as_deref);
        let root = match (stated, known) {
            (Some(_), _) => &start,
            (None, Some(workspace)) => &*workspace.root,
            (None, None) => start
                .ancestors()
                .find(|folder| {
                    folder.join("suites").is_dir()
                        || config::is_settings_file(&folder.join(config::SETTINGS_FILE))
                })
                .unwrap_or(&start),
        };
        let target = match (known, &workspace) {
            (Some(workspace), _) => Some(workspace.target_dir.clone()),
            (None, Ok(_)) => cargo.target_dir.clone(),
            (None, Err(_)) => cargo
                .target_dir
                .clone()
                .or(env::var_os("CARGO_TARGET_DIR").map(Into::into)),
        };
        Self {
            output_dir: target
                .unwrap_or_else(|| root.join("target"))
                .join("mcp-test"),
            root: root.to_owned(),
            cargo,
            workspace,
        }
    }

    pub fn workspace(&self) -> Result<Option<Arc<CargoWorkspace>>, Exit> {
        self.workspace
            .clone()
            .map_err(|diagnostic| Exit::BadInput.because(diagnostic))
    }

    pub fn known_workspace(&self) -> Option<&CargoWorkspace> {
        self.workspace.as_ref().ok()?.as_deref()
    }

    /// A path from the command line, spelt as the search for suites would spell it.
    pub fn suite_path(&self, typed: &Path) -> Result<PathBuf, Diagnostic> {
        let candidates = [
            path::absolute(typed).unwrap_or_default(),
            self.root.join(typed),
        ];
        let found = candidates
            .into_iter()
            .find(|path| path.exists())
            .ok_or_else(|| no_such_path(typed))?;
        // Links inside the root are kept, so that a linked suite has one id however it is reached.
        if found.starts_with(&self.root)
            && found.components().all(|part| part != Component::ParentDir)
        {
            return Ok(found.components().collect());
        }
        dunce::canonicalize(&found)
            .map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", typed.display())))
    }
}

fn no_such_path(typed: &Path) -> Diagnostic {
    let typed = typed.to_string_lossy();
    let commands = super::subcommand_names();
    let help = match text::nearest(&typed, commands.iter().map(String::as_str)) {
        Some(command) => format!("for the command, put it first: `cargo mcp-test {command} …`"),
        None => "to select cases by name, use `--grep` or `--exact`".to_owned(),
    };
    Diagnostic::new(format!("there is no file or folder `{typed}`")).help(help)
}

//! Builds each recipe once, however many cells ask for it, and one recipe at a time.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cargo_metadata::TargetKind;
use tokio::sync::OnceCell;

use super::{
    BuildSpec, CargoOptions, CargoWorkspace, Executable,
    config::CargoConfig,
    executable::{library_path, package_env, set_aside},
    invocation::{self, CargoOutput},
    target::TargetInfo,
};

const LOCK_POLL: Duration = Duration::from_millis(20);

type BuildOutput = Result<Arc<Executable>, Arc<BuildFailure>>;

#[derive(Debug)]
pub struct BuildFailure {
    /// One line.
    pub message: String,
    /// Cargo's output from its first error on, without colours.
    pub diagnostics: String,
}

pub struct Builder {
    workspace: Arc<CargoWorkspace>,
    options: CargoOptions,
    on_line: Box<dyn Fn(String) + Send + Sync>,
    builds: Mutex<HashMap<BuildSpec, Arc<OnceCell<BuildOutput>>>>,
    turn: tokio::sync::Mutex<()>,
    config: OnceCell<Result<(CargoConfig, TargetInfo), String>>,
}

impl Builder {
    /// `on_line` gets each line that cargo would have shown, as it comes.
    pub fn new(
        workspace: Arc<CargoWorkspace>,
        options: CargoOptions,
        on_line: impl Fn(String) + Send + Sync + 'static,
    ) -> Self {
        Self {
            workspace,
            options,
            on_line: Box::new(on_line),
            builds: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            config: OnceCell::new(),
        }
    }

    /// Dropping the future kills cargo; whoever else waits for the recipe starts it again.
    pub async fn build(&self, spec: &BuildSpec) -> BuildOutput {
        let once = {
            let mut builds = self.builds.lock().expect("no panic holds this lock");
            Arc::clone(builds.entry(spec.clone()).or_default())
        };
        let build = || async { self.run(spec).await.map(Arc::new).map_err(Arc::new) };
        once.get_or_init(build).await.clone()
    }

    async fn run(&self, spec: &BuildSpec) -> Result<Executable, BuildFailure> {
        let cannot = |what: String, error: io::Error| BuildFailure {
            message: format!("{spec} was not built: cannot {what}: {error}"),
            diagnostics: String::new(),
        };
        let store = self.workspace.target_dir.join("mcp-test").join("bin");
        let cannot_store = |error| cannot(format!("write to {}", store.display()), error);

        let _turn = self.turn.lock().await;
        let _lock = self.lock(&store).await.map_err(cannot_store)?;
        let (outcome, config) = tokio::join!(
            invocation::build(&self.workspace, &self.options, spec, &*self.on_line),
            self.config.get_or_init(|| self.load_config()),
        );
        let outcome = outcome.map_err(|error| cannot("run cargo".to_owned(), error))?;
        let (config, target) = config.as_ref().map_err(|error| BuildFailure {
            message: format!("{spec} cannot be run: {error}"),
            ..failure(spec, &outcome)
        })?;
        let (true, Some(built)) = (outcome.status.success(), &outcome.executable) else {
            return Err(failure(spec, &outcome));
        };

        let depth = 1 + usize::from(spec.kind == TargetKind::Example);
        let output = built.ancestors().nth(depth).unwrap_or(built);
        let package = &self.workspace.packages[spec.package];
        let mut env = Vec::from_iter(config.env());
        env.extend(package_env(package, &outcome.scripts));
        env.extend(library_path(
            &self.workspace,
            output,
            &outcome.scripts,
            &target.libdir,
        ));

        let mut identity = DefaultHasher::new();
        (&package.id, built, &spec.features, spec.default_features).hash(&mut identity);
        let folder = store.join(format!("{:016x}", identity.finish()));
        let path = set_aside(built, &folder).map_err(cannot_store)?;
        Ok(Executable {
            path,
            runner: target.runner(config),
            env,
        })
    }

    /// Cargo's own lock ends with cargo. This one lasts until the executable is set aside, so that
    /// another run cannot put one with other features in its place.
    async fn lock(&self, store: &Path) -> io::Result<File> {
        fs::create_dir_all(store)?;
        let file = File::create(store.join(".lock"))?;
        let mut notice = Some("    Blocking waiting for another run's build");
        // Polled, because a blocked thread could not be cancelled. Where the file system has no
        // locks, go on without one, as cargo does.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if let Some(notice) = notice.take() {
                (self.on_line)(notice.to_owned());
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
        Ok(file)
    }

    async fn load_config(&self) -> Result<(CargoConfig, TargetInfo), String> {
        let config = CargoConfig::load(&self.workspace.cwd, &self.options.config)
            .map_err(|error| error.to_string())?;
        let target = TargetInfo::find(&config, self.options.target.as_deref())
            .await
            .map_err(|error| error.to_string())?;
        Ok((config, target))
    }
}

fn failure(spec: &BuildSpec, outcome: &CargoOutput) -> BuildFailure {
    let log = &outcome.log;
    let first_error = log.iter().position(|line| line.starts_with("error"));
    let cause = match first_error {
        Some(index) => log[index].clone(),
        None if outcome.status.success() => "cargo made no executable of it".to_owned(),
        None => format!("cargo ended with {}", outcome.status),
    };
    BuildFailure {
        message: format!("{spec} did not build: {cause}"),
        diagnostics: log[first_error.unwrap_or(0)..].join("\n"),
    }
}

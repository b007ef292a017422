//! From what a file names to a program that can be started, building it if need be.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use crate::{
    cargo::{BuildSpec, Builder, CargoOptions, CargoWorkspace, Executable},
    client::ServerHistory,
    config::{Launch, Project, Server},
    events::Event,
    process::Program,
    protocol::ProtocolChoice,
    runner::{emitter::Emitter, error::CaseError},
    syntax::{
        document::{Diagnostic, Span},
        vars::Environment,
    },
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// What every process of a run starts from.
pub struct Launcher<'p> {
    pub project: &'p Project,
    pub emitter: Arc<Emitter>,
    /// The real variables over those of `.env`.
    pub environment: Arc<Environment>,
    /// Beats every file's.
    pub protocol: Option<ProtocolChoice>,
    /// From `--startup-timeout`, which overrides every server's.
    pub startup_timeout: Option<Duration>,
    pub shows_wire: bool,
    /// The part of `environment` that a child would not inherit.
    dotenv: Vec<(String, Option<OsString>)>,
    cargo: Option<(Arc<CargoWorkspace>, Builder)>,
    eras: RefCell<HashMap<String, ServerHistory>>,
    build_failed: Cell<bool>,
}

impl<'p> Launcher<'p> {
    pub fn new(
        project: &'p Project,
        workspace: Option<Arc<CargoWorkspace>>,
        cargo: CargoOptions,
        environment: Arc<Environment>,
        emitter: Arc<Emitter>,
    ) -> Self {
        let cargo = workspace.map(|workspace| {
            let emitter = Arc::clone(&emitter);
            let on_line = move |line| emitter.emit(Event::Cargo(line));
            (
                Arc::clone(&workspace),
                Builder::new(workspace, cargo, on_line),
            )
        });
        let dotenv = environment
            .iter()
            .filter(|(name, _)| std::env::var_os(name).is_none());
        Self {
            project,
            emitter,
            protocol: None,
            startup_timeout: None,
            shows_wire: false,
            dotenv: dotenv
                .map(|(name, value)| (name.to_owned(), Some(value.into())))
                .collect(),
            environment,
            cargo,
            eras: RefCell::default(),
            build_failed: Cell::new(false),
        }
    }

    pub fn build_failed(&self) -> bool {
        self.build_failed.get()
    }

    pub fn request_timeout(&self, stated: Option<Duration>, server: &Server) -> Duration {
        (stated.or(server.timeout).or(self.project.manifest.timeout)).unwrap_or(REQUEST_TIMEOUT)
    }

    /// `key` tells apart servers that may behave differently.
    pub fn era(&self, key: String) -> ServerHistory {
        self.eras.borrow_mut().entry(key).or_default().clone()
    }

    /// `None` for a server that is not a crate.
    pub async fn build_server(
        &self,
        server: &Server,
    ) -> Result<Option<Arc<Executable>>, CaseError> {
        let (Some(Launch::Crate { choice, .. }), Some((workspace, _))) =
            (&server.launch, &self.cargo)
        else {
            return Ok(None);
        };
        let spec = workspace
            .spec(choice)
            .map_err(|error| Diagnostic::at(&server.span, error.message))?;
        self.build(Some(spec), &server.span).await
    }

    /// `None` if the workspace has no binary of that name.
    pub async fn build_binary(
        &self,
        name: &str,
        span: &Span,
    ) -> Result<Option<Arc<Executable>>, CaseError> {
        let spec = self
            .cargo
            .as_ref()
            .and_then(|(workspace, _)| workspace.binary(name));
        self.build(spec, span).await
    }

    async fn build(
        &self,
        spec: Option<BuildSpec>,
        span: &Span,
    ) -> Result<Option<Arc<Executable>>, CaseError> {
        let (Some(spec), Some((_, builder))) = (spec, &self.cargo) else {
            return Ok(None);
        };
        builder.build(&spec).await.map(Some).map_err(|failure| {
            self.build_failed.set(true);
            let mut case_error = CaseError::from(Diagnostic::at(span, &failure.message))
                .with("cargo", &failure.diagnostics);
            case_error.explanation.shared_cause = Some(failure.message.clone());
            case_error
        })
    }

    /// A bare name is left for PATH; any other path is from the root.
    pub fn program_at(&self, path: &str) -> Program {
        let is_bare = Path::new(path).components().count() == 1;
        self.program(if is_bare {
            path.into()
        } else {
            self.project.root.join(path)
        })
    }

    /// The executable as `cargo run` would start it. Its own arguments are to be appended.
    pub fn program_of(&self, executable: &Executable) -> Program {
        let mut program = self.program(executable.path.clone());
        if let Some((runner, args)) = &executable.runner {
            program.path.clone_from(runner);
            program.args.clone_from(args);
            program.args.push(executable.path.to_string_lossy().into());
        }
        let cargo_env = executable
            .env
            .iter()
            .map(|(name, value)| (name.clone(), Some(value.clone())));
        program.env.extend(cargo_env);
        program
    }

    fn program(&self, path: PathBuf) -> Program {
        Program {
            path,
            args: Vec::new(),
            env: self.dotenv.iter().cloned().collect(),
            cwd: self.project.root.clone(),
        }
    }
}

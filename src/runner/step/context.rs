//! This module defines what a step can use: the context of the run, of its cell, and its own.

use std::{sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use crate::{
    client::TrafficLine,
    config::{CaseOptions, MissingTool, Server, Step},
    expect::Snapshots,
    plan::{Cell, PlannedCase},
    process::BackgroundProcesses,
    runner::{
        cancel::unless_cancelled,
        error::CaseError,
        servers::{Launcher, RunningServer, TestEnv},
    },
    syntax::{document::Diagnostic, vars::Scope},
};

/// The context that all steps of a run share.
pub struct RunContext<'a> {
    pub launcher: &'a Launcher<'a>,
    pub snapshots: Arc<Snapshots>,
    /// The timeout from `--timeout`.
    pub timeout: Option<Duration>,
    /// The token that aborts all running steps, except those of after-hooks.
    pub interrupt: CancellationToken,
}

impl RunContext<'_> {
    /// Returns the timeout for one request. `configured` comes from the step, case or suite.
    pub fn request_timeout(&self, configured: Option<Duration>, server: &Server) -> Duration {
        self.launcher
            .request_timeout(configured.or(self.timeout), server)
    }

    /// Runs `work`, unless the run is interrupted first.
    pub fn unless_interrupted<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T, CaseError>> {
        unless_cancelled(&self.interrupt, work)
    }
}

/// The context that the steps of a cell, or of one isolated case, share.
pub struct CellContext<'a> {
    pub run: &'a RunContext<'a>,
    pub cell: &'a Cell<'a>,
    pub env: TestEnv<'a>,
}

/// What a sequence of steps accumulates, apart from its captures.
#[derive(Default)]
pub struct StepLog {
    /// Whether a step may have written, which makes it unsafe to run the steps again.
    pub may_have_written: bool,
    pub warnings: Vec<String>,
    pub transcript: Vec<TrafficLine>,
    /// The processes that commands left running. Dropping them kills them.
    pub background: Vec<BackgroundProcesses>,
}

impl StepLog {
    /// Adds a warning, unless the cell's server allows its rule.
    pub fn warn(&mut self, cell: &Cell, warning: Diagnostic) {
        if warning.rule.is_some_and(|rule| cell.allows(rule)) {
            return;
        }
        let location = warning
            .excerpt
            .map(|at| format!(" ({}:{})", at.file, at.line));
        self.warnings
            .push(warning.message + &location.unwrap_or_default());
    }
}

/// The context in which one step runs once.
pub struct StepContext<'a> {
    pub run: &'a RunContext<'a>,
    pub cell: &'a Cell<'a>,
    pub env: &'a TestEnv<'a>,
    /// The current case, or `None` in a hook that runs once for the whole cell.
    pub case: Option<&'a PlannedCase<'a>>,
    /// The options of the case, or those of the suite in a hook.
    pub options: &'a CaseOptions,
    pub missing_tool: Option<MissingTool>,
    pub is_hook: bool,
    pub step: &'a Step,
    pub scope: &'a Scope,
    /// The server that the step uses, if any.
    pub server: Option<&'a RunningServer<'a>>,
    pub log: &'a mut StepLog,
}

impl<'a> StepContext<'a> {
    /// Returns the server of a step that cannot run without one.
    pub fn required_server(&self) -> &'a RunningServer<'a> {
        self.server
            .expect("the plan assigns a server to every step that sends a request")
    }

    /// Returns the timeout for the step's request.
    pub fn request_timeout(&self, server: &Server) -> Duration {
        self.run.request_timeout(self.configured_timeout(), server)
    }

    /// Returns the timeout for a program that the step starts.
    pub fn program_timeout(&self, default: Duration) -> Duration {
        self.configured_timeout()
            .or(self.run.timeout)
            .or(self.run.launcher.project.manifest.timeout)
            .unwrap_or(default)
    }

    fn configured_timeout(&self) -> Option<Duration> {
        self.step.timeout.or(self.options.timeout)
    }
}

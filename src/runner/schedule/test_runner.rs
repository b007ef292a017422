//! Runs cells side by side, within the limits that they share.

use std::{collections::BTreeSet, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{attempt::Attempt, cell::CellRunner, locks::Locks, missing_tools::MissingTools};
use crate::{
    config::{Action, Hook, Server},
    events::Event,
    expect::Snapshots,
    plan::{Cell, PlannedCase},
    runner::{Launcher, error::CaseError},
};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
const AGENT_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Debug)]
pub struct RunOptions {
    pub jobs: usize,
    pub timeout: Option<Duration>,
    /// For cases that state none.
    pub retries: usize,
    pub bail: bool,
    pub update: bool,
    pub deny_skips: bool,
    /// The words of a command that runs with the same settings, but for the choice of cases.
    pub rerun: Vec<String>,
}

pub struct TestRunner<'p> {
    pub launcher: &'p Launcher<'p>,
    pub snapshots: Snapshots,
    pub options: RunOptions,
    /// Breaks off the steps in flight, but for after-hooks.
    pub interrupt: CancellationToken,
    /// Keeps further cases from starting. An interrupt does that too.
    pub stop: CancellationToken,
    pub case_slots: Semaphore,
    pub lacking: MissingTools,
    /// Bounds the live processes.
    cell_slots: Semaphore,
    locks: Locks,
}

impl<'p> TestRunner<'p> {
    pub fn new(
        launcher: &'p Launcher<'p>,
        mut options: RunOptions,
        interrupt: CancellationToken,
    ) -> Self {
        options.jobs = options.jobs.min(Semaphore::MAX_PERMITS);
        Self {
            launcher,
            snapshots: Snapshots::new(options.update),
            stop: interrupt.child_token(),
            interrupt,
            case_slots: Semaphore::new(options.jobs),
            cell_slots: Semaphore::new(options.jobs),
            lacking: MissingTools::default(),
            locks: Locks::default(),
            options,
        }
    }

    pub async fn run(&self, cells: &[Cell<'_>]) {
        let mut profiles: Vec<_> = cells.iter().map(|cell| cell.profile.name.clone()).collect();
        profiles.dedup();
        let cases = cells.iter().map(|cell| cell.cases.len()).sum();
        self.launcher.emitter.emit(Event::Started {
            cases,
            cells: cells.len(),
            profiles,
        });
        let runs = cells.iter().map(|cell| self.run_cell(cell));
        if self.options.jobs == 1 {
            futures::stream::iter(runs).for_each(|run| run).await;
        } else {
            runs.collect::<FuturesUnordered<_>>().collect::<()>().await;
        }
        self.record_remaining_missing_tools(cells);
        for file in self.snapshots.written() {
            let text = self.launcher.project.shown(&file);
            self.launcher.emitter.emit(Event::Note {
                word: "Snapshot",
                text,
            });
        }
    }

    async fn run_cell(&self, cell: &Cell<'_>) {
        let mut cases = Vec::with_capacity(cell.cases.len());
        for planned in &cell.cases {
            if let Some(skip) = &planned.skip {
                self.record_skip(cell, planned, skip);
                continue;
            }
            match self
                .unless_stopped(self.build_for(cell, planned))
                .await
                .flatten()
            {
                Ok(()) => cases.push(planned),
                Err(case_error) => self.give_up(cell, planned, case_error),
            }
        }
        if cases.is_empty() {
            return;
        }
        let admission = async {
            (
                self.locks.take(lock_names(cell, &cases)).await,
                self.cell_slots.acquire().await,
            )
        };
        match self.unless_stopped(admission).await {
            // Boxed, so that the cells that wait their turn stay small.
            Ok(_admitted) => Box::pin(CellRunner::run(self, cell, &cases)).await,
            Err(stopped) => cases
                .iter()
                .for_each(|planned| self.give_up(cell, planned, stopped.clone())),
        }
    }

    /// Builds before any lock or slot is taken, so that other cells run meanwhile.
    async fn build_for(&self, cell: &Cell<'_>, planned: &PlannedCase<'_>) -> Result<(), CaseError> {
        for server in &planned.servers {
            self.launcher.build_server(server).await?;
        }
        for step in cell.steps(planned).chain(cell.suite.all_hooks()) {
            if let Action::Run(command) = &step.action
                && let Some(name) = command.program.as_literal()
            {
                self.launcher
                    .build_binary(name, &command.program.span)
                    .await?;
            }
        }
        Ok(())
    }

    fn give_up(&self, cell: &Cell, planned: &PlannedCase, case_error: CaseError) {
        let result = self.record_result(cell, planned, Attempt::unbegun(Err(case_error)), 0);
        result.into_iter().for_each(|result| self.report(result));
    }

    /// For one request. `stated` is the step's, else the case's, else the suite's.
    pub fn request_timeout(&self, stated: Option<Duration>, server: &Server) -> Duration {
        self.launcher
            .request_timeout(stated.or(self.options.timeout), server)
    }

    /// The same for a command or an agent.
    pub fn program_timeout(&self, stated: Option<Duration>, action: &Action) -> Duration {
        let usual = match action {
            Action::Agent(_) => AGENT_TIMEOUT,
            _ => COMMAND_TIMEOUT,
        };
        (stated
            .or(self.options.timeout)
            .or(self.launcher.project.manifest.timeout))
        .unwrap_or(usual)
    }

    pub fn unless_stopped<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T, CaseError>> {
        unless(&self.stop, work)
    }

    pub fn unless_interrupted<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T, CaseError>> {
        unless(&self.interrupt, work)
    }
}

pub fn unless<T>(
    cancelled: &CancellationToken,
    work: impl Future<Output = T>,
) -> impl Future<Output = Result<T, CaseError>> {
    // Boxed at once: every `async` that it passed through would keep a copy of it.
    let work = Box::pin(work);
    async move {
        tokio::select! {
            biased;
            () = cancelled.cancelled() => Err(CaseError::stopped()),
            outcome = work => Ok(outcome),
        }
    }
}

fn lock_names(cell: &Cell, cases: &[&PlannedCase]) -> BTreeSet<String> {
    let suite = cell.suite;
    // No name that a file can hold by accident.
    let own = suite
        .has_any([Hook::Setup, Hook::Teardown])
        .then(|| format!("\0{}", suite.id));
    let of_suite = suite
        .group
        .locks
        .clone()
        .unwrap_or(own.into_iter().collect());
    let servers = cases.iter().flat_map(|planned| {
        planned
            .servers
            .iter()
            .copied()
            .chain(cell.server_shown(planned))
    });
    servers
        .flat_map(|server| server.locks.iter().cloned())
        .chain(of_suite)
        .collect()
}

//! All that cases share, from `setup` to `teardown`: a site, and servers that are started when
//! they are first needed and again when they are lost.

use std::cell::RefCell;

use tokio::sync::{OnceCell, RwLock, RwLockReadGuard};

use super::{running::RunningServers, server::ServerMap, test_env::TestEnv};
use crate::{
    config::{Hook, Server},
    events::Event,
    plan::{Cell, PlannedCase},
    process::BackgroundProcesses,
    runner::{TestRunner, error::CaseError, step::step_runner::StepRunner},
    syntax::{document::Diagnostic, vars::Scope},
};

pub struct Fixture<'a> {
    pub runner: &'a TestRunner<'a>,
    pub cell: &'a Cell<'a>,
    pub servers: Vec<&'a Server>,
    setup: OnceCell<FixtureState>,
    /// Cases hold it for reading, so a restart waits for those that are in flight.
    stage: RwLock<Option<RunningServers<'a>>>,
    /// What the `after-all` of lost stages came to.
    endings: RefCell<Result<(), CaseError>>,
    /// Whether a restart has lost what a case wrote.
    pub has_lost_state: std::cell::Cell<bool>,
    /// Last, so that its folder outlives every process.
    pub site: TestEnv<'a>,
}

struct FixtureState {
    scope: Scope,
    outcome: Result<(), CaseError>,
    _leftovers: Vec<BackgroundProcesses>,
}

pub type ActiveFixture<'s, 'a> = RwLockReadGuard<'s, RunningServers<'a>>;

impl<'a> Fixture<'a> {
    pub fn new(
        runner: &'a TestRunner<'a>,
        cell: &'a Cell<'a>,
        cases: impl Iterator<Item = &'a PlannedCase<'a>>,
    ) -> Result<Self, CaseError> {
        let mut servers: Vec<&Server> = Vec::new();
        for server in cases.flat_map(|planned| &planned.servers) {
            if !servers.iter().any(|known| known.name == server.name) {
                servers.push(server);
            }
        }
        let site = TestEnv::new(
            runner.launcher,
            cell.profile,
            &cell.suite.group.vars,
            cell.server,
        );
        Ok(Self {
            runner,
            cell,
            servers,
            setup: OnceCell::new(),
            stage: RwLock::new(None),
            endings: RefCell::new(Ok(())),
            has_lost_state: false.into(),
            site: site
                .map_err(|diagnostic| CaseError::from(diagnostic).shared_by(&cell.profile.name))?,
        })
    }

    pub fn walk(&self, scope: Scope) -> StepRunner<'_> {
        StepRunner::new(self.runner, self.cell, &self.site, scope)
    }

    /// Makes what a cell-wide hook came to the concern of all the cases that it serves.
    pub fn conclude(
        &self,
        walk: &mut StepRunner,
        outcome: Result<(), CaseError>,
    ) -> Result<(), CaseError> {
        let owner = || format!("{}::{}", self.cell.profile.name, self.cell.suite.id);
        for warning in walk.warnings.drain(..) {
            let diagnostic = Diagnostic::new(format!("in a hook of {}: {warning}", owner()));
            self.runner
                .launcher
                .emitter
                .emit(Event::Warning(diagnostic));
        }
        outcome.map_err(|case_error| walk.with_transcript(case_error).shared_by(&owner()))
    }

    /// The running servers, started or restarted if need be.
    pub async fn enter(&self) -> ActiveFixture<'_, 'a> {
        let current = self.stage.read().await;
        if let Ok(stage) = RwLockReadGuard::try_map(current, |stage| {
            stage.as_ref().filter(|stage| !stage.is_lost())
        }) {
            return stage;
        }
        let mut slot = self.stage.write().await;
        if slot.as_ref().is_none_or(RunningServers::is_lost) {
            // Boxed, to keep this rare path out of the size of every case's future.
            *slot = Some(Box::pin(self.replace(slot.take())).await);
        }
        RwLockReadGuard::map(slot.downgrade(), |stage| {
            stage.as_ref().expect("it was just filled")
        })
    }

    async fn replace(&self, lost: Option<RunningServers<'a>>) -> RunningServers<'a> {
        let restarts = lost.as_ref().map_or(0, |stage| stage.restarts + 1);
        if let Some(stage) = lost {
            self.has_lost_state.update(|lost| lost || stage.has_state());
            self.end(stage).await;
        }
        let setup = self.setup.get_or_init(|| self.set_up()).await;
        match &setup.outcome {
            Ok(()) => RunningServers::start(self, setup.scope.clone(), restarts).await,
            Err(failure) => RunningServers::failed(setup.scope.clone(), failure.clone()),
        }
    }

    async fn set_up(&self) -> FixtureState {
        let mut walk = self.walk(self.site.scope().clone());
        let outcome = walk.hooks(Hook::Setup, &ServerMap::default()).await;
        let outcome = self.conclude(&mut walk, outcome);
        FixtureState {
            scope: walk.scope,
            outcome,
            _leftovers: walk.leftovers,
        }
    }

    async fn end(&self, stage: RunningServers<'a>) {
        let ending = stage.end(self).await;
        let earlier = self.endings.replace(Ok(()));
        *self.endings.borrow_mut() = earlier.and(ending);
    }

    /// Runs the after-hooks of whatever was begun, and stops the servers.
    pub async fn close(self) -> Result<(), CaseError> {
        if self.setup.get().is_none() {
            return Ok(());
        }
        let mut failed_restart = None;
        if self
            .cell
            .hooks(Hook::AfterAll)
            .any(|step| step.action.needs_server())
        {
            let stage = self.enter().await;
            let absence = self
                .servers
                .iter()
                .find_map(|server| stage.connections.to(server).err());
            failed_restart = stage
                .failure
                .clone()
                .or(absence)
                .filter(|_| stage.restarts > 0);
        }
        let stage = self
            .stage
            .write()
            .await
            .take()
            .expect("`setup` is followed by a stage");
        let mut walk = self.walk(stage.scope.clone());
        self.end(stage).await;
        let teardown = walk.hooks(Hook::Teardown, &ServerMap::default()).await;
        let after_all = self
            .endings
            .replace(Ok(()))
            .and(failed_restart.map_or(Ok(()), Err));
        self.conclude(&mut walk, CaseError::join(after_all, teardown))
    }
}

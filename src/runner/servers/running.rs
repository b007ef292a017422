//! One set of server processes, from their start and `before-all` to their end.

use futures::future::join_all;
use serde_json::{Value, json};

use super::{
    fixture::Fixture,
    server::{RunningServer, ServerMap},
};
use crate::{
    config::{Hook, Server, Suite},
    process::BackgroundProcesses,
    runner::error::CaseError,
    syntax::vars::Scope,
};

pub struct RunningServers<'a> {
    pub connections: ServerMap<'a>,
    /// With what `setup` and `before-all` captured.
    pub scope: Scope,
    /// Of `setup` or `before-all`. It is final: starting again would fail the same way.
    pub failure: Option<CaseError>,
    /// How many stages were lost before this one.
    pub restarts: usize,
    /// Whether `before-all` was begun, and so is owed its `after-all`.
    pub is_begun: bool,
    _leftovers: Vec<BackgroundProcesses>,
}

impl<'a> RunningServers<'a> {
    /// Stands in for the servers that a failed `setup` kept from starting.
    pub fn failed(scope: Scope, failure: CaseError) -> Self {
        Self {
            connections: ServerMap::default(),
            scope,
            failure: Some(failure),
            restarts: 0,
            is_begun: false,
            _leftovers: Vec::new(),
        }
    }

    pub async fn start(fixture: &Fixture<'a>, scope: Scope, restarts: usize) -> Self {
        let opening = fixture
            .servers
            .iter()
            .map(async |&server| (server, open(fixture, server, &scope).await));
        let connections = ServerMap(join_all(opening).await);
        let cell = fixture.cell;
        let mut needed = cell
            .hooks(Hook::BeforeAll)
            .filter_map(|step| cell.server_of(step));
        let absence = needed.find_map(|server| connections.to(server).err());
        let is_begun = absence.is_none();

        let mut walk = fixture.walk(scope);
        let failure = match absence {
            Some(absence) => Some(absence),
            None => walk.hooks(Hook::BeforeAll, &connections).await.err(),
        };
        let failure = fixture
            .conclude(&mut walk, failure.map_or(Ok(()), Err))
            .err();
        Self {
            connections,
            scope: walk.scope,
            failure,
            restarts,
            is_begun,
            _leftovers: walk.leftovers,
        }
    }

    /// Whether a case has written to one of the servers.
    pub fn has_state(&self) -> bool {
        self.connections
            .iter()
            .any(|connection| connection.has_state.get())
    }

    pub fn is_lost(&self) -> bool {
        self.failure.is_none() && self.connections.iter().any(RunningServer::is_lost)
    }

    /// Runs `after-all`, but for the steps whose server is gone, and stops the servers.
    pub async fn end(self, fixture: &Fixture<'a>) -> Result<(), CaseError> {
        let cell = fixture.cell;
        let mut walk = fixture.walk(self.scope.clone());
        let mut outcome = Ok(());
        let is_up = |server| {
            self.connections
                .to(server)
                .is_ok_and(|connection| !connection.is_lost())
        };
        for (index, step) in cell.hooks(Hook::AfterAll).enumerate() {
            if self.is_begun && cell.server_of(step).is_none_or(is_up) {
                let later = walk
                    .hook_step(Hook::AfterAll, index, step, &self.connections)
                    .await;
                outcome = CaseError::join(outcome, later);
            }
        }
        join_all(self.connections.iter().map(RunningServer::close)).await;
        fixture.conclude(&mut walk, outcome)
    }
}

async fn open<'a>(
    fixture: &Fixture<'a>,
    server: &'a Server,
    scope: &Scope,
) -> Result<RunningServer<'a>, CaseError> {
    let (runner, cell) = (fixture.runner, fixture.cell);
    let timeout = runner.request_timeout(cell.suite.group.options.timeout, server);
    let opening = async {
        let endpoint = fixture
            .site
            .endpoint(server, scope, capabilities(cell.suite))
            .await?;
        let connection = RunningServer::open(
            &endpoint,
            cell.profile,
            server,
            Some(&cell.suite.id),
            &runner.launcher.emitter,
            timeout,
        )
        .await?;
        if connection.session.offers("tools")
            && let Err(loss) = connection.list_tools().await
        {
            connection.close().await;
            return Err(loss);
        }
        Ok(connection)
    };
    runner
        .unless_interrupted(opening)
        .await?
        .map_err(|case_error| {
            let what = format!("`{}` did not start", server.name);
            let mut case_error = case_error.during(&what).shared_by(&cell.profile.name);
            // Each cell has a folder and ports of its own, which make no other cause of it.
            let cause = &mut case_error.explanation.shared_cause;
            *cause = cause.take().map(|cause| fixture.site.generalize(&cause));
            case_error
        })
}

/// From the whole suite, so that a filter does not change which tools a server lists.
fn capabilities(suite: &Suite) -> Value {
    let steps = suite
        .cases
        .iter()
        .flat_map(|case| &case.steps)
        .chain(suite.all_hooks());
    let mut capabilities = json!({});
    for answers in steps.filter_map(|step| step.answers.as_ref()) {
        if answers.elicitation.is_some() {
            capabilities["elicitation"] = json!({});
        }
        if answers.sampling.is_some() {
            capabilities["sampling"] = json!({});
        }
    }
    capabilities
}

//! One try at one case: its each-hooks and its steps.

use std::time::{Duration, Instant};

use super::missing_tools::MissingToolCase;
use crate::{
    config::{Action, Hook, MissingTool},
    plan::PlannedCase,
    protocol::rules::Rule,
    runner::{
        error::{CaseError, CaseErrorKind, ServerLoss},
        servers::{
            fixture::{ActiveFixture, Fixture},
            test_env::learn_variables,
        },
        step::step_runner::StepRunner,
    },
    syntax::document::Diagnostic,
};

pub struct Attempt {
    pub outcome: Result<(), CaseError>,
    /// Set if nothing was run, because the server does not list a tool.
    pub lack: Option<MissingToolCase>,
    pub duration: Duration,
    pub response_length: usize,
    pub warnings: Vec<String>,
    /// The first that the case calls.
    pub tool: Option<String>,
    pub may_have_written: bool,
    /// Tells apart the server processes that a cell's cases ran on.
    pub restarts: usize,
}

impl Attempt {
    /// One that never got to its first step.
    pub fn unbegun(outcome: Result<(), CaseError>) -> Self {
        Self {
            outcome,
            lack: None,
            duration: Duration::ZERO,
            response_length: 0,
            warnings: Vec::new(),
            tool: None,
            may_have_written: false,
            restarts: 0,
        }
    }

    pub fn kind(&self) -> Option<CaseErrorKind> {
        self.outcome
            .as_ref()
            .err()
            .map(|case_error| case_error.kind)
    }

    pub fn loss(&self) -> Option<ServerLoss> {
        self.outcome.as_ref().err()?.loss()
    }

    pub async fn make<'a>(fixture: &Fixture<'a>, planned: &'a PlannedCase<'a>) -> Self {
        let stage = fixture.enter().await;
        let (restarts, has_lost_state) = (stage.restarts, fixture.has_lost_state.get());
        let mut walk = fixture.walk(stage.scope.clone());
        walk.planned = Some(planned);
        if let Some(row) = planned.row {
            walk.scope.define(row);
            learn_variables(&fixture.runner.launcher.emitter.secrets, &walk.scope);
        }
        let tool = fixture
            .cell
            .steps(planned)
            .find_map(|step| match &step.action {
                Action::Tool { name, .. } => walk.scope.text(name).ok(),
                _ => None,
            });

        let started = Instant::now();
        let (outcome, lack) = match find_lack(&walk, planned, &stage).await {
            Ok(None) => (run(&mut walk, planned, fixture, stage).await, None),
            Ok(lack) => (Ok(()), lack),
            Err(case_error) => (Err(case_error), None),
        };
        if has_lost_state && outcome.is_ok() && lack.is_none() && !planned.servers.is_empty() {
            let message =
                "it passed on a restarted server, which has lost what earlier cases wrote";
            walk.warn(Diagnostic::new(message).of_rule(Rule::StateLost));
        }
        let outcome = outcome.map_err(|case_error| match case_error.explanation.shared_cause {
            None if restarts > 0 => walk.with_transcript(case_error).with(
                "note",
                "it ran on a restarted server, which has lost what earlier cases left in it",
            ),
            _ => walk.with_transcript(case_error),
        });
        Self {
            outcome,
            lack,
            duration: started.elapsed(),
            response_length: walk.response_length,
            warnings: walk.warnings,
            tool,
            may_have_written: walk.may_have_written,
            restarts,
        }
    }
}

/// Looks at all that the case needs, so that it never stops half-way for want of a tool.
async fn find_lack(
    walk: &StepRunner<'_>,
    planned: &PlannedCase<'_>,
    stage: &ActiveFixture<'_, '_>,
) -> Result<Option<MissingToolCase>, CaseError> {
    stage.failure.clone().map_or(Ok(()), Err)?;
    for server in &planned.servers {
        stage.connections.to(server)?;
    }
    let policy = walk.missing_tool();
    if policy == Some(MissingTool::Call) {
        return Ok(None);
    }
    for step in walk.cell.steps(planned) {
        let (Action::Tool { name, .. }, Some(server)) = (&step.action, walk.cell.server_of(step))
        else {
            continue;
        };
        let Ok(tool) = walk.scope.text(name) else {
            continue;
        };
        let listing = stage.connections.to(server)?.tools_for(&tool);
        let tools = walk.runner.unless_interrupted(listing).await??;
        if !tools.contains_key(&tool) {
            return Ok(Some(MissingToolCase::new(
                tool, &name.span, server, tools, policy,
            )));
        }
    }
    Ok(None)
}

async fn run<'w, 's, 'a: 'w>(
    walk: &mut StepRunner<'w>,
    planned: &'a PlannedCase<'a>,
    fixture: &'s Fixture<'a>,
    mut stage: ActiveFixture<'s, 'a>,
) -> Result<(), CaseError> {
    let mut outcome = walk.hooks(Hook::BeforeEach, &stage.connections).await;
    if outcome.is_ok() {
        outcome = walk.case(planned, &stage.connections).await;
    }
    for (index, step) in fixture.cell.hooks(Hook::AfterEach).enumerate() {
        if step.action.needs_server() && stage.is_lost() {
            drop(stage);
            stage = fixture.enter().await;
        }
        let later = walk
            .hook_step(Hook::AfterEach, index, step, &stage.connections)
            .await;
        outcome = CaseError::join(outcome, later);
    }
    outcome
}

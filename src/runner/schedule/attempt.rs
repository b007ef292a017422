//! This module runs one attempt at a case: `before-each`, the steps, and `after-each`.

use std::time::{Duration, Instant};

use crate::{
    config::{Hook, MissingTool},
    plan::PlannedCase,
    protocol::rules::Rule,
    runner::{
        error::{CaseError, CaseErrorKind, ServerLoss},
        fixture::{Fixture, RunningServers, ServersReadGuard},
        servers::MissingToolCase,
        step::{self, CellContext, StepRunner},
    },
    syntax::document::Diagnostic,
};

/// The result of running a case once.
pub struct Attempt {
    pub outcome: Result<(), CaseError>,
    /// The tool that the server does not list, if that kept the case from running.
    pub missing_tool: Option<MissingToolCase>,
    pub duration: Duration,
    pub response_length: usize,
    pub warnings: Vec<String>,
    /// The first tool that the case calls.
    pub tool: Option<String>,
    pub may_have_written: bool,
    /// The number of earlier restarts, which identifies the server processes that the case used.
    pub restarts: usize,
}

impl Attempt {
    /// Returns an attempt that failed before its first step.
    pub fn not_started(error: CaseError) -> Self {
        Self {
            outcome: Err(error),
            missing_tool: None,
            duration: Duration::ZERO,
            response_length: 0,
            warnings: Vec::new(),
            tool: None,
            may_have_written: false,
            restarts: 0,
        }
    }

    /// Returns the kind of the error, if the attempt failed.
    pub fn error_kind(&self) -> Option<CaseErrorKind> {
        self.outcome.as_ref().err().map(|error| error.kind)
    }

    /// Returns how the server was lost, if that is why the attempt failed.
    pub fn loss(&self) -> Option<ServerLoss> {
        self.outcome.as_ref().err()?.loss()
    }

    /// Runs a case once on the fixture's servers.
    pub async fn run<'a>(fixture: &Fixture<'a>, planned: &'a PlannedCase<'a>) -> Self {
        let context = fixture.context();
        let running = fixture.acquire().await;
        let (restarts, has_lost_state) = (running.restarts, fixture.has_lost_state());
        let mut steps = StepRunner::for_case(context, running.scope.clone(), planned);
        let tool = context.cell.steps(planned).find_map(|step| {
            steps
                .scope()
                .text(step::executor_for(step).tool_name()?)
                .ok()
        });

        let started = Instant::now();
        let (outcome, missing_tool) =
            match check_prerequisites(context, &steps, planned, &running).await {
                Ok(None) => (
                    run_with_hooks(&mut steps, planned, fixture, running).await,
                    None,
                ),
                Ok(missing_tool) => (Ok(()), missing_tool),
                Err(error) => (Err(error), None),
            };
        if has_lost_state
            && outcome.is_ok()
            && missing_tool.is_none()
            && !planned.servers.is_empty()
        {
            let message =
                "the case passed on a restarted server, which has lost what earlier cases wrote";
            steps.warn(Diagnostic::new(message).with_rule(Rule::StateLost));
        }
        let outcome = outcome.map_err(|error| {
            let error = steps.with_transcript(error);
            if restarts == 0 || error.explanation.shared_cause.is_some() {
                return error;
            }
            let note =
                "the case ran on a restarted server, which has lost the state from earlier cases";
            error.with("note", note)
        });
        let outputs = steps.into_outputs();
        Self {
            outcome,
            missing_tool,
            duration: started.elapsed(),
            response_length: outputs.response_length,
            warnings: outputs.warnings,
            tool,
            may_have_written: outputs.may_have_written,
            restarts,
        }
    }
}

/// Checks that the case's servers are running, and returns the first tool that is not listed.
///
/// All steps are checked in advance, so that a missing tool does not stop a case halfway.
async fn check_prerequisites(
    context: &CellContext<'_>,
    steps: &StepRunner<'_>,
    planned: &PlannedCase<'_>,
    running: &RunningServers<'_>,
) -> Result<Option<MissingToolCase>, CaseError> {
    if let Some(error) = &running.hook_error {
        return Err(error.clone());
    }
    for server in &planned.servers {
        running.servers.get(server)?;
    }
    let policy = steps.missing_tool();
    if policy == Some(MissingTool::Call) {
        return Ok(None);
    }
    for step in context.cell.steps(planned) {
        let (Some(name), Some(server)) = (
            step::executor_for(step).tool_name(),
            context.cell.server_for(step),
        ) else {
            continue;
        };
        let Ok(tool) = steps.scope().text(name) else {
            continue;
        };
        let listing = running.servers.get(server)?.refresh_tools_for(&tool);
        let tools = context.run.unless_interrupted(listing).await??;
        if !tools.contains_key(&tool) {
            return Ok(Some(MissingToolCase::new(
                tool, &name.span, server, tools, policy,
            )));
        }
    }
    Ok(None)
}

/// Runs `before-each`, the case and `after-each`. A lost server is restarted for `after-each`.
async fn run_with_hooks<'r, 's, 'a: 'r>(
    steps: &mut StepRunner<'r>,
    planned: &'a PlannedCase<'a>,
    fixture: &'s Fixture<'a>,
    mut running: ServersReadGuard<'s, 'a>,
) -> Result<(), CaseError> {
    let mut outcome = steps.run_hook(Hook::BeforeEach, &running.servers).await;
    if outcome.is_ok() {
        outcome = steps.run_case(planned, &running.servers).await;
    }
    for (index, step) in fixture.context().cell.hooks(Hook::AfterEach).enumerate() {
        if step.action.needs_server() && running.is_lost() {
            drop(running);
            running = fixture.acquire().await;
        }
        let next = steps
            .run_hook_step(Hook::AfterEach, index, step, &running.servers)
            .await;
        outcome = CaseError::join(outcome, next);
    }
    outcome
}

//! This module runs steps in order, evaluates each one, and passes its captures to the next.

use std::{mem, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep_until};

use super::{
    context::{CellContext, StepContext, StepLog},
    evaluator::{StepEvaluation, StepEvaluator},
    executor_for,
    record::StepRecord,
};
use crate::{
    config::{CaseOptions, Hook, MissingTool, Step},
    events::Event,
    expect::ErrorDetection,
    plan::{self, PlannedCase},
    process::BackgroundProcesses,
    runner::{
        emitter::{self, TrafficHold},
        error::{CaseError, CaseErrorKind},
        servers::{ServerMap, learn_variables},
    },
    syntax::{document::Diagnostic, vars::Scope},
    util::text,
};

/// The first pause between the tries of an `eventually` step. It doubles up to [`MAX_PAUSE`].
const INITIAL_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(250);

/// The size in bytes above which a response is evaluated on another thread, so that it does not add
/// to the duration of other cases. Smaller ones avoid the cost of switching threads.
const LARGE_RESPONSE: usize = 256 << 10;

/// The runner for one sequence of steps: a case with its per-case hooks, or a cell-wide hook.
pub struct StepRunner<'a> {
    context: &'a CellContext<'a>,
    /// The current case, or `None` for a hook that runs once for the whole cell.
    case: Option<&'a PlannedCase<'a>>,
    /// The hook that is running, if any.
    hook: Option<Hook>,
    scope: Scope,
    log: StepLog,
    response_length: usize,
}

/// What remains after a sequence of steps has run.
pub struct StepOutputs {
    /// The variables, including all captures.
    pub scope: Scope,
    pub warnings: Vec<String>,
    /// Whether a step may have written, which makes it unsafe to run the steps again.
    pub may_have_written: bool,
    /// The number of characters in the text of the case's last response.
    pub response_length: usize,
    /// The processes that commands left running. Dropping them kills them.
    pub background: Vec<BackgroundProcesses>,
}

impl<'a> StepRunner<'a> {
    /// Creates a runner for the hooks that run once for the whole cell.
    pub fn for_cell(context: &'a CellContext<'a>, scope: Scope) -> Self {
        Self {
            context,
            case: None,
            hook: None,
            scope,
            log: StepLog::default(),
            response_length: 0,
        }
    }

    /// Creates a runner for a case, and adds the variables of its row to `scope`.
    pub fn for_case(
        context: &'a CellContext<'a>,
        mut scope: Scope,
        case: &'a PlannedCase<'a>,
    ) -> Self {
        if let Some(row) = case.row {
            scope.define(row);
            learn_variables(&context.run.launcher.emitter.secrets, &scope);
        }
        Self {
            case: Some(case),
            ..Self::for_cell(context, scope)
        }
    }

    /// Returns the current variables.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Returns the `missing-tool` setting of the case, or else that of the profile.
    pub fn missing_tool(&self) -> Option<MissingTool> {
        let of_case = self
            .case
            .and_then(|planned| planned.case.options.missing_tool);
        of_case.or(self.context.cell.profile.missing_tool)
    }

    /// Runs the steps of a hook. A before-hook stops at its first failure, and an after-hook does not.
    pub async fn run_hook(&mut self, hook: Hook, servers: &ServerMap<'_>) -> Result<(), CaseError> {
        let mut outcome = Ok(());
        for (index, step) in self.context.cell.hooks(hook).enumerate() {
            if outcome.is_ok() || hook.is_after() {
                let next = self.run_hook_step(hook, index, step, servers).await;
                outcome = CaseError::join(outcome, next);
            }
        }
        outcome
    }

    /// Runs the step at `index` in a hook.
    pub async fn run_hook_step(
        &mut self,
        hook: Hook,
        index: usize,
        step: &Step,
        servers: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        self.hook = Some(hook);
        let label = plan::step_label(Some(hook), index, 0);
        let outcome = self.run_step(step, &label, servers).await;
        self.hook = None;
        outcome.map_err(|error| error.during(&format!("{} failed", hook.key())))
    }

    /// Runs the steps of a case until one fails.
    pub async fn run_case(
        &mut self,
        planned: &PlannedCase<'a>,
        servers: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        let count = planned.case.steps.len();
        for (index, step) in self.context.cell.steps(planned).enumerate() {
            let label = plan::step_label(None, index, count);
            let outcome = self.run_step(step, &label, servers).await;
            outcome.map_err(|error| match count {
                1 => error,
                _ => error.with("step", format!("{} of {count}", index + 1)),
            })?;
        }
        Ok(())
    }

    /// Adds a warning, unless the server allows its rule.
    pub fn warn(&mut self, warning: Diagnostic) {
        self.log.warn(self.context.cell, warning);
    }

    /// Adds the traffic so far to `error`, unless it already has a transcript.
    pub fn with_transcript(&self, mut error: CaseError) -> CaseError {
        if error.explanation.transcript.is_empty() {
            error.explanation.transcript = self
                .log
                .transcript
                .iter()
                .map(emitter::format_line)
                .collect();
        }
        error
    }

    /// Emits the warnings of a cell-wide hook, and marks its error as shared by the cell's cases.
    pub fn finish_cell_hook(&mut self, outcome: Result<(), CaseError>) -> Result<(), CaseError> {
        let CellContext { run, cell, .. } = self.context;
        let owner = || format!("{}::{}", cell.profile.name, cell.suite.id);
        for warning in mem::take(&mut self.log.warnings) {
            let diagnostic = Diagnostic::new(format!("in a hook of {}: {warning}", owner()));
            run.launcher.emitter.emit(Event::Warning(diagnostic));
        }
        outcome.map_err(|error| self.with_transcript(error).shared_by(&owner()))
    }

    /// Returns what the steps produced.
    pub fn into_outputs(self) -> StepOutputs {
        StepOutputs {
            scope: self.scope,
            warnings: self.log.warnings,
            may_have_written: self.log.may_have_written,
            response_length: self.response_length,
            background: self.log.background,
        }
    }

    async fn run_step(
        &mut self,
        step: &Step,
        label: &str,
        servers: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        if self.hook.is_some_and(Hook::is_after) {
            return Box::pin(self.run_until_met(step, label, servers)).await;
        }
        let run = self.context.run;
        run.unless_interrupted(self.run_until_met(step, label, servers))
            .await?
    }

    /// Runs a step once or, with `eventually`, until its expectations are met or the time is up.
    async fn run_until_met(
        &mut self,
        step: &Step,
        label: &str,
        servers: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        let deadline = step.eventually.map(|limit| Instant::now() + limit);
        let (mut tries, mut pause) = (1, INITIAL_PAUSE);
        let transcript_length = self.log.transcript.len();
        loop {
            // Only a try that starts after the deadline proves that the time limit was too short.
            let (started, warning_count) = (Instant::now(), self.log.warnings.len());
            match (self.run_once(step, label, servers).await, deadline) {
                (Err(error), Some(deadline)) if error.kind == CaseErrorKind::ExpectationFailed => {
                    if started >= deadline {
                        let times = text::count(tries, "time");
                        let limit = step.eventually.unwrap_or_default();
                        return Err(error.with("note", format!("tried {times} in {limit:?}")));
                    }
                    sleep_until(deadline.min(Instant::now() + pause)).await;
                    (tries, pause) = (tries + 1, MAX_PAUSE.min(pause * 2));
                    self.log.transcript.truncate(transcript_length);
                    self.log.warnings.truncate(warning_count);
                }
                (outcome, _) => return outcome,
            }
        }
    }

    async fn run_once(
        &mut self,
        step: &Step,
        label: &str,
        servers: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        let CellContext { run, cell, env } = self.context;
        let emitter = &run.launcher.emitter;
        let traffic_hold = step.captures.names().next().map(|_| emitter.hold_traffic());
        let server = cell
            .server_for(step)
            .map(|server| servers.get(server))
            .transpose()?;
        let (kind, transcript_length) = (executor_for(step), self.log.transcript.len());
        // A step with a server sets this itself, once it knows that its request was sent.
        if server.is_none() && kind.may_write(&self.scope, None) {
            self.log.may_have_written = true;
        }
        let context = StepContext {
            run,
            cell,
            env,
            case: self.case,
            options: self.options(),
            missing_tool: self.missing_tool(),
            is_hook: self.hook.is_some(),
            step,
            scope: &self.scope,
            server,
            log: &mut self.log,
        };
        let record = kind.run(context).await?;
        let traffic = self.log.transcript[transcript_length..].iter();
        let traffic_size: usize = traffic.map(|line| line.text.len()).sum();
        let size = traffic_size.max(record.response.text().map_or(0, str::len));
        self.evaluate(step, label, record, size, traffic_hold).await
    }

    /// Returns the options of the case. A hook always uses those of the suite.
    fn options(&self) -> &'a CaseOptions {
        match (self.case, self.hook) {
            (Some(planned), None) => &planned.case.options,
            _ => &self.context.cell.suite.settings.options,
        }
    }

    /// Returns the rule that decides whether a response is an error. For a hook's command only the
    /// exit status counts, whatever it prints.
    fn outcome_rule(&self, step: &Step) -> ErrorDetection {
        if self.hook.is_some() && !step.action.needs_server() {
            ErrorDetection::Protocol
        } else {
            self.options().verdict
        }
    }

    async fn evaluate(
        &mut self,
        step: &Step,
        label: &str,
        record: StepRecord,
        size: usize,
        traffic_hold: Option<TrafficHold>,
    ) -> Result<(), CaseError> {
        let StepRecord {
            request,
            response,
            stderr,
            violations,
        } = record;
        let CellContext { run, cell, env } = self.context;
        let evaluator = StepEvaluator {
            expect: step.expect.clone(),
            captures: step.captures.clone(),
            span: step.span.clone(),
            outcome_rule: self.outcome_rule(step),
            accepts_method_not_found: self.missing_tool() == Some(MissingTool::Call),
            expects_failure: self.options().xfail.is_some(),
            has_violations: !violations.is_empty(),
            emitter: Arc::clone(&run.launcher.emitter),
            snapshots: Arc::clone(&run.snapshots),
            _traffic_hold: traffic_hold,
        };
        let snapshot = || {
            (
                plan::snapshot_key(cell, self.case, label.to_owned()),
                env.snapshot_context(&self.scope),
            )
        };
        let StepEvaluation {
            captured,
            capture_errors,
            unmet,
            errors,
            warnings,
            response_length,
            response_text,
        } = if size > LARGE_RESPONSE {
            let ((key, context), scope) = (snapshot(), self.scope.clone());
            // Boxed, so that this rare path does not enlarge every case's future.
            Box::pin(evaluator.evaluate_in_background(response, scope, key, context)).await
        } else {
            evaluator.evaluate(response, &self.scope, &snapshot)
        };
        if self.hook.is_none() {
            self.response_length = response_length;
        }

        let kind = if !errors.is_empty() {
            CaseErrorKind::Error
        } else if !violations.is_empty() {
            CaseErrorKind::RuleViolated
        } else {
            CaseErrorKind::ExpectationFailed
        };
        let diagnostics = [errors, violations, unmet, capture_errors].concat();
        // A failed step keeps its captures too, since an after-hook may need them to clean up.
        if diagnostics.is_empty() || step.eventually.is_none() {
            for (name, value) in captured {
                self.scope.set(&name, value);
            }
        }
        if diagnostics.is_empty() {
            for warning in warnings {
                self.warn(warning);
            }
            return Ok(());
        }
        let output_label = if step.action.needs_server() {
            "response"
        } else {
            "stdout"
        };
        let error = request.add_to(CaseError::new(kind, diagnostics));
        Err(error
            .with(output_label, response_text)
            .with("stderr", stderr))
    }
}

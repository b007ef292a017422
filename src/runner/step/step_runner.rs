//! Goes through steps in order, judging each and carrying its captures to the next.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::execute::StepRecord;
use crate::{
    client::TrafficLine,
    config::{Action, CaseOptions, Hook, MissingTool, Step},
    expect::{self, EvaluationContext, ToolOutcomeRule},
    plan::{self, Cell, PlannedCase},
    process::BackgroundProcesses,
    runner::{
        TestRunner, emitter,
        error::{CaseError, CaseErrorKind},
        servers::{server::ServerMap, test_env::TestEnv},
    },
    syntax::{document::Diagnostic, vars::Scope},
    util::text,
};

/// `eventually` asks again soon, and then less and less often.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub struct StepRunner<'a> {
    pub runner: &'a TestRunner<'a>,
    pub cell: &'a Cell<'a>,
    pub site: &'a TestEnv<'a>,
    /// Absent for the hooks that serve a whole cell.
    pub planned: Option<&'a PlannedCase<'a>>,
    pub scope: Scope,
    /// The kind of hook that is being run, if it is one.
    pub hook: Option<Hook>,
    /// If so, doing it all again is not safe.
    pub may_have_written: bool,
    pub warnings: Vec<String>,
    pub transcript: Vec<TrafficLine>,
    pub response_length: usize,
    /// What commands left running. It ends when this is dropped.
    pub leftovers: Vec<BackgroundProcesses>,
}

impl<'a> StepRunner<'a> {
    pub fn new(
        runner: &'a TestRunner<'a>,
        cell: &'a Cell<'a>,
        site: &'a TestEnv<'a>,
        scope: Scope,
    ) -> Self {
        Self {
            runner,
            cell,
            site,
            planned: None,
            scope,
            hook: None,
            may_have_written: false,
            warnings: Vec::new(),
            transcript: Vec::new(),
            response_length: 0,
            leftovers: Vec::new(),
        }
    }

    /// Before-hooks stop at the first failure; after-hooks all run.
    pub async fn hooks(
        &mut self,
        hook: Hook,
        connections: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        let mut outcome = Ok(());
        for (index, step) in self.cell.hooks(hook).enumerate() {
            if outcome.is_ok() || hook.is_after() {
                outcome = CaseError::join(
                    outcome,
                    self.hook_step(hook, index, step, connections).await,
                );
            }
        }
        outcome
    }

    pub async fn hook_step(
        &mut self,
        hook: Hook,
        index: usize,
        step: &Step,
        connections: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        self.hook = Some(hook);
        let outcome = self
            .step(step, plan::step_label(Some(hook), index, 0), connections)
            .await;
        self.hook = None;
        outcome.map_err(|case_error| case_error.during(&format!("{} failed", hook.key())))
    }

    pub async fn case(
        &mut self,
        planned: &PlannedCase<'a>,
        connections: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        let count = planned.case.steps.len();
        for (index, step) in self.cell.steps(planned).enumerate() {
            let outcome = self
                .step(step, plan::step_label(None, index, count), connections)
                .await;
            outcome.map_err(|case_error| match count {
                1 => case_error,
                _ => case_error.with("step", format!("{} of {count}", index + 1)),
            })?;
        }
        Ok(())
    }

    /// Gives a failure the traffic that led to it.
    pub fn with_transcript(&self, mut case_error: CaseError) -> CaseError {
        if case_error.explanation.transcript.is_empty() {
            case_error.explanation.transcript =
                self.transcript.iter().map(emitter::format_line).collect();
        }
        case_error
    }

    pub fn missing_tool(&self) -> Option<MissingTool> {
        let own = self
            .planned
            .and_then(|planned| planned.case.options.missing_tool);
        own.or(self.cell.profile.missing_tool)
    }

    async fn step(
        &mut self,
        step: &Step,
        label: String,
        connections: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        if self.hook.is_some_and(Hook::is_after) {
            return Box::pin(self.until_met(step, &label, connections)).await;
        }
        let runner = self.runner;
        runner
            .unless_interrupted(self.until_met(step, &label, connections))
            .await?
    }

    async fn until_met(
        &mut self,
        step: &Step,
        label: &str,
        connections: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        let deadline = step.eventually.map(|patience| Instant::now() + patience);
        let (mut tries, mut pause) = (1, FIRST_PAUSE);
        let earlier_traffic = self.transcript.len();
        loop {
            // Only a try that begins after the deadline shows that the time was not enough.
            let (began, earlier_warnings) = (Instant::now(), self.warnings.len());
            match (self.once(step, label, connections).await, deadline) {
                (Err(case_error), Some(deadline)) if case_error.kind == CaseErrorKind::Unmet => {
                    if began >= deadline {
                        let (times, patience) = (
                            text::count(tries, "time"),
                            step.eventually.unwrap_or_default(),
                        );
                        return Err(
                            case_error.with("note", format!("tried {times} in {patience:?}"))
                        );
                    }
                    sleep_until(deadline.min(Instant::now() + pause)).await;
                    (tries, pause) = (tries + 1, LONGEST_PAUSE.min(pause * 2));
                    self.transcript.truncate(earlier_traffic);
                    self.warnings.truncate(earlier_warnings);
                }
                (outcome, _) => return outcome,
            }
        }
    }

    async fn once(
        &mut self,
        step: &Step,
        label: &str,
        connections: &ServerMap<'_>,
    ) -> Result<(), CaseError> {
        let emitter = &self.runner.launcher.emitter;
        let _hold = step.captures.names().next().map(|_| emitter.hold_traffic());
        let stated = step.timeout.or(self.options().timeout);
        let program_timeout = self.runner.program_timeout(stated, &step.action);
        // The rare paths are boxed, to keep them out of the size of every case's future.
        let record = match (self.cell.server_of(step), &step.action) {
            (server, Action::Agent(agent_step)) => {
                let connection = server.map(|server| connections.to(server)).transpose()?;
                Box::pin(self.run_agent_step(connection, step, agent_step, program_timeout)).await?
            }
            (None, _) => Box::pin(self.perform_locally(step, program_timeout)).await?,
            (Some(server), _) => {
                let timeout = self.runner.request_timeout(stated, server);
                self.perform_on(connections.to(server)?, step, timeout)
                    .await?
            }
        };
        self.evaluate(step, label, record)
    }

    /// A hook goes by the suite's, whichever case it serves.
    pub fn options(&self) -> &'a CaseOptions {
        match (self.planned, self.hook) {
            (Some(planned), None) => &planned.case.options,
            _ => &self.cell.suite.group.options,
        }
    }

    /// A hook's command is judged by its exit status, whatever words it logs.
    fn verdict(&self, step: &Step) -> ToolOutcomeRule {
        match self.hook {
            Some(_) if !step.action.needs_server() => ToolOutcomeRule::Protocol,
            _ => self.options().verdict,
        }
    }

    fn evaluate(&mut self, step: &Step, label: &str, record: StepRecord) -> Result<(), CaseError> {
        let StepRecord {
            answer,
            request,
            stderr,
            broken_rules,
        } = record;
        let answer = self.verdict(step).read(answer);
        let secrets = &self.runner.launcher.emitter.secrets;
        // Captures come first, so that no message or snapshot shows a secret among them.
        let (captured, uncaptured) = step.captures.take(&answer, &self.scope);
        captured
            .iter()
            .for_each(|(name, value)| secrets.learn_value(name, value));
        let context = EvaluationContext {
            scope: &self.scope,
            secrets,
            verdict: self.verdict(step),
            unknown_method_is_refusal: self.missing_tool() == Some(MissingTool::Call),
            expects_failure: self.options().xfail.is_some(),
            step: &step.span,
            snapshots: &self.runner.snapshots,
            snapshot_key: &|| {
                let site = self.site.for_stored_text(&self.scope);
                for (name, value) in &captured {
                    site.secrets.learn_value(name, value);
                }
                (
                    plan::snapshot_key(self.cell, self.planned, label.to_owned()),
                    site,
                )
            },
        };
        let judgement = expect::evaluate(&step.expect, &answer, &context);
        if self.hook.is_none() {
            self.response_length = answer.text().map_or(0, |text| text.chars().count());
        }

        let kind = match (judgement.errors.is_empty(), broken_rules.is_empty()) {
            (false, _) => CaseErrorKind::Error,
            (_, false) => CaseErrorKind::BrokeRule,
            _ => CaseErrorKind::Unmet,
        };
        let diagnostics = [judgement.errors, broken_rules, judgement.unmet, uncaptured].concat();
        // Even from a step that failed, since an after-hook may need them to clean up.
        if diagnostics.is_empty() || step.eventually.is_none() {
            captured
                .into_iter()
                .for_each(|(name, value)| self.scope.set(&name, value));
        }
        if diagnostics.is_empty() {
            judgement
                .warnings
                .into_iter()
                .for_each(|warning| self.warn(warning));
            return Ok(());
        }
        let label = if step.action.needs_server() {
            "response"
        } else {
            "stdout"
        };
        let case_error = request.add_to(CaseError::new(kind, diagnostics));
        Err(case_error
            .with(label, answer.shown())
            .with("stderr", stderr))
    }

    /// Adds a warning, unless it is of a rule that the server allows.
    pub fn warn(&mut self, warning: Diagnostic) {
        if warning.rule.is_some_and(|rule| self.cell.allows(rule)) {
            return;
        }
        let place = warning
            .excerpt
            .map(|at| format!(" ({}:{})", at.file, at.line));
        self.warnings
            .push(warning.message + &place.unwrap_or_default());
    }
}

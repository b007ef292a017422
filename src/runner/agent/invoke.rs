//! Carries out an `agent` step.

use std::{env, path::PathBuf, time::Duration};

use futures::future::OptionFuture;
use serde_json::Value;

use super::relay::{Relay, RelayLog};
use crate::{
    agents::{AgentRuntime, AgentTask},
    client::CallError,
    config::{AgentFailure, AgentStep, Step},
    expect::Response,
    process::{self, CommandError, Output, Program},
    runner::{
        error::{CaseError, CaseErrorKind},
        servers::{server::RunningServer, test_env::private_folder},
        step::{execute::StepRecord, request::RequestSummary, step_runner::StepRunner},
    },
    syntax::document::{Diagnostic, Source},
};

impl StepRunner<'_> {
    pub async fn run_agent_step(
        &mut self,
        connection: Option<&RunningServer<'_>>,
        step: &Step,
        agent_step: &AgentStep,
        timeout: Duration,
    ) -> Result<StepRecord, CaseError> {
        let runtime = self
            .planned
            .and_then(|planned| planned.agent)
            .expect("no hook is an agent step");
        let task = self.scope.text(&agent_step.task)?;
        let request = RequestSummary::new(format!("{}: {task}", runtime.name), Value::Null);
        let cannot = |error| {
            Diagnostic::at(
                &step.span,
                format!("cannot set up {}: {error}", runtime.name),
            )
        };

        let folder = private_folder().map_err(cannot)?;
        let relay = match connection {
            Some(connection) => {
                let timeout = self.runner.request_timeout(None, connection.server);
                Some(
                    Relay::open(&connection.session, timeout, folder.path())
                        .await
                        .map_err(cannot)?,
                )
            }
            None => None,
        };
        let mut program = self.agent_program(runtime, agent_step, step).await?;
        let brief = AgentTask {
            prompt: &self.prompt(agent_step, &task)?,
            relay: relay.as_ref().map(|relay| &relay.command),
            commands: &agent_step.allow_commands,
            is_confined: !agent_step.skip_permissions,
            root: &self.runner.launcher.project.root,
            folder: folder.path(),
            environment: &self.scope.environment,
        };
        runtime.configure(&mut program, &brief).map_err(cannot)?;

        self.may_have_written = true;

        let ran = tokio::select! {
        ran = process::run(&program, None, timeout) => ran,
        Some(never) = OptionFuture::from(relay.as_ref().map(Relay::serve)) => match never {}, };

        // The server's faults come first: an agent's trouble may be only their echo.
        let (called, broken_rules) = match relay.zip(connection) {
            Some((relay, connection)) => self.review(relay.requests.take(), connection, step)?,
            None => Default::default(),
        };
        let output = match finish(ran, runtime, agent_step, step) {
            Ok(output) => output,
            Err(_) if !broken_rules.is_empty() => {
                return Err(request.add_to(CaseError::new(CaseErrorKind::BrokeRule, broken_rules)));
            }
            Err(case_error) => return Err(request.add_to(case_error)),
        };
        Ok(StepRecord {
            answer: Response::of_agent((runtime.answer)(&output.stdout), called, output.duration),
            request,
            stderr: output.stderr,
            broken_rules,
        })
    }

    fn prompt(&self, agent_step: &AgentStep, task: &str) -> Result<String, Diagnostic> {
        let Some(skill) = &agent_step.skill else {
            // So that no runtime takes it for a flag or a slash command.
            let lead = if task.starts_with(char::is_alphanumeric) {
                ""
            } else {
                "Task: "
            };
            return Ok(format!("{lead}{task}"));
        };
        let path = self.scope.text(skill)?;
        let file = Source::read(&self.runner.launcher.project.root.join(&path), &path)
            .map_err(|diagnostic| Diagnostic::at(&skill.span, diagnostic.message))?;
        Ok(format!(
            "Follow this skill, from {path}.\n\n<skill>\n{}\n</skill>\n\nTask: {task}",
            file.text.trim()
        ))
    }

    /// Its PATH also has the workspace's binaries that `allow-commands` names.
    async fn agent_program(
        &self,
        runtime: &AgentRuntime,
        agent_step: &AgentStep,
        step: &Step,
    ) -> Result<Program, CaseError> {
        let (launcher, environment) = (self.runner.launcher, &self.scope.environment);
        let mut program = self
            .site
            .program_at(runtime.named_program(environment).unwrap_or(runtime.name))?;
        let mut folders = Vec::new();
        for name in agent_step
            .allow_commands
            .iter()
            .filter_map(|command| command.split(' ').next())
        {
            let built = launcher.build_binary(name, &step.span).await?;
            folders.extend(built.and_then(|built| built.path.parent().map(PathBuf::from)));
        }
        folders.extend(
            environment
                .get("PATH")
                .into_iter()
                .flat_map(env::split_paths),
        );
        program
            .env
            .extend(env::join_paths(folders).map(|path| ("PATH".to_owned(), Some(path))));
        Ok(program)
    }

    /// Judges the agent's requests as a case's would be. Gives the tools that it called.
    fn review(
        &mut self,
        requests: Vec<RelayLog>,
        connection: &RunningServer<'_>,
        step: &Step,
    ) -> Result<(Vec<String>, Vec<Diagnostic>), CaseError> {
        connection.note_write();
        connection.has_state.set(true);
        requests
            .iter()
            .flat_map(|request| &request.exchange)
            .for_each(|exchange| connection.note(&exchange.outcome));
        let tools = connection.tools().unwrap_or_default();
        let (mut called, mut broken_rules) = (Vec::new(), Vec::new());
        for RelayLog {
            method,
            params,
            exchange,
        } in requests
        {
            let name = params["name"].as_str().filter(|_| method == "tools/call");
            let was_sent = !exchange
                .as_ref()
                .is_some_and(|exchange| matches!(exchange.outcome, Err(CallError::NotSent(_))));
            if let Some(name) = name.filter(|_| was_sent) {
                connection.note_tested(name);
                called.push(name.to_owned());
            }
            if let Some(exchange) = exchange {
                let tool = name.and_then(|name| tools.get(name));
                let request = match name {
                    Some(name) => RequestSummary::new(name, params["arguments"].clone()),
                    None => RequestSummary::new(method, params),
                };
                broken_rules.extend(
                    self.take_in(exchange, connection, tool, step, request)?
                        .broken_rules,
                );
            }
        }
        Ok((called, broken_rules))
    }
}

/// The output of an agent that ended well.
fn finish(
    ran: Result<Output, CommandError>,
    runtime: &AgentRuntime,
    agent_step: &AgentStep,
    step: &Step,
) -> Result<Output, CaseError> {
    let (stdout, stderr) = match &ran {
        Ok(output) => (output.stdout.as_str(), output.stderr.as_str()),
        Err(error) => ("", error.stderr()),
    };
    let excuse = agent_step
        .troubles(runtime)
        .into_iter()
        .find_map(|trouble| match trouble {
            AgentFailure::Timeout => ran
                .as_ref()
                .is_err_and(CommandError::is_timeout)
                .then(|| "timed out".to_owned()),
            AgentFailure::Output(pattern) => (pattern.is_match(stdout) || pattern.is_match(stderr))
                .then(|| format!("printed `{pattern}`")),
        });
    let (kind, message) = match (excuse, &ran) {
        (Some(excuse), _) => (
            CaseErrorKind::Excused,
            format!("{} {excuse}, which `skip-on` covers", runtime.name),
        ),
        (None, Err(error)) => (CaseErrorKind::Error, format!("{}: {error}", runtime.name)),
        (None, Ok(output)) if output.exit.code() != Some(0) => (
            CaseErrorKind::Error,
            format!("{} ended with {}", runtime.name, output.exit),
        ),
        (None, Ok(_)) => return Ok(ran.expect("it was just matched")),
    };
    Err(
        CaseError::new(kind, vec![Diagnostic::at(&step.span, message)])
            .with("stdout", stdout)
            .with("stderr", stderr),
    )
}

//! Carries out a step's action, once.

use std::{path::Path, rc::Rc, sync::Arc, time::Duration};

use serde_json::Value;

use super::{
    request::{RequestSummary, answers, phrase},
    step_runner::StepRunner,
};
use crate::{
    client::{Call, CallError, Direction, Exchange, Overlap},
    config::{Action, MissingTool, RunCommand, Step},
    expect::{Response, ResponseKind},
    process,
    protocol::{
        Reply,
        rules::{
            Level, Rule, Violation,
            requests::{ELICIT, SAMPLE},
        },
    },
    runner::{
        error::{CaseError, CaseErrorKind},
        schedule::missing_tools::MissingToolCase,
        servers::server::{RunningServer, ToolIndex, ToolInfo},
    },
    syntax::{document::Diagnostic, vars::to_text},
    util::shell,
};

/// An answer, and what a failure shows beside it.
pub struct StepRecord {
    pub answer: Response,
    pub request: RequestSummary,
    pub stderr: String,
    pub broken_rules: Vec<Diagnostic>,
}

impl StepRunner<'_> {
    pub async fn perform_locally(
        &mut self,
        step: &Step,
        timeout: Duration,
    ) -> Result<StepRecord, CaseError> {
        self.may_have_written = true;
        match &step.action {
            Action::Run(command) => self.run_command(command, timeout).await,
            Action::Write { path, content } => {
                let file = self.scope.text(path)?;
                let content = to_text(self.scope.value(content)?);
                let written = self.site.write(Path::new(&file), &content);
                written.map_err(|message| Diagnostic::at(&path.span, message))?;
                Ok(StepRecord {
                    answer: Response::of_command(
                        Some(0),
                        String::new(),
                        String::new(),
                        String::new(),
                        Duration::ZERO,
                    ),
                    request: RequestSummary::new(format!("write {file}"), Value::Null),
                    stderr: String::new(),
                    broken_rules: Vec::new(),
                })
            }
            _ => unreachable!("every other action needs a server"),
        }
    }

    async fn run_command(
        &mut self,
        command: &RunCommand,
        timeout: Duration,
    ) -> Result<StepRecord, CaseError> {
        let program = self.site.command(command, &self.scope).await?;
        let stdin = command
            .stdin
            .as_ref()
            .map(|stdin| self.scope.text(stdin))
            .transpose()?;
        let secrets = &self.runner.launcher.emitter.secrets;
        let path = program.path.to_string_lossy();
        // Masked first, since quoting can split a secret.
        let words = [&*path]
            .into_iter()
            .chain(program.args.iter().map(String::as_str));
        let line = shell::join(words.map(|word| secrets.mask(word)));
        let request = RequestSummary::command(line);

        let ran = process::run_keeping(&program, stdin.as_deref(), timeout).await;
        let (output, leftovers) = ran.map_err(|error| {
            let diagnostic = Diagnostic::at(&command.program.span, error.to_string());
            request
                .add_to(diagnostic.into())
                .with("stderr", error.stderr())
        })?;
        self.leftovers.push(leftovers);
        let (code, ending) = (output.exit.code(), output.exit.to_string());
        Ok(StepRecord {
            answer: Response::of_command(
                code,
                ending,
                output.stdout,
                output.stderr.clone(),
                output.duration,
            ),
            request,
            stderr: output.stderr,
            broken_rules: Vec::new(),
        })
    }

    pub async fn perform_on(
        &mut self,
        connection: &RunningServer<'_>,
        step: &Step,
        timeout: Duration,
    ) -> Result<StepRecord, CaseError> {
        let (method, params, request) = phrase(&step.action, &self.scope)?;
        let subject = step.action.subject();
        let tools = match subject {
            ResponseKind::Tool => self.tools_with(connection, &request.name, step).await?,
            _ => None,
        };
        let tool = tools.as_ref().and_then(|tools| tools.get(&request.name));
        let may_write = match subject {
            ResponseKind::Tool => !tool.is_some_and(|tool| tool.is_read_only),
            subject => subject == ResponseKind::Request,
        };

        let overlap = match self.options().parallel {
            Some(true) => Overlap::Required,
            // Other cells may share the server.
            _ if step.expect.is_timed() => Overlap::Never,
            _ => Overlap::Allowed,
        };
        let answers = answers(step, &self.scope)?;
        let call = Call {
            method,
            params,
            timeout,
            answers,
            listen: step.listens(),
            overlap,
            is_repeatable: !may_write,
        };
        let mut exchange = match subject {
            ResponseKind::List(kind) => connection.session.list_as(kind, &call).await,
            _ => connection.session.call(call).await,
        };
        if subject != ResponseKind::Request {
            exchange.reject_task_handle(connection.session.revision());
        }
        self.warn_of_unused_answers(step, &exchange);
        connection.note(&exchange.outcome);
        if !matches!(exchange.outcome, Err(CallError::NotSent(_))) {
            if may_write {
                self.may_have_written = true;
                connection.note_write();
                connection
                    .has_state
                    .update(|has| has || (self.hook.is_none() && exchange.outcome.is_ok()));
            }
            if tool.is_some() && self.hook.is_none() {
                connection.note_tested(&request.name);
            }
        }
        self.take_in(exchange, connection, tool, step, request)
    }

    fn warn_of_unused_answers(&mut self, step: &Step, exchange: &Exchange) {
        let Some(answers) = step.answers.as_ref().filter(|_| exchange.outcome.is_ok()) else {
            return;
        };
        let given = [
            ("elicitation", ELICIT, answers.elicitation.is_some()),
            ("sampling", SAMPLE, answers.sampling.is_some()),
        ];
        for (key, method, is_given) in given {
            if is_given && !exchange.asked.contains(&method) {
                let message =
                    format!("the step has an `answer.{key}`, but the server never asked for it");
                self.warn(Diagnostic::at(&step.span, message).of_rule(Rule::UnusedAnswer));
            }
        }
    }

    /// A name that a capture supplies is known only now, and a typo in it must not pass either.
    async fn tools_with(
        &self,
        connection: &RunningServer<'_>,
        name: &str,
        step: &Step,
    ) -> Result<Option<Rc<ToolIndex>>, CaseError> {
        if self.hook.is_some() || self.missing_tool() == Some(MissingTool::Call) {
            return Ok(connection.tools().ok());
        }
        let tools = connection.tools_for(name).await?;
        if !tools.contains_key(name) {
            return Err(MissingToolCase::new(
                name.to_owned(),
                &step.span,
                connection.server,
                tools,
                None,
            )
            .failure());
        }
        Ok(Some(tools))
    }

    pub fn take_in(
        &mut self,
        mut exchange: Exchange,
        connection: &RunningServer,
        tool: Option<&ToolInfo>,
        step: &Step,
        request: RequestSummary,
    ) -> Result<StepRecord, CaseError> {
        let server = connection.server;
        if let (Some(tool), Ok(Reply::Result(result))) = (tool, &exchange.outcome) {
            exchange.violations.extend(tool.check_output(
                &request.name,
                result,
                connection.session.revision(),
            ));
        }
        exchange
            .violations
            .retain(|violation| !server.allow.contains(&violation.rule));
        let received = exchange
            .transcript
            .iter()
            .filter(|line| line.direction == Direction::Received);
        let messages = received.map(|line| Arc::clone(&line.text)).collect();
        self.transcript.extend(exchange.transcript);
        let mut broken_rules = Vec::new();
        for Violation {
            rule,
            level,
            message,
            ..
        } in exchange.violations
        {
            let message = format!("{}: {message}", rule.id());
            match level {
                Level::Error => {
                    broken_rules.push(Diagnostic::at(&step.span, message).help(rule.advice()))
                }
                Level::Warning => self.warnings.push(message),
            }
        }
        let case_error = match exchange.outcome {
            Ok(reply) => {
                let answer = Response::of_reply(
                    step.action.subject(),
                    reply,
                    exchange.notifications,
                    exchange.duration,
                )
                .with_messages(messages);
                return Ok(StepRecord {
                    answer,
                    request,
                    stderr: exchange.stderr,
                    broken_rules,
                });
            }
            Err(CallError::Malformed(_)) if !broken_rules.is_empty() => {
                CaseError::new(CaseErrorKind::BrokeRule, broken_rules)
            }
            Err(fault) => {
                let mut case_error = CaseError::of_fault(&fault, server, &step.span);
                case_error.explanation.diagnostics.extend(broken_rules);
                case_error
            }
        };
        Err(request.add_to(case_error).with("stderr", exchange.stderr))
    }
}

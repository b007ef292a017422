//! This module implements the `run` step.

use std::time::Duration;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::{RequestSummary, StepRecord},
};
use crate::{
    config::RunCommand,
    expect::Response,
    process::{self, Program},
    runner::servers::RunningServer,
    secrets::Secrets,
    syntax::{
        document::Diagnostic,
        vars::{Scope, Text},
    },
    util::shell,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A step that runs a command.
pub struct RunProgram<'s> {
    pub command: &'s RunCommand,
}

impl<'s> StepExecutor<'s> for RunProgram<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        true
    }

    fn run<'a>(&'a self, context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let (command, scope) = (self.command, context.scope);
            let program = context.env.command(command, scope).await?;
            let stdin = command
                .stdin
                .as_ref()
                .map(|stdin| scope.text(stdin))
                .transpose()?;
            let request = describe(&program, &context.run.launcher.emitter.secrets);

            let timeout = context.program_timeout(DEFAULT_TIMEOUT);
            let outcome = process::run_with_background(&program, stdin.as_deref(), timeout).await;
            let (output, background) = outcome.map_err(|error| {
                let diagnostic = Diagnostic::at(&command.program.span, error.to_string());
                request
                    .add_to(diagnostic.into())
                    .with("stderr", error.stderr())
            })?;
            context.log.background.push(background);
            Ok(StepRecord {
                request,
                response: Response::from_command(
                    output.exit.code(),
                    output.exit.to_string(),
                    output.stdout,
                    output.stderr.clone(),
                    output.duration,
                ),
                stderr: output.stderr,
                violations: Vec::new(),
                failure: None,
            })
        })
    }

    fn program(&self) -> Option<&'s Text> {
        Some(&self.command.program)
    }
}

fn describe(program: &Program, secrets: &Secrets) -> RequestSummary {
    let path = program.path.to_string_lossy();
    let words = [&*path]
        .into_iter()
        .chain(program.args.iter().map(String::as_str));
    // Secrets are masked first, since quoting can split one.
    RequestSummary::command(shell::join(words.map(|word| secrets.mask(word))))
}

//! This module implements the `write` step.

use std::{path::Path, time::Duration};

use serde_json::Value;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::{RequestSummary, StepRecord},
};
use crate::{
    expect::Response,
    runner::servers::RunningServer,
    syntax::{
        document::Diagnostic,
        vars::{Scope, Template, Text, to_text},
    },
};

/// A step that writes a file under `${tmp}`.
pub struct WriteFile<'s> {
    pub path: &'s Text,
    pub content: &'s Template,
}

impl<'s> StepExecutor<'s> for WriteFile<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        true
    }

    fn run<'a>(&'a self, context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let path = context.scope.text(self.path)?;
            let content = to_text(context.scope.value(self.content)?);
            let written = context.env.write(Path::new(&path), &content);
            written.map_err(|message| Diagnostic::at(&self.path.span, message))?;
            Ok(StepRecord {
                request: RequestSummary::new(format!("write {path}"), Value::Null),
                response: Response::from_command(
                    Some(0),
                    String::new(),
                    String::new(),
                    String::new(),
                    Duration::ZERO,
                ),
                stderr: String::new(),
                violations: Vec::new(),
            })
        })
    }
}

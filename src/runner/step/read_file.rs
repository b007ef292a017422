//! This module implements the `read-file` step.

use std::time::Duration;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::{RequestSummary, StepRecord},
};
use crate::{
    expect::Response,
    runner::servers::RunningServer,
    syntax::{
        document::{Diagnostic, read_bytes},
        vars::{Scope, Text},
    },
};

/// A step that reads a file.
pub struct ReadFile<'s> {
    pub path: &'s Text,
}

impl<'s> StepExecutor<'s> for ReadFile<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let path = context.scope.text(self.path)?;
            let response = match context.run.launcher.project.root.join(&path).try_exists() {
                Ok(false) => Response::from_missing_file(&path),
                _ => {
                    let bytes = read(&context, self.path)?;
                    Response::from_text(
                        String::from_utf8_lossy(&bytes).into_owned(),
                        Duration::ZERO,
                    )
                }
            };
            Ok(StepRecord::new(RequestSummary::none(), response))
        })
    }
}

/// Reads the file at `path`, which is relative to the project root, without its byte-order mark.
pub fn read(context: &StepContext, path: &Text) -> Result<Vec<u8>, Diagnostic> {
    let name = context.scope.text(path)?;
    let file = context.run.launcher.project.root.join(&name);
    // Reading a pipe or a device may never end.
    if file.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Diagnostic::at(
            &path.span,
            format!("`{name}` is not a regular file"),
        ));
    }
    let bytes =
        read_bytes(&file, &name).map_err(|error| Diagnostic::at(&path.span, error.message))?;
    let without_mark = bytes.strip_prefix("\u{feff}".as_bytes());
    Ok(without_mark.map(<[u8]>::to_vec).unwrap_or(bytes))
}

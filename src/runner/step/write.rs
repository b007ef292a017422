//! This module implements the `write` step.

use std::{
    fs,
    path::{Component, Path},
};

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::StepRecord,
};
use crate::{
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
            let write = || {
                create_parent_in(&context.env.tmp, Path::new(&path), "write")?;
                fs::write(&path, content)
                    .map_err(|error| format!("failed to write {path}: {error}"))
            };
            write().map_err(|message| Diagnostic::at(&self.path.span, message))?;
            Ok(StepRecord::empty())
        })
    }
}

/// Creates the directories above `path`, which the step `action` is about to create. Fails if it is
/// outside `tmp`.
pub fn create_parent_in(tmp: &Path, path: &Path, action: &str) -> Result<(), String> {
    let existing = path
        .ancestors()
        .find(|ancestor| ancestor.symlink_metadata().is_ok());
    let is_inside = path.is_absolute()
        && path.components().all(|part| part != Component::ParentDir)
        && existing
            .and_then(|ancestor| dunce::canonicalize(ancestor).ok())
            .is_some_and(|real| real.starts_with(tmp));
    if !is_inside {
        return Err(format!(
            "`{action}` can create files only under ${{tmp}}, but {} is outside it",
            path.display()
        ));
    }
    fs::create_dir_all(path.parent().unwrap_or(path))
        .map_err(|error| format!("failed to write {}: {error}", path.display()))
}

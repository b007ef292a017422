//! This module implements the `copy` step.

use std::{
    fs, io, panic,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::StepRecord,
    write::create_parent_in,
};
use crate::{
    runner::servers::RunningServer,
    syntax::{
        document::Diagnostic,
        vars::{Scope, Text},
    },
};

/// A step that copies a file or a directory to `${tmp}`.
pub struct CopyFiles<'s> {
    pub from: &'s Text,
    pub to: Option<&'s Text>,
}

impl<'s> StepExecutor<'s> for CopyFiles<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        true
    }

    fn run<'a>(&'a self, context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let from = context
                .run
                .launcher
                .project
                .root
                .join(context.scope.text(self.from)?);
            let to = self.to.map(|to| context.scope.text(to)).transpose()?;
            let tmp = context.env.tmp.clone();
            // Other cases continue in the meantime.
            let task = tokio::task::spawn_blocking(move || {
                copy(&from, &destination(&from, to, &tmp), &tmp)
            });
            let copied = task
                .await
                .unwrap_or_else(|error| panic::resume_unwind(error.into_panic()));
            copied.map_err(|message| Diagnostic::at(&context.step.span, message))?;
            Ok(StepRecord::empty())
        })
    }
}

/// Returns the path of the copy. A file that is copied to a directory keeps its name.
fn destination(from: &Path, to: Option<String>, tmp: &Path) -> PathBuf {
    let name = from.file_name().unwrap_or_default();
    match to {
        None => tmp.join(name),
        Some(to) if from.is_file() && (to.ends_with('/') || Path::new(&to).is_dir()) => {
            Path::new(&to).join(name)
        }
        Some(to) => to.into(),
    }
}

/// Copies what symlinks point to, so that a server cannot change the originals through the copy.
fn copy(from: &Path, to: &Path, tmp: &Path) -> Result<(), String> {
    let failed =
        |path: &Path, error: io::Error| format!("failed to copy {}: {error}", path.display());
    let real = dunce::canonicalize(from).map_err(|error| failed(from, error))?;
    // The list is complete before the first copy, which may be inside `from`.
    let entries: Result<Vec<_>, _> = WalkDir::new(&real).follow_links(true).into_iter().collect();
    for entry in entries.map_err(|error| failed(from, io::Error::other(error)))? {
        let source = entry.path();
        let target = PathBuf::from_iter(to.iter().chain(source.iter().skip(real.iter().count())));
        create_parent_in(tmp, &target, "copy")?;
        let copied = match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(&target),
            kind if !kind.is_file() => Err(io::Error::other("it is not a regular file")),
            _ if dunce::canonicalize(source).ok() == dunce::canonicalize(&target).ok() => {
                Err(io::Error::other("the copy would replace the original"))
            }
            _ => fs::copy(source, &target).map(drop),
        };
        copied.map_err(|error| failed(source, error))?;
    }
    Ok(())
}

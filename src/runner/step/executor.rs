//! This module defines the interface that every kind of step implements.

use futures::future::LocalBoxFuture;

use super::{context::StepContext, record::StepRecord};
use crate::{
    runner::{error::CaseError, servers::RunningServer},
    syntax::vars::{Scope, Text},
};

/// The future that runs a step once.
pub type StepFuture<'a> = LocalBoxFuture<'a, Result<StepRecord, CaseError>>;

/// A kind of step, such as a tool call or a command. `'s` is the lifetime of the step.
pub trait StepExecutor<'s> {
    /// Returns whether the step may change the state of a server or of the machine.
    ///
    /// Only steps that cannot write are run concurrently by default, or sent again after a crash.
    /// `server` is `None` if the step uses no server or its server did not start.
    fn may_write(&self, scope: &Scope, server: Option<&RunningServer>) -> bool;

    /// Runs the step once. The record holds the response, and describes the request for the
    /// failure output. The caller evaluates the expectations and captures.
    fn run<'a>(&'a self, context: StepContext<'a>) -> StepFuture<'a>;

    /// Returns the name of the tool that the step calls, which the server must list.
    fn tool_name(&self) -> Option<&'s Text> {
        None
    }

    /// Returns the program that the step starts, so that a workspace binary can be built early.
    fn program(&self) -> Option<&'s Text> {
        None
    }
}

//! Defines the inputs and the result of an evaluation.

use crate::{
    expect::{
        error_detection::ErrorDetection,
        snapshot::{SnapshotContext, SnapshotKey, Snapshots},
    },
    secrets::Secrets,
    syntax::{
        document::{Diagnostic, Span},
        vars::Scope,
    },
};

/// The state and settings that are needed to evaluate a step's expectations.
pub struct EvaluationContext<'a> {
    pub scope: &'a Scope,
    pub secrets: &'a Secrets,
    pub verdict: ErrorDetection,
    /// Whether "method not found" satisfies `expect.error`, as under `missing-tool = "call"`.
    pub accepts_method_not_found: bool,
    /// Whether the case has `xfail`, which would hide an unmet expectation.
    pub expects_failure: bool,
    /// The span to report for a failure that belongs to no single expectation.
    pub step: &'a Span,
    pub snapshots: &'a Snapshots,
    pub snapshot_key: &'a dyn Fn() -> (SnapshotKey, SnapshotContext),
}

/// The result of checking a response against a step's expectations.
#[derive(Debug, Default)]
pub struct Evaluation {
    pub unmet: Vec<Diagnostic>,
    /// The expectations that could not be evaluated, such as one with an unset `${env.X}`.
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

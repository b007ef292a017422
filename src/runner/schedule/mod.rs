//! This module decides what runs when, and turns attempts into results.
//!
//! [`TestRunner`] runs suites, and [`PerServerRunner`] runs a command on each server. Both pass
//! their jobs to the scheduler in `scheduler.rs`.

mod attempt;
mod batch;
mod case_run;
mod cell;
mod locks;
mod missing_tools;
mod overlap;
mod per_server;
mod results;
mod scheduler;
mod test_runner;

pub use per_server::PerServerRunner;

pub use test_runner::{RunOptions, TestRunner};

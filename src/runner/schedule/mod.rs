//! Deciding what runs when, and turning attempts into results.

mod attempt;
mod batch;
mod cell;
mod locks;
pub mod missing_tools;
mod overlap;
pub mod per_server;
pub mod results;
pub mod test_runner;

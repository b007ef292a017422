//! These tests cover the steps that depend on time or order: waiting, cancelling, tasks and
//! questions. `benches/stress-timing` repeats `waiting` and `cancelling` on a busy machine.

mod cancelling;
mod loading;
mod questions;
mod sharing;
mod subscribing;
mod tasks;
mod twins;
mod waiting;

//! Coding agents, and how each is started.

mod runtime;
mod runtimes;

pub use runtime::{Brief, Runtime};
pub use runtimes::RUNTIMES;

//! Coding agents, and how each is started.

mod runtime;
mod runtimes;

pub use runtime::{AgentRuntime, AgentTask};
pub use runtimes::RUNTIMES;

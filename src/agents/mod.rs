//! Describes the supported coding agents and how to start each one.

mod runtime;
mod runtimes;

pub use runtime::{AgentRuntime, AgentTask};
pub use runtimes::RUNTIMES;

//! This module builds and starts servers, and tracks the state of each running server.

mod context;
mod launcher;
mod missing_tool;
mod ports;
mod requests;
mod server;
mod test_env;
mod tools;

pub use context::ServerContext;
pub use launcher::Launcher;
pub use missing_tool::MissingToolCase;
pub use server::{RunningServer, ServerMap};
pub use test_env::{TestEnv, learn_variables, private_temp_dir};
pub use tools::ToolIndex;

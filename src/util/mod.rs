//! Small helpers that know nothing of MCP.

pub mod atomic_write;
pub mod numbers;
pub mod project_files;
pub mod shell;
pub mod text;

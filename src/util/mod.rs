//! This module contains small helpers that are independent of MCP.

pub mod atomic_write;
pub mod http_url;
pub mod json;
pub mod numbers;
pub mod ports;
pub mod project_files;
pub mod shell;
pub mod text;

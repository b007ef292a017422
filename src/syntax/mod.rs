//! This module handles the syntax of user-written files: TOML and JSON with spans, and `${…}`
//! variables.

pub mod document;
pub mod toml_writer;
pub mod vars;

//! The syntax of the files that users write: TOML and JSON with spans, and `${…}` variables.

pub mod document;
pub mod toml_writer;
pub mod vars;

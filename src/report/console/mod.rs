//! This module writes the human-readable output on stderr.

pub mod printer;
pub mod render;
pub mod simple_reporter;
mod snippet;
pub mod summary;
pub mod terminal;

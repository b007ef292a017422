//! What a person reads on stderr.

pub mod printer;
pub mod render;
pub mod simple_reporter;
mod snippet;
pub mod summary;
pub mod terminal;

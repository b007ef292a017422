//! Running a coding agent against a server.

mod invoke;
pub mod relay;

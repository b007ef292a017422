//! The subcommands that work without cases, and what they share.

mod arguments;
pub mod call;
pub mod check;
mod draft;
pub mod fuzz;
pub mod import;
pub mod init;
pub mod surface;

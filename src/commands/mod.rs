//! This module implements the subcommands that do not run test cases, and their shared helpers.

mod arguments;
pub mod call;
pub mod check;
mod draft;
pub mod fuzz;
pub mod import;
pub mod init;
pub mod login;
pub mod surface;

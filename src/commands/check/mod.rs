//! This module implements `check`, which finds the problems that can be detected without calling a
//! tool.

mod plugin;
mod repository;
mod server;
mod skill;
mod versions;

pub use repository::Repository;
pub use server::examine;

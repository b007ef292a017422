//! `check`: the faults that can be found without calling a tool.

mod plugin;
mod repository;
mod server;
mod skill;
mod versions;

pub use repository::Repository;
pub use server::examine;

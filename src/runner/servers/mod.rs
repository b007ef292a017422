//! Building, starting and restarting servers.

pub mod fixture;
pub mod launcher;
mod ports;
mod requests;
pub mod running;
pub mod server;
pub mod test_env;

//! This module implements `init`, which writes a starter suite for each server from its lists and
//! responses.

mod header;
mod inventory;
mod suite;
pub mod usage;

pub use header::header;
pub use inventory::Inventory;
pub use suite::suite;

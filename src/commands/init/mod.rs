//! This module implements `init`, which writes a starter suite for each server from its lists and
//! responses.

mod inventory;
mod suite;
pub mod usage;

pub use inventory::Inventory;
pub use suite::suite;

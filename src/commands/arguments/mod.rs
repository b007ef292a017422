//! This module generates a tool's arguments from its input schema.

mod generate;
mod invalid;
mod numbers;
mod shrink;
mod strings;
#[cfg(test)]
mod tests;

pub use generate::{ArgumentGenerator, plainest};
pub use shrink::simpler;

/// The random number generator. Unlike `StdRng`, it yields the same sequence for a seed on every
/// machine.
type Rng = rand::rngs::Xoshiro256PlusPlus;

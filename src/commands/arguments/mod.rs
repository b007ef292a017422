//! Arguments for a tool, made from its input schema.

mod generate;
mod invalid;
mod numbers;
mod shrink;
mod strings;
#[cfg(test)]
mod tests;

pub use generate::{ArgumentGenerator, plainest};
pub use shrink::simpler;

/// Named, and not `StdRng`, so that a seed means the same on every machine.
type Rng = rand::rngs::Xoshiro256PlusPlus;

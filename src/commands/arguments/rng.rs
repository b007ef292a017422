//! This module selects the random number generator.

/// The random number generator. Unlike `StdRng`, it yields the same sequence for a seed on every
/// machine.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

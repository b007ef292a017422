//! These tests cover `check`. Each rule has a server that triggers it and a near miss that does
//! not.

mod probes;
mod schemas;
mod skills;

//! Defines the protocol rules, and checks server messages against them without doing any I/O.

mod catalog;
pub mod envelope;
mod output_schema;
pub mod progress;
pub mod requests;
pub mod results;
mod schemas;
mod shape;
pub mod tools;
mod violation;
mod violation_set;

pub use catalog::{Level, Rule};
pub use output_schema::OutputSchema;
pub use schemas::check_header_marks;
pub use violation::{Violation, quote};
pub use violation_set::ViolationSet;

//! Parses a step's expectations and captures, and evaluates them against its response.

mod capture;
mod combinator;
mod compare;
mod detail;
mod diff;
mod editor_schema;
mod embedded_json;
mod error_detection;
mod evaluate;
mod expectation;
mod explain;
mod filter;
mod follow;
mod large_integers;
mod leaf_matcher;
mod matcher;
mod messages;
mod operand;
mod other_responses;
mod path;
mod pattern;
pub mod portable;
mod predicate;
mod response;
mod response_kind;
mod sequence;
mod snapshot;
mod strict_json;
mod table;
#[cfg(test)]
mod tests;
mod weak;

pub use capture::Captures;
pub use compare::{equal, order};
pub use editor_schema::schema_definitions;
pub use error_detection::ErrorDetection;
pub use evaluate::{EvaluationContext, evaluate};
pub use expectation::Expect;
pub use filter::Filter;
pub use follow::{Cursor, CursorPath};
pub use response::Response;
pub use response_kind::ResponseKind;
pub use snapshot::{SnapshotContext, SnapshotKey, Snapshots, remove_snapshot, unused_snapshots};

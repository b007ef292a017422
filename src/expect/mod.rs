//! What a step expects of its answer, and whether the answer meets it.

mod capture;
mod compare;
mod diff;
mod editor_schema;
mod embedded_json;
mod evaluate;
mod expectation;
mod explain;
mod leaf_matcher;
mod matcher;
mod messages;
mod path;
mod pattern;
pub mod portable;
mod precision;
mod predicate;
mod response;
mod response_kind;
mod snapshot;
#[cfg(test)]
mod tests;
mod tool_outcome;
mod weak;

pub use capture::Captures;
pub use compare::{equal, order};
pub use editor_schema::schema_definitions;
pub use evaluate::{Context, judge};
pub use expectation::Expect;
pub use response::Answer;
pub use response_kind::Subject;
pub use snapshot::{SnapshotKey, SnapshotSite, Snapshots, remove_snapshot, unused_snapshots};
pub use tool_outcome::Verdict;

/// A key that files may use: what it stands for, its spelling, and what editors say of it.
type Known<T> = (T, &'static str, &'static str);

fn look_up<T: Copy>(table: &[Known<T>], key: &str) -> Option<T> {
    table
        .iter()
        .find(|known| known.1 == key)
        .map(|known| known.0)
}

fn spellings<T>(table: &[Known<T>]) -> impl Iterator<Item = &'static str> {
    table.iter().map(|known| known.1)
}

fn spelling<T: PartialEq>(table: &[Known<T>], meaning: T) -> &'static str {
    let known = table.iter().find(|known| known.0 == meaning);
    known.expect("every key is in its table").1
}

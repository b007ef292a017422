//! What a step expects of its answer, and whether the answer meets it.

mod answer;
mod capture;
mod check;
mod compare;
mod diff;
mod expectation;
mod explain;
mod judge;
mod leaf;
mod matcher;
mod path;
mod pattern;
mod precision;
mod prose;
mod schema;
mod snapshot;
mod subject;
#[cfg(test)]
mod tests;
mod verdict;
mod weak;
mod wording;

pub use answer::Answer;
pub use capture::Captures;
pub use compare::{equal, order};
pub use expectation::Expect;
pub use judge::{Context, judge};
pub use schema::schema_definitions;
pub use snapshot::{SnapshotKey, SnapshotSite, Snapshots, remove_snapshot, unused_snapshots};
pub use subject::Subject;
pub use verdict::Verdict;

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

//! Provides helpers for reading the tables in a suite, and for looking up their keys.

use crate::syntax::document::{Diagnostic, Entry, Node};

/// One row of a key table: the parsed value, the key's name, and its description for editors.
pub type KeySpec<T> = (T, &'static str, &'static str);

pub fn lookup<T: Copy>(table: &[KeySpec<T>], key: &str) -> Option<T> {
    table
        .iter()
        .find(|known| known.1 == key)
        .map(|known| known.0)
}

pub fn key_names<T>(table: &[KeySpec<T>]) -> impl Iterator<Item = &'static str> {
    table.iter().map(|known| known.1)
}

pub fn key_name<T: PartialEq>(table: &[KeySpec<T>], meaning: T) -> &'static str {
    let known = table.iter().find(|known| known.0 == meaning);
    known.expect("every key is in its table").1
}

/// Returns the entries of a table, and fails if it has none. `place` names it in the error.
pub fn non_empty_table<'a>(node: &'a Node, place: &str) -> Result<&'a [Entry], Diagnostic> {
    match node.entries()? {
        [] => Err(Diagnostic::at(
            &node.span,
            format!("an empty {place} does nothing"),
        )),
        entries => Ok(entries),
    }
}

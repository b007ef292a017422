//! Reads a table whose keys are known in advance.

use super::{Diagnostic, Diagnostics, Entry, Node, Span};
use crate::util::text;

/// A table whose unknown keys have been reported. A value that cannot be read is recorded as a
/// mistake and then treated as absent, so reading goes on and finds the other mistakes.
pub struct Fields<'a, 'p> {
    pub span: &'a Span,
    pub diagnostics: &'p mut Diagnostics,
    place: &'a str,
    entries: &'a [Entry],
    has_unknown_key: bool,
}

impl<'a, 'p> Fields<'a, 'p> {
    /// `place` names the table in messages, as in `[[case]]`. `known` holds groups of keys.
    pub fn new(
        node: &'a Node,
        place: &'a str,
        known: &[&[&str]],
        diagnostics: &'p mut Diagnostics,
    ) -> Option<Self> {
        let known = known.iter().flat_map(|group| group.iter().copied());
        Self::with_known_keys(node, place, known, diagnostics)
    }

    /// Works like [`Self::new`], but takes the known keys as an iterator.
    pub fn with_known_keys<'k>(
        node: &'a Node,
        place: &'a str,
        known: impl Iterator<Item = &'k str> + Clone,
        diagnostics: &'p mut Diagnostics,
    ) -> Option<Self> {
        let entries = diagnostics.keep(node.entries())?;
        let known = || known.clone();
        let mut has_unknown_key = false;
        for entry in entries
            .iter()
            .filter(|entry| !known().any(|key| key == entry.key))
        {
            has_unknown_key = true;
            let message = format!("unknown key `{}` in {place}", entry.key);
            diagnostics
                .add(Diagnostic::at(&entry.span, message).help(text::suggest(&entry.key, known())));
        }
        Some(Self {
            span: &node.span,
            diagnostics,
            place,
            entries,
            has_unknown_key,
        })
    }

    pub fn entry(&self, key: &str) -> Option<&'a Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    pub fn node(&self, key: &str) -> Option<&'a Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.entry(key).is_some()
    }

    pub fn get<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Result<T, Diagnostic>,
    ) -> Option<T> {
        self.diagnostics.keep(read(self.node(key)?))
    }

    /// As `get`, for a reader that may find several mistakes.
    pub fn nested<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&'a Node, &mut Diagnostics) -> Option<T>,
    ) -> Option<T> {
        read(self.node(key)?, self.diagnostics)
    }

    pub fn require<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Result<T, Diagnostic>,
    ) -> Option<T> {
        if !self.has(key) {
            self.lacks(&format!("`{key}`"));
        }
        self.get(key, read)
    }

    /// Reports something missing, unless a misspelt key already explains it.
    pub fn lacks(&mut self, what: &str) {
        if !self.has_unknown_key {
            self.diagnostics.add(Diagnostic::at(
                self.span,
                format!("{} needs {what}", self.place),
            ));
        }
    }

    /// An array, or one value in its place.
    pub fn list<T>(
        &mut self,
        key: &str,
        read: impl Fn(&'a Node) -> Result<T, Diagnostic>,
    ) -> Option<Vec<T>> {
        let items = self.node(key)?.one_or_many().iter();
        Some(
            items
                .filter_map(|item| self.diagnostics.keep(read(item)))
                .collect(),
        )
    }

    /// A table whose keys the user chooses.
    pub fn map<T>(
        &mut self,
        key: &str,
        read: impl Fn(&'a Entry) -> Result<T, Diagnostic>,
    ) -> Vec<(String, T)> {
        let entries = self.get(key, Node::entries).unwrap_or_default().iter();
        entries
            .filter_map(|entry| Some((entry.key.clone(), self.diagnostics.keep(read(entry))?)))
            .collect()
    }

    /// Reports each of `keys` that is present, as "`key` {reason}".
    pub fn forbid(&mut self, keys: &[&str], reason: &str) {
        for entry in self
            .entries
            .iter()
            .filter(|entry| keys.contains(&entry.key.as_str()))
        {
            self.diagnostics.add(Diagnostic::at(
                &entry.span,
                format!("`{}` {reason}", entry.key),
            ));
        }
    }
}

//! This module reads tables whose keys are known in advance.

use super::{Diagnostic, Diagnostics, Entry, Node, Span};
use crate::util::text;

/// A reader for a table whose unknown keys have been reported. An invalid value is recorded as an
/// error and treated as absent, so that reading continues and finds the other errors.
pub struct Fields<'a, 'p> {
    pub span: &'a Span,
    pub diagnostics: &'p mut Diagnostics,
    table_name: &'a str,
    entries: &'a [Entry],
    has_unknown_key: bool,
}

impl<'a, 'p> Fields<'a, 'p> {
    /// Opens a table and reports its unknown keys. `place` names the table in messages, for example
    /// `[[case]]`. `known` contains groups of keys.
    pub fn new(
        node: &'a Node,
        table_name: &'a str,
        known: &[&[&str]],
        diagnostics: &'p mut Diagnostics,
    ) -> Option<Self> {
        let known = known.iter().flat_map(|group| group.iter().copied());
        Self::with_known_keys(node, table_name, known, diagnostics)
    }

    /// Works like [`Self::new`], but takes the known keys as an iterator.
    pub fn with_known_keys<'k>(
        node: &'a Node,
        table_name: &'a str,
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
            let message = format!("unknown key `{}` in {table_name}", entry.key);
            diagnostics
                .add(Diagnostic::at(&entry.span, message).help(text::suggest(&entry.key, known())));
        }
        Some(Self {
            span: &node.span,
            diagnostics,
            table_name,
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

    /// Works like [`Self::get`], for a reader that can report several errors.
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
            self.report_missing(&format!("`{key}`"));
        }
        self.get(key, read)
    }

    /// Reports that something is missing, unless a misspelled key already explains it.
    pub fn report_missing(&mut self, what: &str) {
        if !self.has_unknown_key {
            self.diagnostics.add(Diagnostic::at(
                self.span,
                format!("{} needs {what}", self.table_name),
            ));
        }
    }

    /// Reads an array, or a single value as an array of one.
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

    /// Reads a table whose keys the user chooses.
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

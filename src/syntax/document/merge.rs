//! This module merges tables. Every value keeps its source span.

use super::{Entry, Node, NodeKind};

impl Node {
    /// Merges `later` into this node. Tables are merged key by key, and any other value is
    /// replaced.
    pub fn merge(&mut self, later: &Node) {
        match (&self.kind, &later.kind) {
            (NodeKind::Table(_), NodeKind::Table(entries)) => {
                entries.iter().for_each(|entry| self.merge_entry(entry));
            }
            _ => *self = later.clone(),
        }
    }

    pub fn merge_entry(&mut self, later: &Entry) {
        let NodeKind::Table(entries) = &mut self.kind else {
            return;
        };
        match entries.iter_mut().find(|entry| entry.key == later.key) {
            Some(entry) => {
                entry.span = later.span.clone();
                entry.value.merge(&later.value);
            }
            None => entries.push(later.clone()),
        }
    }

    pub fn remove(&mut self, key: &str) {
        if let NodeKind::Table(entries) = &mut self.kind {
            entries.retain(|entry| entry.key != key);
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let NodeKind::Table(entries) = &mut self.kind else {
            return None;
        };
        let found = entries.iter_mut().find(|entry| entry.key == key);
        found.map(|entry| &mut entry.value)
    }
}

//! This module provides named locks, which protect backends that several jobs share.

use std::collections::BTreeSet;

use tokio::sync::watch;

/// The set of locks that are currently held.
#[derive(Default)]
pub struct Locks(watch::Sender<BTreeSet<String>>);

/// A guard that releases its locks when it is dropped.
pub struct LockGuard<'a> {
    locks: &'a Locks,
    names: BTreeSet<String>,
}

impl Locks {
    /// Acquires all of the locks at once, so that a waiting job never blocks another.
    pub async fn acquire(&self, names: BTreeSet<String>) -> LockGuard<'_> {
        let mut releases = self.0.subscribe();
        loop {
            let mut is_free = false;
            self.0.send_if_modified(|held| {
                is_free = held.is_disjoint(&names);
                if is_free {
                    held.extend(names.iter().cloned());
                }
                false
            });
            if is_free {
                return LockGuard { locks: self, names };
            }
            releases.changed().await.expect("the sender is in `self`");
        }
    }
}

impl Drop for LockGuard<'_> {
    fn drop(&mut self) {
        self.locks.0.send_if_modified(|held| {
            held.retain(|name| !self.names.contains(name));
            !self.names.is_empty()
        });
    }
}

//! Named locks, for the backends that cells share.

use std::collections::BTreeSet;

use tokio::sync::watch;

#[derive(Default)]
pub struct Locks(watch::Sender<BTreeSet<String>>);

pub struct LockGuard<'a> {
    locks: &'a Locks,
    names: BTreeSet<String>,
}

impl Locks {
    /// Takes all or none, so that a cell never keeps others out while it waits itself.
    pub async fn acquire(&self, names: BTreeSet<String>) -> LockGuard<'_> {
        let mut releases = self.0.subscribe();
        loop {
            let mut is_free = false;
            self.0.send_if_modified(|taken| {
                is_free = taken.is_disjoint(&names);
                if is_free {
                    taken.extend(names.iter().cloned());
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
        self.locks.0.send_if_modified(|taken| {
            taken.retain(|name| !self.names.contains(name));
            !self.names.is_empty()
        });
    }
}

//! The client remembers how a server behaved, so that later connections need not find out again.

use std::sync::{Arc, OnceLock, atomic::AtomicBool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    Discovery,
    Handshake,
    /// It accepts `initialize`, but only if nothing else comes first.
    DiesOnDiscover,
    /// It answers `initialize`, and never `server/discover`.
    IgnoresDiscover,
}

/// What earlier processes of a server showed, so that later ones need not wait to show it again.
/// Clones share it.
#[derive(Clone, Debug, Default)]
pub struct ServerHistory(pub Arc<ServerTraits>);

#[derive(Debug, Default)]
pub struct ServerTraits {
    pub era: OnceLock<Era>,
    /// Held by the one connection that finds out why `server/discover` has no answer yet.
    pub probing: tokio::sync::Mutex<()>,
    /// A process was still running after the shutdown timeout.
    pub does_not_exit: AtomicBool,
}

impl ServerHistory {
    pub fn get(&self) -> Option<Era> {
        self.0.era.get().copied()
    }
}

//! This module tracks the calls that are in flight on one server.
//!
//! A server may handle one request at a time, so a call's own duration is known only if it ran
//! alone.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{RwLock, RwLockReadGuard, RwLockWriteGuard},
    time::Instant,
};

use super::Overlap;

/// The calls that are in flight on one server.
#[derive(Default)]
pub struct InFlight {
    /// The lock that every call holds. A call that must run alone holds it for writing.
    access: RwLock<()>,
    /// Whether a call was late while it overlapped with others, and on time when it ran alone.
    is_serial: AtomicBool,
    counts: Mutex<InFlightCounts>,
}

#[derive(Default)]
struct InFlightCounts {
    started: u64,
    active: usize,
    /// The sum of the active calls' timeouts.
    timeouts: Duration,
    last_reply: Option<Instant>,
}

/// A guard that counts one call as in flight until it is dropped.
pub struct InFlightGuard<'a> {
    in_flight: &'a InFlight,
    timeout: Duration,
    number: u64,
    joined_others: bool,
    _shared: Option<RwLockReadGuard<'a, ()>>,
    _exclusive: Option<RwLockWriteGuard<'a, ()>>,
}

impl InFlight {
    /// Returns the tracker that all sessions with the external server at `url` share.
    pub fn for_address(url: &str) -> Arc<Self> {
        static BY_URL: Mutex<BTreeMap<String, Weak<InFlight>>> = Mutex::new(BTreeMap::new());
        let mut by_url = BY_URL.lock();
        let known = by_url.entry(url.to_owned()).or_default();
        let shared = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&shared);
        shared
    }

    /// Makes later calls run one at a time, unless they require overlap.
    pub fn mark_serial(&self) {
        self.is_serial.store(true, Ordering::Relaxed);
    }

    /// Waits until a call may start.
    pub async fn enter(&self, overlap: Overlap, timeout: Duration) -> InFlightGuard<'_> {
        let is_exclusive = match overlap {
            Overlap::Never => true,
            Overlap::Allowed => self.is_serial.load(Ordering::Relaxed),
            Overlap::Required => false,
        };
        let (shared, exclusive) = if is_exclusive {
            (None, Some(self.access.write().await))
        } else {
            (Some(self.access.read().await), None)
        };
        let mut counts = self.counts.lock();
        counts.started += 1;
        counts.active += 1;
        counts.timeouts += timeout;
        InFlightGuard {
            in_flight: self,
            timeout,
            number: counts.started,
            joined_others: counts.active > 1,
            _shared: shared,
            _exclusive: exclusive,
        }
    }
}

impl InFlightGuard<'_> {
    pub fn has_overlapped(&self) -> bool {
        self.joined_others || self.in_flight.counts.lock().started > self.number
    }

    /// Records a reply, and returns the time since the later of `sent` and the previous reply.
    pub fn record_reply(&self, sent: Instant) -> Duration {
        let previous = self
            .in_flight
            .counts
            .lock()
            .last_reply
            .replace(Instant::now());
        previous.map_or(sent, |at| at.max(sent)).elapsed()
    }

    /// Returns whether a request that is past its timeout may only be queued behind other calls.
    ///
    /// That is possible until the server has been silent for the sum of all their timeouts.
    pub fn may_be_queued(&self, sent: Instant) -> bool {
        self.has_overlapped() && {
            let counts = self.in_flight.counts.lock();
            counts.last_reply.map_or(sent, |at| at.max(sent)).elapsed() < counts.timeouts
        }
    }
}

impl Drop for InFlightGuard<'_> {
    fn drop(&mut self) {
        let mut counts = self.in_flight.counts.lock();
        counts.active -= 1;
        counts.timeouts -= self.timeout;
    }
}

//! This module defines the interface that every reporter implements.

use crate::events::Event;

/// A consumer of a run's events.
pub trait EventHandler {
    fn handle(&mut self, event: Event);

    /// Prints any buffered output. Call it whenever no event is waiting.
    fn flush(&mut self);
}

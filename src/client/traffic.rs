//! Each session keeps one bounded log of the messages that it sent and received.
//!
//! The log includes messages that belong to no request. A reader takes a [`TrafficCursor`], later reads
//! from it, and is told how many entries were dropped in between. A reader that must not lose an
//! entry holds its [`EntryPin`].

use std::{
    collections::{BTreeMap, VecDeque},
    ops::{Bound, RangeBounds},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;

/// The size in bytes above which the log drops its oldest entries. Pinned entries that are older
/// do not count; whoever pins them has a limit of its own.
const LOG_LIMIT: usize = 4 << 20;
/// The bytes that an entry counts for besides its text, so that empty lines are bounded too.
const ENTRY_OVERHEAD: usize = 64;

/// One message, or one line of other output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrafficLine {
    pub direction: Direction,
    pub text: Arc<str>,
    /// A number that orders the lines of all connections.
    pub sequence: u64,
}

static NEXT_SEQUENCE: AtomicU64 = AtomicU64::new(0);

impl TrafficLine {
    pub fn new(direction: Direction, text: impl Into<Arc<str>>) -> Self {
        Self {
            direction,
            text: text.into(),
            sequence: NEXT_SEQUENCE.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// Returns the sequence number that the next line will have.
    pub fn next_sequence() -> u64 {
        NEXT_SEQUENCE.load(Ordering::Relaxed)
    }
}

/// The channel on which a line passed, from the client's point of view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Sent,
    Received,
    /// The line is log output. It goes to the observer, but not to the traffic log.
    Stderr,
    /// The line is a request from the server to a mock.
    ToMock,
    /// The line is the response of a mock.
    FromMock,
}

/// A callback that is given every line as it passes.
pub type TrafficObserver = Arc<dyn Fn(&TrafficLine) + Send + Sync>;

/// The position of an entry in the log, which stays valid when entries are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TrafficCursor(usize);

impl TrafficCursor {
    /// Returns the position of the following entry.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// One item that a reader gets from the log.
#[derive(Debug, PartialEq, Eq)]
pub enum LogItem {
    Line(TrafficLine),
    /// This many consecutive entries are no longer in the log.
    Dropped(usize),
}

/// The log of one session's messages. Clones share it.
#[derive(Clone, Default)]
pub struct TrafficLog(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    /// The newest entries, without gaps.
    recent: VecDeque<TrafficEntry>,
    /// The position of the first entry in `recent`.
    start: usize,
    /// The size of `recent`.
    bytes: usize,
    /// The entries before `start` that are still pinned.
    pinned: BTreeMap<usize, TrafficLine>,
}

struct TrafficEntry {
    line: TrafficLine,
    is_pinned: bool,
}

impl TrafficEntry {
    fn size(&self) -> usize {
        self.line.text.len() + ENTRY_OVERHEAD
    }
}

/// A line that was just appended to the log.
pub struct LoggedLine {
    pub text: Arc<str>,
    pub pin: Arc<EntryPin>,
}

/// A guard that keeps one entry in the log until it is dropped.
pub struct EntryPin {
    log: TrafficLog,
    pub cursor: TrafficCursor,
}

impl TrafficLog {
    /// Appends a line, and drops the oldest entries if the log exceeds its limit.
    pub fn append(&self, line: TrafficLine) -> LoggedLine {
        let text = Arc::clone(&line.text);
        let entry = TrafficEntry {
            line,
            is_pinned: true,
        };
        let entries = &mut *self.0.lock();
        let cursor = TrafficCursor(entries.start + entries.recent.len());
        entries.bytes += entry.size();
        entries.recent.push_back(entry);
        while entries.bytes > LOG_LIMIT
            && let Some(oldest) = entries.recent.pop_front()
        {
            entries.bytes -= oldest.size();
            if oldest.is_pinned {
                entries.pinned.insert(entries.start, oldest.line);
            }
            entries.start += 1;
        }
        let pin = Arc::new(EntryPin {
            log: self.clone(),
            cursor,
        });
        LoggedLine { text, pin }
    }

    /// Returns up to `limit` of the newest lines from `sequence` on, newest first.
    pub fn latest(&self, sequence: u64, limit: usize) -> Vec<TrafficLine> {
        let entries = self.0.lock();
        let lines = entries.recent.iter().rev().map(|entry| &entry.line);
        let lines = lines.take_while(|line| line.sequence >= sequence);
        lines.take(limit).cloned().collect()
    }

    /// Returns the entries in `range`, such as `cursor..`, in time proportional to their number.
    pub fn read(&self, range: impl RangeBounds<TrafficCursor>) -> Vec<LogItem> {
        let entries = self.0.lock();
        let length = entries.start + entries.recent.len();
        let end = match range.end_bound() {
            Bound::Included(cursor) => length.min(cursor.0 + 1),
            Bound::Excluded(cursor) => length.min(cursor.0),
            Bound::Unbounded => length,
        };
        let mut position = match range.start_bound() {
            Bound::Included(cursor) => end.min(cursor.0),
            Bound::Excluded(cursor) => end.min(cursor.0 + 1),
            Bound::Unbounded => 0,
        };
        let pinned = entries.pinned.range(position..end);
        let recent = (position.max(entries.start)..end)
            .map(|at| (at, &entries.recent[at - entries.start].line));
        let mut items = Vec::new();
        for (at, line) in pinned.map(|(&at, line)| (at, line)).chain(recent) {
            if at > position {
                items.push(LogItem::Dropped(at - position));
            }
            items.push(LogItem::Line(line.clone()));
            position = at + 1;
        }
        if end > position {
            items.push(LogItem::Dropped(end - position));
        }
        items
    }
}

impl Drop for EntryPin {
    fn drop(&mut self) {
        let entries = &mut *self.log.0.lock();
        if let Some(index) = self.cursor.0.checked_sub(entries.start) {
            entries.recent[index].is_pinned = false;
        } else {
            entries.pinned.remove(&self.cursor.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: &str) -> TrafficLine {
        TrafficLine {
            direction: Direction::Received,
            text: text.into(),
            sequence: 0,
        }
    }

    fn item(text: &str) -> LogItem {
        LogItem::Line(line(text))
    }

    #[test]
    fn reads_from_a_cursor() {
        let log = TrafficLog::default();
        let [a, b, c] = ["a", "b", "c"].map(|text| log.append(line(text)).pin.cursor);
        assert_eq!(log.read(b..), [item("b"), item("c")]);
        assert_eq!(log.read(a..b), [item("a")]);
        assert_eq!(log.read(b..=b), [item("b")]);
        assert_eq!(log.read(c.next()..), []);
    }

    #[test]
    fn stays_within_its_limit_and_reports_dropped_entries() {
        let (log, capacity) = (TrafficLog::default(), LOG_LIMIT / ENTRY_OVERHEAD);
        for _ in 0..capacity + 7 {
            log.append(line(""));
        }
        let items = log.read(..);
        assert_eq!(
            (&items[0], items.len()),
            (&LogItem::Dropped(7), 1 + capacity)
        );
    }

    #[test]
    fn a_pinned_entry_is_kept_until_its_pin_is_dropped() {
        let log = TrafficLog::default();
        log.append(line("unpinned"));
        let pin = log.append(line("pinned")).pin;
        log.append(line(&"x".repeat(LOG_LIMIT)));
        assert_eq!(
            log.read(..),
            [LogItem::Dropped(1), item("pinned"), LogItem::Dropped(1)]
        );
        drop(pin);
        log.append(line("new"));
        assert_eq!(log.read(..), [LogItem::Dropped(3), item("new")]);
    }
}

//! This module tracks what the servers have sent since a case began, and which of it has been taken.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use crate::{
    client::{Backlog, Session, TrafficLine},
    config::Watch,
    runner::servers::RunningServer,
};

/// The sessions that a case has used, in the order in which they were opened.
#[derive(Default)]
pub struct Inbox(Vec<WatchedSession>);

/// One session, and the case's place in what its server has sent.
pub struct WatchedSession {
    server: Arc<str>,
    pub session: Arc<Session>,
    /// The sequence number of the first line of traffic that belongs to the case.
    first_line: u64,
    notifications: Unread,
    log_lines: Unread,
    /// The number of bytes that the server had logged when the case began.
    logged_before: u64,
}

/// The items of a backlog that no `wait` has taken.
#[derive(Default)]
pub struct Unread {
    /// The position of the first such item.
    pub start: usize,
    /// The later positions that have been taken.
    taken: BTreeSet<usize>,
}

/// Which of the messages that a server has already sent count for a case.
#[derive(Clone, Copy)]
pub struct EarlierMessages {
    pub notifications: bool,
    pub log_lines: bool,
}

impl Inbox {
    /// Begins to watch a server, unless its session is watched already.
    pub fn watch(&mut self, running: &RunningServer, earlier: EarlierMessages) {
        if self
            .0
            .iter()
            .any(|watched| Arc::ptr_eq(&watched.session, &running.session))
        {
            return;
        }
        running.session.release_log_level();
        let mut watched = WatchedSession {
            server: Arc::clone(&running.server.name),
            session: Arc::clone(&running.session),
            first_line: TrafficLine::next_sequence(),
            notifications: Unread::default(),
            log_lines: Unread::default(),
            logged_before: 0,
        };
        watched.skip_to_end(earlier);
        self.0.push(watched);
    }

    /// Skips what the servers have sent so far, except for the messages to `keep`.
    pub fn skip_to_end(&mut self, keep: EarlierMessages) {
        self.0
            .iter_mut()
            .for_each(|watched| watched.skip_to_end(keep));
    }

    /// Returns the sessions with `server`. There are several if it was started again.
    pub fn sessions_with(&mut self, server: &str) -> Vec<&mut WatchedSession> {
        Vec::from_iter(
            self.0
                .iter_mut()
                .filter(|watched| *watched.server == *server),
        )
    }

    /// Returns up to `limit` of the newest lines of each session since the case began.
    pub fn traffic(&self, limit: usize) -> impl Iterator<Item = TrafficLine> {
        self.0
            .iter()
            .flat_map(move |watched| watched.session.latest_traffic(watched.first_line, limit))
    }
}

impl WatchedSession {
    fn skip_to_end(&mut self, keep: EarlierMessages) {
        if !keep.notifications {
            self.notifications.start = self.session.notifications().end();
        }
        if !keep.log_lines {
            self.log_lines.start = self.session.log_lines().end();
            self.logged_before = self.session.logged_bytes();
        }
    }

    /// Returns the log output since the case began that no line break has ended yet.
    pub fn unfinished_log_lines(&self) -> Vec<String> {
        if self.session.logged_bytes() == self.logged_before {
            return Vec::new();
        }
        self.session.unfinished_log_lines()
    }

    /// Returns the backlog that `watch` looks at, and the case's place in it.
    pub fn items(&mut self, watch: &Watch) -> (&Backlog, &mut Unread) {
        let unread = match watch {
            Watch::Notifications(_) => &mut self.notifications,
            Watch::Stderr => &mut self.log_lines,
        };
        (backlog(&self.session, watch), unread)
    }
}

/// Returns the backlog that `watch` looks at.
pub fn backlog<'a>(session: &'a Session, watch: &Watch) -> &'a Backlog {
    match watch {
        Watch::Notifications(_) => session.notifications(),
        Watch::Stderr => session.log_lines(),
    }
}

impl Unread {
    pub fn contains(&self, position: usize) -> bool {
        position >= self.start && !self.taken.contains(&position)
    }

    pub fn take(&mut self, position: usize) {
        self.taken.insert(position);
        while self.taken.remove(&self.start) {
            self.start += 1;
        }
    }

    /// Returns the unread items of `backlog`.
    pub fn iter<'a>(&'a self, backlog: &'a Backlog) -> impl Iterator<Item = Arc<Value>> {
        let items = backlog.iter_from(self.start);
        items.filter_map(|(position, item)| self.contains(position).then_some(item))
    }
}

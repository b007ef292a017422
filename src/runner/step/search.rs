//! This module searches what a server has sent, and will send, for what `wait` and `wait-none` look for.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::{context::StepContext, inbox};
use crate::{
    client::CallError,
    config::Watch,
    expect::{Filter, Response},
    protocol::notifications::PROGRESS,
    runner::error::CaseError,
};

/// A search of the notifications or the lines of stderr that no `wait` has taken.
pub struct Search<'a> {
    watch: &'a Watch,
    filter: Filter<'a>,
    started: Instant,
    /// The position at which the search continues, in each session with the server.
    positions: Vec<usize>,
    /// The latest item that is watched, but does not meet the filter.
    pub rejected: Option<Response>,
    /// Whether the filter could be neither met nor failed by such an item.
    pub has_undecided: bool,
    /// Whether progress came that a glob would otherwise have matched.
    pub has_skipped_progress: bool,
    /// Whether items were dropped before the search could look at them.
    pub has_gap: bool,
}

impl<'a> Search<'a> {
    pub fn new(watch: &'a Watch, filter: Filter<'a>) -> Self {
        Self {
            watch,
            filter,
            started: Instant::now(),
            positions: Vec::new(),
            rejected: None,
            has_undecided: false,
            has_skipped_progress: false,
            has_gap: false,
        }
    }

    /// Takes the first item that meets the filter, or returns `None` if none comes within `limit`.
    /// Fails if the server ends first.
    pub async fn take_within(
        &mut self,
        context: &mut StepContext<'_>,
        limit: Duration,
    ) -> Result<Option<Response>, CaseError> {
        let server = context.required_server();
        let session = &server.session;
        if self.watch.needs_logs() {
            session
                .request_logs(context.request_timeout(server.server))
                .await;
        }
        let deadline = Instant::now() + limit;
        loop {
            let pushed = inbox::backlog(session, self.watch).pushed();
            // What comes together with the end is searched once more.
            let (has_ended, is_late) = (session.has_ended(), Instant::now() >= deadline);
            if let Some(found) = self.take(context) {
                return Ok(Some(found));
            }
            if has_ended {
                let error = session.ended().await;
                server.record_loss(&Err::<_, CallError>(error.clone()));
                let error = CaseError::from_call_error(&error, server.server, &context.step.span);
                return Err(error.with("stderr", session.stderr_tail()));
            }
            if is_late {
                return Ok(None);
            }
            tokio::select! {
                () = pushed => {}
                _ = session.ended() => {}
                () = sleep_until(deadline) => {}
            }
        }
    }

    /// Returns a line of stderr that meets the filter, but that no line break has ended yet.
    pub fn find_unfinished_line(&mut self, context: &mut StepContext) -> Option<Response> {
        let (Watch::Stderr, name) = (self.watch, &context.required_server().server.name) else {
            return None;
        };
        let sessions = context.log.inbox.sessions_with(name).into_iter();
        let mut lines = sessions.flat_map(|watched| watched.unfinished_log_lines());
        lines.find_map(|line| self.consider(Arc::new(line.into())))
    }

    /// Searches the items that have come since the last call.
    fn take(&mut self, context: &mut StepContext) -> Option<Response> {
        let name = &context.required_server().server.name;
        let sessions = context.log.inbox.sessions_with(name);
        self.positions.resize(sessions.len(), 0);
        for (index, watched) in sessions.into_iter().enumerate() {
            let (backlog, unread) = watched.items(self.watch);
            let mut next = self.positions[index].max(unread.start);
            // A server may send items faster than they are searched.
            let end = backlog.end();
            while let Some((position, item)) = backlog.get(next).filter(|_| next < end) {
                self.has_gap |= position > next;
                next = position + 1;
                if unread.contains(position)
                    && let Some(found) = self.consider(item)
                {
                    unread.take(position);
                    return Some(found);
                }
            }
            self.positions[index] = next;
        }
        None
    }

    /// Returns `item` as a response, if it is watched and meets the filter.
    fn consider(&mut self, item: Arc<Value>) -> Option<Response> {
        let elapsed = self.started.elapsed();
        let method = item["method"].as_str().unwrap_or_default();
        let response = match &*item {
            Value::String(line) => Response::from_text(line.clone(), elapsed),
            _ if !self.watch.matches(method) => {
                self.has_skipped_progress |= method == PROGRESS && self.watch.covers(method);
                return None;
            }
            _ => Response::from_notification(Arc::unwrap_or_clone(item), elapsed),
        };
        match self.filter.accepts(&response) {
            Some(true) => return Some(response),
            verdict => self.has_undecided |= verdict.is_none(),
        }
        self.rejected = Some(response);
        None
    }
}

//! Writing to a server's stdin.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};
use std::time::Duration;

use tokio::{io::AsyncWriteExt, process::ChildStdin, sync::mpsc, time::sleep};

use crate::{
    client::{
        error::CloseReason,
        state::{ConnectionState, SendState},
    },
    protocol::MESSAGE_LIMIT,
};

/// The time to wait for an exit status, which is available only shortly after the pipes close.
pub const EXIT_WAIT: Duration = Duration::from_secs(1);
/// Linux puts this much into a pipe whole or not at all, so lines that share a write share a fate.
const ATOMIC_BYTES: usize = if cfg!(target_os = "linux") { 4096 } else { 0 };

/// The queue to a server's stdin, which never makes a sender wait.
#[derive(Clone)]
pub struct StdinWriter {
    queue: mpsc::UnboundedSender<OutgoingLine>,
    queued_bytes: Arc<AtomicUsize>,
}

enum OutgoingLine {
    Line {
        text: Arc<str>,
        request: Option<i64>,
    },
    Close,
}

impl StdinWriter {
    pub fn start(shared: Arc<ConnectionState>, pipe: ChildStdin) -> Self {
        let (queue, outgoing) = mpsc::unbounded_channel();
        let queued_bytes = Arc::default();
        tokio::spawn(write(shared, pipe, outgoing, Arc::clone(&queued_bytes)));
        Self {
            queue,
            queued_bytes,
        }
    }

    pub fn send(&self, text: Arc<str>, request: Option<i64>) {
        // A server that keeps asking and never reads would otherwise fill the memory with answers.
        if request.is_some() || self.queued_bytes.load(Ordering::Relaxed) < MESSAGE_LIMIT {
            self.queued_bytes.fetch_add(text.len(), Ordering::Relaxed);
            let _ = self.queue.send(OutgoingLine::Line { text, request });
        }
    }

    /// Closes the pipe after all that is queued.
    pub fn close(&self) {
        let _ = self.queue.send(OutgoingLine::Close);
    }
}

/// Each write wakes the server, which costs more than the line, so waiting lines go together.
async fn write(
    shared: Arc<ConnectionState>,
    mut pipe: ChildStdin,
    mut outgoing: mpsc::UnboundedReceiver<OutgoingLine>,
    queued_bytes: Arc<AtomicUsize>,
) {
    let mut next = outgoing.recv().await;
    while let Some(OutgoingLine::Line { .. }) = next {
        let (mut bytes, mut requests) = (Vec::new(), Vec::new());
        while let Some(OutgoingLine::Line { text, request }) = &next
            && (bytes.is_empty() || bytes.len() + text.len() < ATOMIC_BYTES)
        {
            queued_bytes.fetch_sub(text.len(), Ordering::Relaxed);
            if request.is_none_or(|id| shared.set_departure(id, SendState::Begun)) {
                bytes.extend_from_slice(text.as_bytes());
                bytes.push(b'\n');
                requests.extend(*request);
            }
            next = outgoing.try_recv().ok();
        }
        let is_written = pipe.write_all(&bytes).await.is_ok();
        // If it failed, no newline left, so the server cannot have had a whole request.
        let departure = if is_written {
            SendState::Complete
        } else {
            SendState::Queued
        };
        for id in requests {
            shared.set_departure(id, departure);
        }
        if !is_written {
            shared.ended.run_until_cancelled(sleep(2 * EXIT_WAIT)).await;
            return shared.end(CloseReason::PipeClosed("stdin"));
        }
        if next.is_none() {
            next = outgoing.recv().await;
        }
    }
}

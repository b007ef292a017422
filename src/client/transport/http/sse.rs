//! Server-sent events: the stream that answers a request, and the one that a server speaks on.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::StreamExt;
use reqwest::header::ACCEPT;
use reqwest::{Method, Response};
use sse_stream::SseByteStream;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::{HttpTransport, errors, is_event_stream};
use crate::{
    client::{CallError, http_error::HttpError, state::MessageSource},
    protocol::{
        MESSAGE_LIMIT, Revision,
        rules::{Rule, Violation},
    },
};

/// Some servers hold back a stream's headers until its first event.
const OPENING_WAIT: Duration = Duration::from_millis(250);
const DEFAULT_RETRY: Duration = Duration::from_millis(100);

/// Where to go on with a stream that the server closed.
#[derive(Default)]
struct ResumePoint {
    event: Option<String>,
    retry: Option<Duration>,
}

impl HttpTransport {
    /// Opens the stream for messages that belong to no request, if the server has one.
    pub async fn listen(self: &Arc<Self>) {
        let (opened, opening) = oneshot::channel::<()>();
        let http = Arc::clone(self);
        self.spawn(async move {
            let mut bookmark = ResumePoint::default();
            let mut stream = http.get(&bookmark).await;
            drop(opened);
            while let Some(response) = stream {
                let read = http
                    .read_events(response, MessageSource::Stream, &mut bookmark)
                    .await;
                read.ok().and(bookmark.event.as_ref())?;
                stream = http.resume(&bookmark).await;
            }
            Some(())
        });
        let _ = timeout(OPENING_WAIT, opening).await;
    }

    /// Reads the stream that answers a request. With sessions, a server may close or cut it early, and
    /// have the client fetch the rest; that repeats no request.
    pub async fn follow(
        self: &Arc<Self>,
        id: i64,
        mut response: Response,
    ) -> Result<(), CallError> {
        let mut bookmark = ResumePoint::default();
        loop {
            let cause = self
                .read_events(response, MessageSource::Response(id), &mut bookmark)
                .await?;
            if !self.shared.is_waiting(id) {
                return Ok(());
            }
            let revision = self.shared.state().revision;
            let can_resume =
                bookmark.event.is_some() && revision.is_none_or(Revision::has_handshake);
            if can_resume && let Some(resumed) = self.resume(&bookmark).await {
                response = resumed;
            } else {
                return Err(self.broken(cause).await);
            }
        }
    }

    /// Reads a stream that came in answer to a notification, where none should.
    pub fn drain_stream(self: &Arc<Self>, response: Response) {
        let (http, reading) = (Arc::clone(self), self.reading.subscribe());
        self.spawn(async move {
            let _reading = reading;
            http.read_events(response, MessageSource::Stream, &mut ResumePoint::default())
                .await
        });
    }

    async fn resume(&self, bookmark: &ResumePoint) -> Option<Response> {
        sleep(bookmark.retry.unwrap_or_default().max(DEFAULT_RETRY)).await;
        self.get(bookmark).await
    }

    async fn get(&self, bookmark: &ResumePoint) -> Option<Response> {
        let mut get = self.build(Method::GET, &[(ACCEPT, "text/event-stream")]);
        if let Some(event) = &bookmark.event {
            get = get.header("last-event-id", event);
        }
        get.send().await.ok().filter(is_event_stream)
    }

    /// Reads events until the stream ends or is cut. Returns what to say if a reply is still due.
    async fn read_events(
        self: &Arc<Self>,
        response: Response,
        source: MessageSource,
        bookmark: &mut ResumePoint,
    ) -> Result<HttpError, CallError> {
        // The parser would buffer an endless event.
        let unparsed = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&unparsed);
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(io::Error::other)?;
            match counter.fetch_add(chunk.len(), Ordering::Relaxed) {
                ..=MESSAGE_LIMIT => Ok(chunk),
                _ => Err(io::Error::from(io::ErrorKind::FileTooLarge)),
            }
        });
        let mut events = std::pin::pin!(SseByteStream::new(chunks));
        while let Some(event) = events.next().await {
            let is_too_long = unparsed.swap(0, Ordering::Relaxed) > MESSAGE_LIMIT;
            let event = match event {
                _ if is_too_long => return Err(errors::too_long()),
                Ok(event) => event,
                Err(sse_stream::Error::Body(error)) => return Ok(errors::read_failed(&*error)),
                Err(error) => return Err(self.unreadable(&error, source)),
            };
            if let Some(id) = event.id {
                // An empty id resets the position.
                bookmark.event = Some(id).filter(|id| !id.is_empty());
            }
            bookmark.retry = event.retry.map(Duration::from_millis).or(bookmark.retry);
            let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
            // An event without data only sets the bookmark.
            if let Some(data) = event
                .data
                .filter(|data| is_message && !data.trim().is_empty())
            {
                self.take(data.as_bytes(), source);
            }
        }
        Ok(HttpError::StreamEnded {
            cause: "the server closed it".to_owned(),
        })
    }

    fn unreadable(&self, error: &sse_stream::Error, source: MessageSource) -> CallError {
        let sse_stream::Error::Utf8Parse(_) = error else {
            return CallError::Malformed(format!(
                "the response is no readable event stream: {error}"
            ));
        };
        let diagnostic = "an event is not valid UTF-8";
        let violation = Violation::new(Rule::BadEnvelope, diagnostic);
        let state = &mut *self.shared.state();
        match source {
            MessageSource::Response(id) if state.waiting.contains_key(&id) => {
                state.waiting[&id].record.report(violation);
            }
            _ => state.findings.add(violation),
        }
        CallError::Malformed(diagnostic.to_owned())
    }
}

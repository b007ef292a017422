//! This module recognizes a server that has only the HTTP+SSE transport of 2024-11-05.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use reqwest::{Method, header::ACCEPT};
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::{HttpTransport, is_event_stream};

/// The time to wait for the first event. It passes only if a stream opens and stays silent.
const EVENT_WAIT: Duration = Duration::from_secs(2);
/// The number of chunks in which the first event must end.
const CHUNK_LIMIT: usize = 16;

impl HttpTransport {
    /// Returns whether a GET opens a stream whose first event is `endpoint`.
    pub async fn sends_endpoint_event(&self) -> bool {
        let first_event = async {
            let get = self.build(Method::GET, self.headers(&[(ACCEPT, "text/event-stream")]));
            let response = self.send(get, None).await.ok().filter(is_event_stream)?;
            let chunks = response.bytes_stream().take(CHUNK_LIMIT);
            let mut events = pin!(SseByteStream::new(chunks));
            loop {
                let event = events.next().await?.ok()?;
                if event.data.is_some() {
                    return event.event;
                }
            }
        };
        let name = timeout(EVENT_WAIT, first_event).await;
        name.ok().flatten().is_some_and(|name| name == "endpoint")
    }
}

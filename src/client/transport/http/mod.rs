//! This module implements the Streamable HTTP transport for both eras. It never sends a request
//! twice.

mod client;
mod errors;
mod headers;
mod port;
mod sse;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use self::headers::ParamHeaders;
use super::{OutgoingRequest, Transport};
use crate::{
    client::{
        CallError, HttpTarget,
        error::{CloseReason, ConnectErrorKind},
        http_error::{HttpError, media_type},
        inbound,
        state::{MessageSource, SendState, SharedConnection},
    },
    protocol::{
        DISCOVERY_ERA_ERRORS, MESSAGE_LIMIT,
        rules::{Rule, Violation, quote},
    },
    util::http_url,
};

const SESSION_ID: &str = "mcp-session-id";
/// The time to wait for an exit status, which is available only shortly after the connections
/// break.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// The time to wait for messages after a reply. They are checked too, but a server is not required
/// to close the stream.
const TRAILING_WAIT: Duration = Duration::from_millis(100);

/// The Streamable HTTP transport.
pub struct HttpTransport {
    client: reqwest::Client,
    url: Url,
    headers: HeaderMap,
    shared: Arc<SharedConnection>,
    /// Whether the client started the server, and is therefore notified when it exits.
    owns_process: bool,
    session: OnceLock<HeaderValue>,
    param_headers: Mutex<Option<ParamHeaders>>,
    /// Each request holds a receiver until its response has been read to the end.
    reading: watch::Sender<()>,
    disconnected: CancellationToken,
}

impl Transport for Arc<HttpTransport> {
    fn send_request(&self, request: OutgoingRequest<'_>) {
        let OutgoingRequest {
            id,
            message,
            text,
            abandoned,
        } = request;
        let routing = headers::routing(message, self.param_headers.lock().as_ref());
        let post = self.post(&text).headers(routing);
        let opens_session = message["method"] == "initialize";
        let (http, reading) = (Arc::clone(self), self.reading.subscribe());
        self.spawn(abandoned.run_until_cancelled_owned(async move {
            let _reading = reading;
            if http.shared.set_send_state(id, SendState::Complete)
                && let Err(error) = http.exchange(id, post, opens_session).await
            {
                http.shared.state().record_result(id, Err(error));
            }
        }));
    }

    fn send_notification(&self, text: Arc<str>) -> BoxFuture<'_, Result<(), CallError>> {
        Box::pin(self.post_message(text))
    }

    /// Drops every open response.
    fn disconnect(&self) {
        self.disconnected.cancel();
    }

    fn disconnect_stops_server(&self) -> bool {
        false
    }

    fn has_response_per_request(&self) -> bool {
        true
    }

    fn wait_until_ready(
        &self,
        deadline: Instant,
        limit: Duration,
    ) -> BoxFuture<'_, Result<(), ConnectErrorKind>> {
        Box::pin(self.await_port(deadline, limit))
    }

    fn on_initialized(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.listen())
    }

    fn end_session(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let _ = timeout(TRAILING_WAIT, self.reading.closed()).await;
            if self.session.get().is_some() && !self.shared.ended.is_cancelled() {
                // The specification allows the server to refuse.
                let _ = self.build(Method::DELETE, &[]).send().await;
            }
        })
    }

    fn needs_tool_list(&self) -> bool {
        self.param_headers.lock().is_none()
    }

    fn on_tools_listed(&self, tools: &Value) {
        *self.param_headers.lock() = Some(ParamHeaders::new(tools));
    }

    fn external_address(&self) -> Option<&str> {
        (!self.owns_process).then(|| self.url.as_str())
    }
}

impl HttpTransport {
    pub fn new(
        target: &HttpTarget,
        shared: &Arc<SharedConnection>,
        owns_process: bool,
    ) -> Result<Arc<Self>, String> {
        let url = http_url::parse(&target.url)
            .map_err(|reason| format!("invalid URL `{}`: {reason}", target.url))?;
        let client = client::for_url(&url).map_err(|error| {
            format!(
                "failed to create the HTTP client: {}",
                errors::root_cause(&error)
            )
        })?;
        Ok(Arc::new(Self {
            client,
            url,
            headers: headers::configured(&target.headers)?,
            shared: Arc::clone(shared),
            owns_process,
            session: OnceLock::new(),
            param_headers: Mutex::default(),
            reading: watch::Sender::new(()),
            disconnected: CancellationToken::new(),
        }))
    }

    /// Sends a notification or a response.
    async fn post_message(self: &Arc<Self>, text: Arc<str>) -> Result<(), CallError> {
        let sent = self.post(&text).send().await;
        let response =
            sent.map_err(|error| CallError::Http(errors::send_failed(&self.url, &error)))?;
        let (status, headers) = (response.status(), response.headers().clone());
        if is_event_stream(&response) {
            self.drain_stream(response);
            return Ok(());
        }
        let body = self.body(response).await?;
        if !status.is_success() {
            let response = errors::response(&self.url, status, headers, &body);
            return Err(CallError::Http(HttpError::Status(response)));
        }
        let is_message = |body: Value| body.get("jsonrpc").is_some();
        if inbound::offload(&body, || {
            serde_json::from_slice(&body).is_ok_and(is_message)
        }) {
            let message = format!(
                "a notification was answered: {}",
                quote(&String::from_utf8_lossy(&body))
            );
            self.shared
                .report(Violation::new(Rule::StrayResponse, message));
        }
        Ok(())
    }

    /// Sends a request and reads its response. An error becomes the request's outcome, unless it
    /// already has one.
    async fn exchange(
        self: &Arc<Self>,
        id: i64,
        post: RequestBuilder,
        opens_session: bool,
    ) -> Result<(), CallError> {
        let response = match post.send().await {
            Ok(response) => response,
            Err(error) if error.is_connect() => {
                self.shared.set_send_state(id, SendState::Queued);
                let cause = CloseReason::Http(errors::send_failed(&self.url, &error));
                self.await_exit().await;
                self.shared.end(cause.clone());
                return Err(CallError::NotSent(cause));
            }
            Err(error) => {
                return Err(self
                    .connection_error(errors::send_failed(&self.url, &error))
                    .await);
            }
        };
        let status = response.status();
        if !status.is_success() {
            return self.handle_error_status(id, response).await;
        }
        if let Some(session) = response.headers().get(SESSION_ID).filter(|_| opens_session) {
            self.session.get_or_init(|| session.clone());
        }
        if is_event_stream(&response) {
            return self.read_response_stream(id, response).await;
        }
        let (headers, body) = (response.headers().clone(), self.body(response).await?);
        if media_type(&headers) == "application/json" && !body.is_empty() {
            self.dispatch(&body, MessageSource::Response(id));
        }
        if !self.shared.is_pending(id) {
            return Ok(());
        }
        let response = errors::response(&self.url, status, headers, &body);
        Err(CallError::Http(HttpError::NoReply(response)))
    }

    /// Handles an error status. Under 2026-07-28, ordinary JSON-RPC errors have the status 400 or
    /// 404.
    async fn handle_error_status(
        self: &Arc<Self>,
        id: i64,
        response: Response,
    ) -> Result<(), CallError> {
        let (status, headers) = (response.status(), response.headers().clone());
        let body = self.body(response).await.unwrap_or_default();
        let response = errors::response(&self.url, status, headers, &body);
        if status == StatusCode::NOT_FOUND && self.session.get().is_some() {
            let cause = HttpError::SessionExpired(response);
            self.shared.expire(CloseReason::Http(cause.clone()));
            return Err(CallError::Http(cause));
        }
        // A server may check the headers before it has read the request's id.
        let is_reply = |body: Value| {
            let is_early = || {
                DISCOVERY_ERA_ERRORS
                    .iter()
                    .any(|code| body["error"]["code"] == *code)
            };
            body["error"].is_object() && (body["id"] == id || (body["id"].is_null() && is_early()))
        };
        if matches!(status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND)
            && inbound::offload(&body, || serde_json::from_slice(&body).is_ok_and(is_reply))
        {
            self.dispatch(&body, MessageSource::Response(id));
        }
        Err(if status.is_client_error() {
            CallError::Rejected(response)
        } else {
            CallError::Http(HttpError::Status(response))
        })
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>, CallError> {
        let mut body = Vec::new();
        while body.len() <= MESSAGE_LIMIT {
            match response.chunk().await {
                Ok(Some(chunk)) => body.extend_from_slice(&chunk),
                Ok(None) => return Ok(body),
                Err(error) => return Err(self.connection_error(errors::read_failed(&error)).await),
            }
        }
        Err(errors::too_long())
    }

    fn dispatch(self: &Arc<Self>, message: &[u8], source: MessageSource) {
        for response in inbound::receive(&self.shared, message, source).responses {
            let http = Arc::clone(self);
            self.spawn(async move { http.post_message(response.text).await });
        }
    }

    /// Returns the error for a broken connection. It waits briefly, so that a crash that caused it
    /// is recorded first.
    async fn connection_error(&self, cause: HttpError) -> CallError {
        self.await_exit().await;
        CallError::Http(cause)
    }

    async fn await_exit(&self) {
        if self.owns_process {
            let _ = timeout(EXIT_WAIT, self.shared.ended.cancelled()).await;
        }
    }

    fn post(&self, text: &str) -> RequestBuilder {
        let defaults = [
            (CONTENT_TYPE, "application/json"),
            (ACCEPT, "application/json, text/event-stream"),
        ];
        self.build(Method::POST, &defaults).body(text.to_owned())
    }

    /// Builds a request. The user's headers override `defaults`, and the session's override both.
    fn build(&self, method: Method, defaults: &[(HeaderName, &'static str)]) -> RequestBuilder {
        let defaults = defaults
            .iter()
            .map(|(name, value)| (name.clone(), HeaderValue::from_static(value)));
        let mut headers = HeaderMap::from_iter(defaults);
        headers.extend(self.headers.clone());
        if let Some(session) = self.session.get() {
            headers.insert(SESSION_ID, session.clone());
        }
        if let Some(revision) = self.shared.state().revision {
            headers.insert(
                headers::VERSION,
                HeaderValue::from_static(revision.as_str()),
            );
        }
        self.client
            .request(method, self.url.clone())
            .headers(headers)
    }

    fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.disconnected.clone().run_until_cancelled_owned(work));
    }
}

fn is_event_stream(response: &Response) -> bool {
    response.status().is_success() && media_type(response.headers()) == "text/event-stream"
}

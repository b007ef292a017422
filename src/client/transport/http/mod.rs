//! The Streamable HTTP transport, in both eras. No request is ever sent a second time.

mod client;
mod errors;
mod headers;
mod port;
mod sse;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use url::Url;

use self::headers::ParamHeaders;
use crate::{
    client::{
        CallError, HttpTarget, inbound,
        state::{ConnectionState, MessageSource, SendState},
    },
    protocol::{
        DISCOVERY_ERA_ERRORS, MESSAGE_LIMIT,
        rules::{Rule, Violation, quote},
    },
};

const SESSION_ID: &str = "mcp-session-id";
/// A dying server's connections break a moment before its status can be had.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// What follows a reply in its stream is judged too, but a server need never close the stream.
const TRAILING_WAIT: Duration = Duration::from_millis(100);

pub struct HttpTransport {
    client: reqwest::Client,
    url: Url,
    headers: HeaderMap,
    shared: Arc<ConnectionState>,
    /// Whether the server is a process of ours, whose end the board will hear of.
    is_ours: bool,
    session: OnceLock<HeaderValue>,
    mirrors: Mutex<Option<ParamHeaders>>,
    /// Each request holds a receiver until its response has been read to the end.
    reading: watch::Sender<()>,
    hung_up: CancellationToken,
}

impl HttpTransport {
    pub fn new(
        target: &HttpTarget,
        shared: &Arc<ConnectionState>,
        is_ours: bool,
    ) -> Result<Arc<Self>, String> {
        let url = Url::parse(&target.url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| format!("`{}` is no http:// or https:// URL", target.url))?;
        let client = client::for_url(&url)
            .map_err(|error| format!("cannot set up HTTP: {}", errors::root(&error)))?;
        Ok(Arc::new(Self {
            client,
            url,
            headers: headers::configured(&target.headers)?,
            shared: Arc::clone(shared),
            is_ours,
            session: OnceLock::new(),
            mirrors: Mutex::default(),
            reading: watch::Sender::new(()),
            hung_up: CancellationToken::new(),
        }))
    }

    pub fn knows_tools(&self) -> bool {
        self.mirrors.lock().is_some()
    }

    pub fn learn_tools(&self, tools: &Value) {
        *self.mirrors.lock() = Some(ParamHeaders::of(tools));
    }

    /// Sends a request. Its outcome goes to the board.
    pub fn request(
        self: &Arc<Self>,
        id: i64,
        request: &Value,
        text: Arc<str>,
        given_up: CancellationToken,
    ) {
        let routing = headers::routing(request, self.mirrors.lock().as_ref());
        let post = self.post(&text).headers(routing);
        let opens_session = request["method"] == "initialize";
        let (http, reading) = (Arc::clone(self), self.reading.subscribe());
        self.spawn(given_up.run_until_cancelled_owned(async move {
            let _reading = reading;
            if http.shared.set_departure(id, SendState::Complete)
                && let Err(fault) = http.exchange(id, post, opens_session).await
            {
                http.shared.state().record_result(id, Err(fault));
            }
        }));
    }

    /// Sends a notification or a response.
    pub async fn deliver(self: &Arc<Self>, text: Arc<str>) -> Result<(), CallError> {
        let sent = self.post(&text).send().await;
        let response =
            sent.map_err(|error| CallError::Http(errors::of_error(&self.url, &error)))?;
        let (status, headers) = (response.status(), response.headers().clone());
        if is_event_stream(&response) {
            self.drain_stream(response);
            return Ok(());
        }
        let body = self.body(response).await?;
        if !status.is_success() {
            return Err(CallError::Http(errors::of_status(
                &self.url, status, &headers, &body,
            )));
        }
        if serde_json::from_slice::<Value>(&body).is_ok_and(|body| body.get("jsonrpc").is_some()) {
            let message = format!(
                "a notification was answered: {}",
                quote(&String::from_utf8_lossy(&body))
            );
            self.shared
                .report(Violation::new(Rule::StrayResponse, message));
        }
        Ok(())
    }

    pub async fn end_session(&self) {
        let _ = timeout(TRAILING_WAIT, self.reading.closed()).await;
        if self.session.get().is_some() && !self.shared.ended.is_cancelled() {
            // A server is free to refuse.
            let _ = self.build(Method::DELETE, &[]).send().await;
        }
    }

    /// Drops every open response.
    pub fn disconnect(&self) {
        self.hung_up.cancel();
    }

    /// An error is the request's outcome, unless it has one already.
    async fn exchange(
        self: &Arc<Self>,
        id: i64,
        post: RequestBuilder,
        opens_session: bool,
    ) -> Result<(), CallError> {
        let response = match post.send().await {
            Ok(response) => response,
            Err(error) if error.is_connect() => {
                self.shared.set_departure(id, SendState::Queued);
                let cause = errors::of_error(&self.url, &error);
                self.await_exit().await;
                self.shared.end(cause.clone());
                return Err(CallError::NotSent(cause));
            }
            Err(error) => return Err(self.broken(errors::of_error(&self.url, &error)).await),
        };
        let status = response.status();
        if !status.is_success() {
            return self.refusal(id, response).await;
        }
        if let Some(session) = response.headers().get(SESSION_ID).filter(|_| opens_session) {
            self.session.get_or_init(|| session.clone());
        }
        if is_event_stream(&response) {
            return self.follow(id, response).await;
        }
        let (kind, body) = (media_type(&response), self.body(response).await?);
        if kind == "application/json" && !body.is_empty() {
            self.take(&body, MessageSource::Response(id));
        }
        if !self.shared.is_waiting(id) {
            return Ok(());
        }
        let body = errors::excerpt(&body);
        Err(CallError::Http(format!(
            "{} answered HTTP {status} with no reply to the request in it (Content-Type `{kind}`){body}",
            self.url
        )))
    }

    /// Under 2026-07-28, ordinary JSON-RPC errors come with the status 400 or 404.
    async fn refusal(self: &Arc<Self>, id: i64, response: Response) -> Result<(), CallError> {
        let (status, headers) = (response.status(), response.headers().clone());
        let body = self.body(response).await.unwrap_or_default();
        if status == StatusCode::NOT_FOUND && self.session.get().is_some() {
            let cause = format!(
                "{} answered HTTP {status}: the server has ended the session",
                self.url
            );
            self.shared.expire(cause.clone());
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
            && serde_json::from_slice(&body).is_ok_and(is_reply)
        {
            self.take(&body, MessageSource::Response(id));
        }
        let cause = errors::of_status(&self.url, status, &headers, &body);
        Err(if status.is_client_error() {
            CallError::Rejected(cause)
        } else {
            CallError::Http(cause)
        })
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>, CallError> {
        let mut body = Vec::new();
        while body.len() <= MESSAGE_LIMIT {
            match response.chunk().await {
                Ok(Some(chunk)) => body.extend_from_slice(&chunk),
                Ok(None) => return Ok(body),
                Err(error) => return Err(self.broken(errors::cut(&error)).await),
            }
        }
        Err(errors::too_long())
    }

    fn take(self: &Arc<Self>, message: &[u8], source: MessageSource) {
        for response in inbound::receive(&self.shared, message, source).responses {
            let http = Arc::clone(self);
            self.spawn(async move { http.deliver(response.text).await });
        }
    }

    /// The fault of a broken connection. A crash, if that is the cause, gets to the board first.
    async fn broken(&self, cause: String) -> CallError {
        self.await_exit().await;
        CallError::Http(cause)
    }

    async fn await_exit(&self) {
        if self.is_ours {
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

    /// The user's headers replace `defaults`, and the session's replace both.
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
        tokio::spawn(self.hung_up.clone().run_until_cancelled_owned(work));
    }
}

fn media_type(response: &Response) -> String {
    let header = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let kind = header.and_then(|value| value.split(';').next());
    kind.unwrap_or_default().trim().to_ascii_lowercase()
}

fn is_event_stream(response: &Response) -> bool {
    response.status().is_success() && media_type(response) == "text/event-stream"
}

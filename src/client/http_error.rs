//! The errors of HTTP requests keep the response's status, headers and the start of its body.

use std::fmt;

use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION};

use super::auth::{AuthError, Challenge, SentCredentials};

/// The reason why an HTTP request produced no JSON-RPC reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HttpError {
    #[error("cannot connect to {url}: connection refused; is the server running?")]
    ConnectionRefused { url: String },
    #[error("cannot connect to {url}: {cause}")]
    Connect { url: String, cause: String },
    #[error("the connection to {url} was closed before a response arrived: {cause}")]
    ConnectionLost { url: String, cause: String },
    #[error("the response stream ended before the reply: {cause}")]
    StreamEnded { cause: String },
    /// The request has no usable token.
    #[error("{0}")]
    Auth(AuthError),
    /// The status is not a success.
    #[error("{0}")]
    Status(Box<HttpResponse>),
    /// The status is 404, and the request had a session id.
    #[error("{} answered HTTP {}: the server has ended the session", .0.url, .0.status)]
    SessionExpired(Box<HttpResponse>),
    /// The status is a success, but the body does not contain the reply.
    #[error(
        "{} answered HTTP {} with no reply to the request in it (Content-Type `{}`){}",
        .0.url, .0.status, media_type(&.0.headers), .0.body_suffix()
    )]
    NoReply(Box<HttpResponse>),
}

/// An HTTP response that contains no reply. It is displayed as an explanation of its status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpResponse {
    pub url: String,
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The credentials that the request had.
    pub credentials: SentCredentials,
    /// The body, shortened for quoting.
    pub body: String,
}

impl HttpResponse {
    /// Returns whether the shortened body contains `text`.
    pub fn contains(&self, text: &str) -> bool {
        self.body.contains(text)
    }

    fn body_suffix(&self) -> String {
        if self.body.is_empty() {
            return String::new();
        }
        format!("; the body is: {}", self.body)
    }

    fn explain_status(&self) -> String {
        let header = |name| {
            let value = self.headers.get(name)?;
            Some(String::from_utf8_lossy(value.as_bytes()))
        };
        if let Ok(url) = self.url.parse()
            && let Some(challenge) = Challenge::read(&url, self.status, &self.headers)
        {
            return challenge.explain(self.credentials);
        }
        match self.status.as_u16() {
            300..=399 => format!(
                "it redirects to {}; to protect credentials, only a 307 or 308 to the same origin \
                 is followed",
                header(LOCATION).unwrap_or("nowhere".into())
            ),
            403 => "the server denies access with these credentials, or to this Host".to_owned(),
            404 => "there is no MCP endpoint at this path; the usual path is /mcp".to_owned(),
            405 => "this path does not accept POST; the usual path is /mcp".to_owned(),
            429 => "the server limits the rate of requests; try a lower `--jobs`".to_owned(),
            500.. => "the server, or a proxy before it, failed".to_owned(),
            _ => "the server refused the request".to_owned(),
        }
    }
}

impl fmt::Display for HttpResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { url, status, .. } = self;
        let (explanation, body) = (self.explain_status(), self.body_suffix());
        write!(f, "{url} answered HTTP {status}: {explanation}{body}")
    }
}

/// Returns the `Content-Type` in lowercase and without parameters, or `""` if there is none.
pub fn media_type(headers: &HeaderMap) -> String {
    let header = headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let essence = header.and_then(|value| value.split(';').next());
    essence.unwrap_or_default().trim().to_ascii_lowercase()
}

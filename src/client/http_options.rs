//! These types let one call change its HTTP request, and see the HTTP response.

use reqwest::{
    StatusCode,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde_json::{Map, Value};

/// The settings of a call that apply only over HTTP.
#[derive(Clone, Debug, Default)]
pub struct HttpOptions {
    pub headers: HeaderChanges,
    /// Whether the status and the headers of the response are reported.
    pub keeps_response: bool,
    /// Whether a response with an error status is the reply, rather than a failure.
    pub accepts_any_status: bool,
    /// Whether a status from 400 is expected, so that no token is refreshed or replaced.
    pub expects_refusal: bool,
}

/// The headers to set and to remove, which override all others.
#[derive(Clone, Debug, Default)]
pub struct HeaderChanges(Vec<(HeaderName, Option<HeaderValue>)>);

impl HeaderChanges {
    /// Sets a header, or removes it if `value` is `None`. A value may be a secret, so errors never
    /// quote one.
    pub fn add(&mut self, name: &str, value: Option<&str>) -> Result<(), String> {
        let key =
            HeaderName::try_from(name).map_err(|_| format!("invalid header name `{name}`"))?;
        let value = value.map(|value| HeaderValue::try_from(value.trim()));
        let value = value.transpose().map_err(|_| {
            format!("the value of the header `{name}` has a line break or control character")
        })?;
        self.0.push((key, value));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|(changed, _)| changed == name)
    }

    /// Returns whether the last change of this header removes it.
    pub(super) fn removes(&self, name: &str) -> bool {
        let last = self.0.iter().rfind(|(changed, _)| changed == name);
        last.is_some_and(|(_, value)| value.is_none())
    }

    pub(super) fn apply(&self, headers: &mut HeaderMap) {
        for (name, value) in &self.0 {
            match value {
                Some(value) => headers.insert(name, value.clone()),
                None => headers.remove(name),
            };
        }
    }
}

/// An HTTP response, as expectations see it.
#[derive(Clone, Debug)]
pub struct HttpReply {
    pub status: u16,
    pub headers: Value,
    /// The body, if the status is not a success.
    pub body: Option<String>,
}

impl HttpReply {
    pub(super) fn new(status: StatusCode, headers: &HeaderMap) -> Self {
        Self {
            status: status.as_u16(),
            headers: headers_to_json(headers),
            body: None,
        }
    }

    /// Returns whether the status is 400 or more.
    pub fn is_refusal(&self) -> bool {
        self.status >= 400
    }

    /// Returns whether the request was refused because its token lacks a scope.
    pub fn lacks_scope(&self) -> bool {
        let challenge = self.headers["www-authenticate"].as_str();
        self.status == 403 && challenge.is_some_and(|it| it.contains("insufficient_scope"))
    }

    /// Returns the JSON-RPC error in the body, or else an error whose message is the body.
    pub fn error(&self) -> Value {
        let body = self.body.as_deref().unwrap_or_default();
        match serde_json::from_str::<Value>(body) {
            Ok(message) if message["error"].is_object() => message["error"].clone(),
            _ => serde_json::json!({ "message": body }),
        }
    }
}

/// Returns an object with the names in lower case. The values of a repeated header are joined.
pub fn headers_to_json(headers: &HeaderMap) -> Value {
    let joined = headers.keys().map(|name| {
        let values = headers.get_all(name).iter();
        let values = values.map(|value| String::from_utf8_lossy(value.as_bytes()));
        (name.to_string(), Vec::from_iter(values).join(", ").into())
    });
    Map::from_iter(joined).into()
}

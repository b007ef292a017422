//! These types are the requests and responses of a mock, with their whole bodies.

use std::sync::Arc;

use hyper::{
    HeaderMap, Method, StatusCode, Uri,
    body::Bytes,
    header::{CONTENT_TYPE, HeaderValue},
};
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use crate::{client::headers_to_json, protocol::rules::quote};

/// The largest body that a mock receives, forwards or records.
pub const BODY_LIMIT: usize = 16 << 20;

/// A request that a mock has received.
pub struct Request {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The request as matchers see it: `{method, path, query, headers, text, json}`.
    pub value: Arc<Value>,
}

/// The response of a mock.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn new(method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Self {
        let mut value = json!({
            "method": method.as_str(),
            "path": uri.path(),
            "query": parse_form(uri.query().unwrap_or_default().as_bytes()),
            "headers": headers_to_json(&headers),
            "text": String::from_utf8_lossy(&body),
        });
        if let Ok(json) = serde_json::from_slice::<Value>(&body) {
            value["json"] = json;
        }
        Self {
            method,
            uri,
            headers,
            body,
            value: value.into(),
        }
    }

    /// Returns the method and the path, which are the subject of a finding.
    pub fn subject(&self) -> String {
        format!("{} {}", self.method, self.uri.path())
    }

    /// Returns the method, the path and the query.
    pub fn request_line(&self) -> String {
        let target = self
            .uri
            .path_and_query()
            .map_or("/", |target| target.as_str());
        format!("{} {target}", self.method)
    }

    /// Returns the request line and the start of the body.
    pub fn summary(&self) -> String {
        with_body(self.request_line(), &self.body)
    }
}

impl Response {
    pub fn new(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Self {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(media_type))]);
        Self {
            status,
            headers,
            body: body.into(),
        }
    }

    pub fn empty(status: StatusCode) -> Self {
        Self {
            status,
            headers: HeaderMap::new(),
            body: Bytes::new(),
        }
    }

    pub fn json(status: StatusCode, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn text(status: StatusCode, body: String) -> Self {
        Self::new(status, "text/plain; charset=utf-8", body)
    }

    /// Returns the status and the start of the body.
    pub fn summary(&self) -> String {
        with_body(self.status.as_u16().to_string(), &self.body)
    }
}

fn with_body(head: String, body: &[u8]) -> String {
    match str::from_utf8(body) {
        Ok("") => head,
        Ok(text) => format!("{head} {}", quote(text).replace(['\r', '\n'], " ")),
        Err(_) => format!("{head} [{} bytes]", body.len()),
    }
}

/// Parses a query or a form into an object. A name that is repeated has an array of values.
pub fn parse_form(encoded: &[u8]) -> Value {
    let mut fields = Map::new();
    for (name, value) in form_urlencoded::parse(encoded) {
        match fields.entry(name).or_insert(Value::Null) {
            new @ Value::Null => *new = value.into(),
            Value::Array(values) => values.push(value.into()),
            first => *first = json!([first.take(), value]),
        }
    }
    fields.into()
}

//! This module converts requests and responses to the JSON of a recording, and back.

use std::{path::Path, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::{
    HeaderMap, StatusCode,
    body::Bytes,
    header::{CONTENT_TYPE, HeaderName, HeaderValue},
};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::names::NameKind;
use crate::{
    client::{headers_to_json, media_type},
    config::NamePattern,
    mock::message::{Request, Response, parse_form},
    protocol::json_schema::entries,
    secrets::Secrets,
    util::{json::map_strings, numbers},
};

const URL: &str = "${mock.url}";
const TMP: &str = "${tmp}";
/// A placeholder. One that the API wrote itself is escaped with another `$`.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$?\$\{(mock\.url|tmp)\}").expect("a valid regex"));

/// The response headers that are recorded by default. Most others differ from run to run.
const RECORDED_HEADERS: [&str; 19] = [
    "allow",
    "content-disposition",
    "content-language",
    "content-length",
    "content-range",
    "content-type",
    "etag",
    "last-modified",
    "link",
    "location",
    "retry-after",
    "www-authenticate",
    "x-next-page",
    "x-page",
    "x-per-page",
    "x-prev-page",
    "x-total",
    "x-total-count",
    "x-total-pages",
];

/// The values that differ in every run, and that a recording has placeholders for.
pub struct Placeholders {
    url: String,
    tmp: String,
}

impl Placeholders {
    pub fn new(url: &str, tmp: &Path) -> Self {
        Self {
            url: url.to_owned(),
            tmp: tmp.to_string_lossy().into_owned(),
        }
    }

    /// Replaces the real API's URL with the mock's, so that links and redirects lead back to the mock.
    pub fn redirect_to_mock(&self, response: &mut Response, upstream: &str) {
        for value in response.headers.values_mut() {
            let replaced = value
                .to_str()
                .map(|text| replace_url(text, upstream, &self.url));
            if let Ok(Ok(replaced)) = replaced.map(HeaderValue::try_from) {
                *value = replaced;
            }
        }
        if let Ok(text) = str::from_utf8(&response.body) {
            // JSON may escape each slash.
            let escaped = |url: &str| url.replace('/', "\\/");
            let text = replace_url(text, upstream, &self.url);
            response.body = replace_url(&text, &escaped(upstream), &escaped(&self.url)).into();
        }
    }

    /// Returns what a request is matched by. That leaves out its headers.
    pub fn encode_request(&self, request: &Request) -> Value {
        let mut encoded =
            json!({ "method": request.value["method"], "path": request.value["path"] });
        if request.uri.query().is_some_and(|query| !query.is_empty()) {
            encoded["query"] = request.value["query"].clone();
        }
        if media_type(&request.headers) == "application/x-www-form-urlencoded"
            && request.value.get("json").is_none()
        {
            encoded["form"] = parse_form(&request.body);
        } else {
            encode_body(&without_boundary(request), &mut encoded);
        }
        // The order of a server's hash map differs from run to run.
        for part in ["query", "form", "json"] {
            encoded
                .get_mut(part)
                .into_iter()
                .for_each(Value::sort_all_objects);
        }
        self.generalize(encoded)
    }

    /// Returns a response with the default headers, and those that match `further_headers`.
    pub fn encode_response(&self, response: &Response, further_headers: &[NamePattern]) -> Value {
        let mut headers = headers_to_json(&response.headers);
        if let Some(headers) = headers.as_object_mut() {
            let is_wanted = |name: &str| {
                RECORDED_HEADERS.contains(&name) || NamePattern::any_matches(further_headers, name)
            };
            headers.retain(|name, _| is_wanted(name) && !name.contains("cookie"));
            headers.sort_keys();
        }
        let mut encoded = json!({ "status": response.status.as_u16(), "headers": headers });
        encode_body(&response.body, &mut encoded);
        self.generalize(encoded)
    }

    /// Returns `real` as a replay will, so that a case cannot pass only while it is recorded. The
    /// real API may need its cookies and tokens back, so those headers are kept.
    pub fn as_replayed(
        &self,
        encoded: &Value,
        real: &Response,
        secrets: &Secrets,
    ) -> Result<Response, String> {
        let mut response = self.decode_response(encoded)?;
        for (name, value) in &real.headers {
            if encoded["headers"].get(name.as_str()).is_none()
                && NameKind::of(name.as_str(), false, secrets) != NameKind::Plain
            {
                response.headers.append(name, value.clone());
            }
        }
        Ok(response)
    }

    pub fn decode_response(&self, encoded: &Value) -> Result<Response, String> {
        let invalid = |key: &str| format!("its recorded `response.{key}` is invalid");
        let encoded = map_strings(encoded.clone(), &|text| {
            let expand = |found: &Captures| match &found[0] {
                URL => self.url.clone(),
                TMP => self.tmp.clone(),
                escaped => escaped[1..].to_owned(),
            };
            PLACEHOLDER.replace_all(text, expand).into_owned()
        });
        let status = encoded["status"]
            .as_u64()
            .and_then(|status| u16::try_from(status).ok())
            .filter(|status| *status >= 200);
        let status = status
            .and_then(|status| StatusCode::from_u16(status).ok())
            .ok_or_else(|| invalid("status"))?;
        let header = |(name, value): (&str, &Value)| {
            Some((
                HeaderName::try_from(name).ok()?,
                HeaderValue::try_from(value.as_str()?).ok()?,
            ))
        };
        let headers: Option<HeaderMap> = entries(&encoded["headers"])
            .map(|(name, value)| header((name, value)))
            .collect();
        let body = match (
            encoded.get("json"),
            encoded.get("text"),
            encoded.get("base64"),
        ) {
            (Some(json), ..) => json.to_string().into_bytes(),
            (_, Some(text), _) => text.as_str().ok_or_else(|| invalid("text"))?.into(),
            (.., Some(base64)) => base64
                .as_str()
                .and_then(|it| BASE64_STANDARD.decode(it).ok())
                .ok_or_else(|| invalid("base64"))?,
            _ => Vec::new(),
        };
        Ok(Response {
            status,
            headers: headers.ok_or_else(|| invalid("headers"))?,
            body: body.into(),
        })
    }

    fn generalize(&self, value: Value) -> Value {
        map_strings(value, &|text| {
            let escaped = text
                .replace(URL, &format!("${URL}"))
                .replace(TMP, &format!("${TMP}"));
            replace_url(&escaped, &self.url, URL).replace(&self.tmp, TMP)
        })
    }
}

/// Adds `body` to `message`, in the most readable form that keeps its meaning.
fn encode_body(body: &[u8], message: &mut Value) {
    let Ok(text) = str::from_utf8(body) else {
        message["base64"] = BASE64_STANDARD.encode(body).into();
        return;
    };
    match serde_json::from_str::<Value>(text) {
        Ok(json) if is_container(&json) && numbers::check_exact(text).is_ok() => {
            message["json"] = json
        }
        _ if text.is_empty() => {}
        _ => message["text"] = text.into(),
    }
}

/// Returns whether `json` is an array or an object that is shallow enough to be read back from inside
/// a recording.
fn is_container(json: &Value) -> bool {
    fn depth(json: &Value) -> usize {
        match json {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    (1..100).contains(&depth(json))
}

/// Returns the body with a placeholder for the boundary of its parts, which is random.
fn without_boundary(request: &Request) -> Bytes {
    let content_type = request
        .headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let boundary =
        content_type.and_then(|value| value.split_once("boundary=")?.1.split(';').next());
    let boundary = boundary.map(|boundary| regex::escape(boundary.trim().trim_matches('"')));
    match boundary.and_then(|boundary| regex::bytes::Regex::new(&format!("--{boundary}")).ok()) {
        Some(boundary) => boundary
            .replace_all(&request.body, &b"--$${boundary}"[..])
            .into_owned()
            .into(),
        None => request.body.clone(),
    }
}

/// Replaces `from`, except where it is only the start of another host, port or path segment.
fn replace_url(text: &str, from: &str, to: &str) -> String {
    let continues = |rest: &str| {
        rest.strip_prefix(['.', ':'])
            .unwrap_or(rest)
            .starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c))
    };
    let mut parts = text.split(from);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, rest| {
        text + if continues(rest) { from } else { to } + rest
    })
}

//! Putting the failures of HTTP into words.

use std::error::Error;
use std::io;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LOCATION, WWW_AUTHENTICATE};
use url::Url;

use crate::{
    client::CallError,
    protocol::{MESSAGE_LIMIT, rules::quote},
};

pub fn of_status(url: &Url, status: StatusCode, headers: &HeaderMap, body: &[u8]) -> String {
    let header = |name| {
        headers
            .get(name)
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
    };
    let meaning = match status.as_u16() {
        300..=399 => format!(
            "it redirects to {}, and only a 307 or 308 within one origin is followed, so that \
             credentials stay where they belong",
            header(LOCATION).unwrap_or("nowhere".into())
        ),
        401 => format!(
            "the credentials are missing or wrong; give them in `headers` or with `--header`{}",
            header(WWW_AUTHENTICATE)
                .map(|it| format!(" (WWW-Authenticate: {it})"))
                .unwrap_or_default()
        ),
        403 => "the server denies access with these credentials, or to this Host".to_owned(),
        404 => "there is no MCP endpoint at this path, which is often /mcp".to_owned(),
        405 => "this path takes no POST; the older HTTP+SSE transport is not supported".to_owned(),
        429 => "the server limits the rate of requests; try a lower `--jobs`".to_owned(),
        500.. => "the server, or a proxy before it, failed".to_owned(),
        _ => "the server refused the request".to_owned(),
    };
    format!("{url} answered HTTP {status}: {meaning}{}", excerpt(body))
}

pub fn of_error(url: &Url, error: &reqwest::Error) -> String {
    let mut kinds = sources(error).filter_map(|it| it.downcast_ref().map(io::Error::kind));
    if kinds.any(|kind| kind == io::ErrorKind::ConnectionRefused) {
        format!("cannot connect to {url}: connection refused; is the server running?")
    } else if error.is_connect() {
        format!("cannot connect to {url}: {}", root(error))
    } else {
        format!(
            "the connection to {url} was cut before an answer came: {}",
            root(error)
        )
    }
}

pub fn cut(error: &(dyn Error + 'static)) -> String {
    format!(
        "the response stream was cut before the reply: {}",
        root(error)
    )
}

pub fn too_long() -> CallError {
    let limit = MESSAGE_LIMIT >> 20;
    CallError::Malformed(format!(
        "the server sent a message longer than the limit of {limit} MiB"
    ))
}

pub fn excerpt(body: &[u8]) -> String {
    match String::from_utf8_lossy(body).trim() {
        "" => String::new(),
        text => format!("; the body is: {}", quote(text)),
    }
}

/// The errors above it only say that a request failed.
pub fn root(error: &(dyn Error + 'static)) -> String {
    sources(error).last().unwrap_or(error).to_string()
}

fn sources<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

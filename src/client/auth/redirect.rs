//! This module follows an authorization URL without a browser, for `approve = "redirect"`.

use reqwest::header::LOCATION;
use url::Url;

use super::{AuthError, requests::Requester};

/// The redirect URI. Nothing listens there, because the last redirect is only read.
pub const UNSERVED_URI: &str = "http://127.0.0.1/callback";
const REDIRECT_LIMIT: usize = 10;

/// Follows the redirects from `start`, and returns the one to the redirect URI.
pub async fn follow(requester: &Requester, start: &Url) -> Result<Url, AuthError> {
    let mut url = start.clone();
    for _ in 0..REDIRECT_LIMIT {
        let request = http::Request::get(url.as_str()).body(Vec::new());
        let request = request.map_err(|error| requester.error(error.to_string()))?;
        let Some(response) = requester.send(request).await else {
            return Err(requester.error_with_responses(""));
        };
        let location = response.headers().get(LOCATION);
        let location = location.filter(|_| response.status().is_redirection());
        url = match location.and_then(|value| url.join(value.to_str().ok()?).ok()) {
            Some(next) => next,
            None if response.status().is_success() => {
                return Err(requester.error_with_responses("").advise(
                    "`approve = \"redirect\"` needs a redirect, and this is a page; remove it, and \
                     run `cargo mcp-test login`",
                ));
            }
            None => return Err(requester.error_with_responses("")),
        };
        if url.as_str().split(['?', '#']).next() == Some(UNSERVED_URI) {
            return Ok(url);
        }
    }
    Err(requester.error(format!(
        "the redirects exceed the limit of {REDIRECT_LIMIT}"
    )))
}

/// Returns a parameter of the URL's query.
pub fn parameter(url: &Url, name: &str) -> Option<String> {
    let (_, value) = url.query_pairs().find(|(key, _)| key == name)?;
    Some(value.into_owned())
}

//! This module parses the URL of an HTTP server.

use url::{ParseError, Url};

/// Parses an `http` or `https` URL, or returns the reason why it is invalid.
pub fn parse(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(ParseError::RelativeUrlWithoutBase) => {
            Err("expected `http://` or `https://`".to_owned())
        }
        Err(error) => Err(error.to_string()),
    }
}

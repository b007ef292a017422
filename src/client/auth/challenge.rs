//! This module reads and explains a server's refusal of a request's credentials.

use reqwest::{
    StatusCode,
    header::{HeaderMap, WWW_AUTHENTICATE},
};
use rmcp::transport::auth::WWWAuthenticateParams;
use url::Url;

/// A response that asks for a token, or for one with more scopes.
#[derive(Clone, Debug)]
pub struct Challenge {
    /// The value of `WWW-Authenticate`, which may be empty.
    header: String,
    /// The scopes that a 403 asks for. It is `None` for a 401.
    pub(super) missing_scopes: Option<Vec<String>>,
    names_metadata: bool,
}

impl Challenge {
    /// Returns the challenge in a response from `url`, if there is one.
    pub fn read(url: &Url, status: StatusCode, headers: &HeaderMap) -> Option<Self> {
        if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return None;
        }
        let values = headers.get_all(WWW_AUTHENTICATE).iter();
        let values = values.map(|value| String::from_utf8_lossy(value.as_bytes()));
        let header = Vec::from_iter(values).join(", ");
        let params = WWWAuthenticateParams::parse(&header, url);
        let missing_scopes = match status {
            StatusCode::UNAUTHORIZED => None,
            _ if params.is_insufficient_scope() => {
                let scopes = params.scope.as_deref().unwrap_or_default();
                Some(scopes.split_whitespace().map(str::to_owned).collect())
            }
            _ => return None,
        };
        Some(Self {
            header,
            missing_scopes,
            names_metadata: params.resource_metadata_url.is_some(),
        })
    }

    pub fn header(&self) -> &str {
        &self.header
    }

    /// Explains the challenge to a request that had these credentials, and is not sent again.
    pub fn explain(&self, sent: SentCredentials) -> String {
        let explanation = match (&self.missing_scopes, sent) {
            (None, SentCredentials::Server) if self.names_metadata => {
                "the credentials are missing or wrong; the server offers OAuth, so give it \
                 `auth = {}` and run `cargo mcp-test login`, or set them in `headers` or with `--header`"
            }
            (None, SentCredentials::Server) => {
                "the credentials are missing or wrong; set them in `headers` or with `--header`"
            }
            (None, SentCredentials::Step) => {
                "the step removes or replaces the credentials; to expect the refusal, set \
                 `expect.status = 401`"
            }
            (None, _) => "the server refuses the token that its authorization server issued",
            (Some(_), SentCredentials::TokenWithFixedScopes) => {
                "the token lacks a scope, and `auth.scopes` is never widened"
            }
            (Some(_), SentCredentials::Token) => {
                "the token lacks a scope, and asking the authorization server for it did not help"
            }
            (Some(_), _) => "the server denies access with these credentials, which lack a scope",
        };
        if self.header.is_empty() {
            return explanation.to_owned();
        }
        format!("{explanation} (WWW-Authenticate: {})", self.header)
    }
}

/// The origin of a request's `Authorization` header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SentCredentials {
    /// The server's `headers`, which may have none.
    #[default]
    Server,
    /// The step's `headers`, or its `auth = false`.
    Step,
    Token,
    TokenWithFixedScopes,
}

//! This module asks the OAuth authorization server what a token grants (RFC 7662).

use serde::Deserialize;

/// The authorization server. This example has no TLS, so its URL must start with `http://`.
#[derive(Clone, Deserialize)]
pub struct Issuer {
    #[serde(rename = "issuer")]
    pub url: String,
    introspection_endpoint: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Claims {
    active: bool,
    aud: String,
    scope: String,
}

impl Issuer {
    pub fn discover(url: &str) -> Result<Self, ureq::Error> {
        let metadata = format!("{url}/.well-known/oauth-authorization-server");
        ureq::get(metadata).call()?.body_mut().read_json()
    }

    /// Returns the scopes of `token`, or `None` if it is not valid for `resource`.
    pub fn scopes(&self, token: &str, resource: &str) -> Result<Option<Vec<String>>, ureq::Error> {
        let request = ureq::post(&self.introspection_endpoint);
        let claims: Claims = request
            .send_form([("token", token)])?
            .body_mut()
            .read_json()?;
        let scopes = claims.scope.split(' ').map(str::to_owned).collect();
        Ok((claims.active && claims.aud == resource).then_some(scopes))
    }
}

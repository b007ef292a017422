//! These types hold what an authorization server issued. A stored login has the same fields.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The longest time before its expiry at which a token is replaced, in milliseconds.
const EXPIRY_MARGIN: u64 = 30_000;

/// A client, as an authorization server knows it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    /// The secret from a registration. A configured secret is not copied here.
    pub secret: Option<String>,
}

/// An access token, and what is needed to replace it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub issuer: String,
    pub client: Client,
    /// The scopes that were asked for.
    pub scopes: Vec<String>,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// The time from which the access token should be replaced, in milliseconds since 1970.
    pub refresh_at: Option<u64>,
}

impl Credentials {
    /// Reads the response of a token endpoint.
    pub fn new(issuer: String, client: Client, scopes: Vec<String>, response: &Value) -> Self {
        let text = |key: &str| response[key].as_str().map(str::to_owned);
        let refresh_at = response["expires_in"].as_u64().map(|seconds| {
            let lifetime = seconds.saturating_mul(1000);
            now().saturating_add(lifetime - EXPIRY_MARGIN.min(lifetime / 2))
        });
        Self {
            issuer,
            client,
            scopes,
            access_token: text("access_token").unwrap_or_default(),
            refresh_token: text("refresh_token"),
            refresh_at,
        }
    }

    /// Returns whether the access token has expired, or soon will.
    pub fn is_expiring(&self) -> bool {
        self.refresh_at.is_some_and(|time| time <= now())
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        let optional = self.refresh_token.iter().chain(&self.client.secret);
        optional.chain([&self.access_token])
    }
}

/// Returns the milliseconds since 1970.
pub fn now() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH);
    elapsed.unwrap_or_default().as_millis() as u64
}

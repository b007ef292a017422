//! This module is an OAuth authorization server for tests. It approves every client, for whatever it
//! asks.

mod jwt;
mod tokens;

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hyper::{
    StatusCode,
    header::{HeaderValue, LOCATION},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use self::jwt::SigningKey;
use super::message::{Request, Response};

/// The endpoints and the state of one issuer.
pub struct Issuer {
    url: String,
    key: SigningKey,
    /// The authorization codes that have not been used yet.
    codes: Mutex<HashMap<String, PendingCode>>,
    refresh_tokens: Mutex<HashMap<String, Grant>>,
    /// The claims of each access token.
    access_tokens: Mutex<HashMap<String, Value>>,
}

/// What a client has been allowed.
#[derive(Clone)]
struct Grant {
    client_id: String,
    scope: Option<String>,
    resource: Option<String>,
}

struct PendingCode {
    grant: Grant,
    redirect_uri: String,
    challenge: String,
}

/// An error code of OAuth, and its description.
struct OAuthError(&'static str, String);

impl Issuer {
    pub fn new(url: String) -> Result<Self, String> {
        let key = SigningKey::generate(random_id()).ok_or("failed to generate a signing key")?;
        Ok(Self {
            url,
            key,
            codes: Mutex::default(),
            refresh_tokens: Mutex::default(),
            access_tokens: Mutex::default(),
        })
    }

    /// Returns the response, or `None` if the request is not for one of the issuer's endpoints.
    pub fn respond(&self, request: &Request) -> Option<Response> {
        let ok = |body: Value| Response::json(StatusCode::OK, &body);
        // A server may append a path to an issuer's URL that already ends in a slash.
        let outcome = match (
            request.method.as_str(),
            request.uri.path().trim_matches('/'),
        ) {
            (
                "GET",
                ".well-known/oauth-authorization-server" | ".well-known/openid-configuration",
            ) => Ok(ok(self.metadata())),
            ("GET", "jwks" | ".well-known/jwks.json") => {
                Ok(ok(json!({ "keys": [self.key.public_jwk()] })))
            }
            ("POST", "register") => register(&request.value["json"]),
            ("GET", "authorize") => self.authorize(&request.value["query"]),
            ("POST", "token") => self.token(request).map(ok),
            ("POST", "introspect") => self.introspect(request).map(ok),
            _ => return None,
        };
        Some(outcome.unwrap_or_else(|OAuthError(code, description)| {
            Response::json(
                StatusCode::BAD_REQUEST,
                &json!({ "error": code, "error_description": description }),
            )
        }))
    }

    fn metadata(&self) -> Value {
        let endpoint = |path| format!("{}/{path}", self.url);
        json!({
            "issuer": self.url,
            "authorization_endpoint": endpoint("authorize"),
            "token_endpoint": endpoint("token"),
            "registration_endpoint": endpoint("register"),
            "introspection_endpoint": endpoint("introspect"),
            "jwks_uri": endpoint("jwks"),
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_basic", "client_secret_post", "private_key_jwt"],
            "token_endpoint_auth_signing_alg_values_supported": ["ES256", "RS256"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["ES256"],
            "client_id_metadata_document_supported": true,
            "authorization_response_iss_parameter_supported": true,
        })
    }

    /// Approves the request at once, and redirects to the client.
    fn authorize(&self, query: &Value) -> Result<Response, OAuthError> {
        let redirect_uri = required(query, "redirect_uri")?;
        let invalid_uri =
            || OAuthError("invalid_request", "`redirect_uri` is not a URL".to_owned());
        let mut location = Url::parse(&redirect_uri).map_err(|_| invalid_uri())?;
        if query["response_type"] != "code" || query["code_challenge_method"] != "S256" {
            let description =
                "`response_type` must be `code`, and `code_challenge_method` must be `S256`";
            return Err(OAuthError("invalid_request", description.to_owned()));
        }
        let grant = Grant::new(required(query, "client_id")?, query);
        let (code, challenge) = (random_id(), required(query, "code_challenge")?);
        location
            .query_pairs_mut()
            .append_pair("code", &code)
            .extend_pairs(optional(query, "state").map(|state| ("state", state)))
            .append_pair("iss", &self.url);
        self.codes.lock().insert(
            code,
            PendingCode {
                grant,
                redirect_uri,
                challenge,
            },
        );
        let mut response = Response::empty(StatusCode::FOUND);
        response.headers.insert(
            LOCATION,
            HeaderValue::try_from(location.as_str()).map_err(|_| invalid_uri())?,
        );
        Ok(response)
    }
}

impl Grant {
    fn new(client_id: String, params: &Value) -> Self {
        Self {
            client_id,
            scope: optional(params, "scope"),
            resource: optional(params, "resource"),
        }
    }
}

fn register(metadata: &Value) -> Result<Response, OAuthError> {
    if !metadata.is_object() {
        return Err(OAuthError(
            "invalid_client_metadata",
            "the body is not a JSON object".to_owned(),
        ));
    }
    let mut client = metadata.clone();
    client["client_id"] = "registered-client".into();
    if client["token_endpoint_auth_method"] != "none" {
        client["client_secret"] = random_id().into();
        client["client_secret_expires_at"] = 0.into();
    }
    Ok(Response::json(StatusCode::CREATED, &client))
}

fn optional(params: &Value, name: &str) -> Option<String> {
    params[name]
        .as_str()
        .filter(|value| !value.is_empty())
        .map(str::to_owned)
}

fn required(params: &Value, name: &str) -> Result<String, OAuthError> {
    optional(params, name).ok_or_else(|| {
        OAuthError(
            "invalid_request",
            format!("`{name}` is missing or repeated"),
        )
    })
}

fn random_id() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 18]>())
}

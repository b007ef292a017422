//! This module performs the steps that lead to a token: discovery, registration, authorization, and
//! the requests to the token endpoint.

use std::sync::Arc;

use reqwest::header::CONTENT_TYPE;
use rmcp::transport::auth::{
    self as oauth, AuthorizationManager, AuthorizationMetadata, ClientCredentialsConfig,
    CredentialStore, InMemoryCredentialStore, OAuthClientConfig, OAuthTokenResponse,
    StoredCredentials,
};
use serde_json::{Value, json};
use url::Url;

use super::{
    AuthError, AuthSettings, Challenge, FlowStep, Grant,
    credentials::{Client, Credentials},
    redirect::{self, parameter},
    requests::{NO_ENDPOINT, Requester},
};
use crate::protocol::rules::quote;

const CLIENT_NAME: &str = env!("CARGO_PKG_NAME");
const OFFLINE_ACCESS: &str = "offline_access";

/// The exchange with the authorization server that discovery found.
pub struct Flow<'a> {
    settings: &'a AuthSettings,
    requester: &'a Requester,
    manager: AuthorizationManager,
    metadata: AuthorizationMetadata,
    resource: String,
    /// Whether the server publishes metadata. If not, the endpoints are the defaults of 2025-03-26.
    pub is_discovered: bool,
}

/// An authorization request that waits for approval.
pub struct PendingApproval {
    pub url: Url,
    client: Client,
    scopes: Vec<String>,
}

impl PendingApproval {
    /// Returns whether `callback` has this request's `state`.
    pub fn is_answered_by(&self, callback: &Url) -> bool {
        parameter(callback, "state") == parameter(&self.url, "state")
    }
}

impl<'a> Flow<'a> {
    /// Finds the authorization server of the MCP server at `url`.
    pub async fn discover(
        url: &Url,
        settings: &'a AuthSettings,
        requester: &'a Arc<Requester>,
        challenge: Option<&Challenge>,
    ) -> Result<Self, AuthError> {
        requester.begin(FlowStep::Discovery);
        let failed = |error: oauth::AuthError| requester.error_with_responses(&describe(&error));
        let canonical = canonical_url(url);
        let client = Arc::clone(requester);
        let mut manager = AuthorizationManager::new_with_oauth_http_client(&canonical, client)
            .await
            .map_err(failed)?;
        let header = challenge.map(Challenge::header);
        let found = manager.resolve_metadata_from_challenge(header).await;
        let found = found.map_err(failed)?;
        manager.set_metadata(found.metadata.clone());
        let has_document =
            found.source == oauth::AuthorizationMetadataSource::ProtectedResourceMetadata;
        let resource = requester.discovered_resource().filter(|_| has_document);
        Ok(Self {
            settings,
            requester,
            manager,
            metadata: found.metadata,
            resource: resource.unwrap_or(canonical),
            is_discovered: found.source.is_discovered(),
        })
    }

    /// Returns the issuer's identifier, or its token endpoint if it has none.
    pub fn issuer(&self) -> &str {
        let metadata = &self.metadata;
        metadata.issuer.as_ref().unwrap_or(&metadata.token_endpoint)
    }

    /// Returns the configured scopes, or else those that the server advertises.
    pub async fn initial_scopes(&self) -> Vec<String> {
        if let Some(configured) = &self.settings.scopes {
            return configured.clone();
        }
        let mut scopes = self.manager.select_initial_scopes(&[]).await;
        if self.settings.grant == Grant::ClientCredentials {
            scopes.retain(|scope| scope != OFFLINE_ACCESS);
        }
        scopes
    }

    /// Returns the configured client, or else registers one.
    pub async fn client(
        &mut self,
        redirect_uri: &str,
        scopes: &[String],
    ) -> Result<Client, AuthError> {
        let document = (self.settings.client_metadata_url.as_ref())
            .filter(|_| self.supports("client_id_metadata_document_supported"));
        if let Some(id) = self.settings.client_id.as_ref().or(document) {
            return Ok(Client {
                id: id.clone(),
                secret: None,
            });
        }
        self.requester.begin(FlowStep::Registration);
        let Some(endpoint) = self.metadata.registration_endpoint.clone() else {
            let lacks = match self.settings.client_metadata_url {
                Some(_) => "supports neither client metadata documents nor registration",
                None => "has no `registration_endpoint`",
            };
            let reason = format!("{} {lacks}; set `auth.client-id`", self.issuer());
            return Err(self.requester.error(reason));
        };
        if self.settings.grant == Grant::ClientCredentials {
            return self.register_confidential(&endpoint, scopes).await;
        }
        let scopes = Vec::from_iter(scopes.iter().map(String::as_str));
        let registered = self
            .manager
            .register_client(CLIENT_NAME, redirect_uri, &scopes);
        let config = registered.await.map_err(|error| self.failed(&error))?;
        Ok(Client {
            id: config.client_id,
            secret: config.client_secret,
        })
    }

    /// Registers a client that acts for itself. rmcp registers only those that act for a user.
    async fn register_confidential(
        &self,
        endpoint: &str,
        scopes: &[String],
    ) -> Result<Client, AuthError> {
        let mut body = json!({
            "client_name": CLIENT_NAME,
            "grant_types": ["client_credentials"],
            "response_types": [],
            "redirect_uris": [],
        });
        if !scopes.is_empty() {
            body["scope"] = scopes.join(" ").into();
        }
        let request = http::Request::post(endpoint)
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string().into_bytes())
            .map_err(|error| self.requester.error(format!("`{endpoint}`: {error}")))?;
        let response = self.requester.send(request).await;
        let client = response.and_then(|response| {
            let body: Value = serde_json::from_slice(response.body()).ok()?;
            Some(Client {
                id: body["client_id"].as_str()?.to_owned(),
                secret: body["client_secret"].as_str().map(str::to_owned),
            })
        });
        client.ok_or_else(|| self.with_responses("no `client_id` was issued"))
    }

    /// Gets a token in a way that needs no user.
    pub async fn grant(
        &mut self,
        client: Client,
        scopes: Vec<String>,
    ) -> Result<Credentials, AuthError> {
        if self.settings.grant != Grant::ClientCredentials {
            let pending = self.request_approval(client, scopes, redirect::UNSERVED_URI);
            let pending = pending.await?;
            let callback = redirect::follow(self.requester, &pending.url).await?;
            return self.redeem(pending, &callback).await;
        }
        self.requester.begin(FlowStep::Token);
        self.configure(&client, redirect::UNSERVED_URI)?;
        // The request authenticates the client that was just configured, whatever this one is.
        let config = ClientCredentialsConfig::ClientSecret {
            client_id: client.id.clone(),
            client_secret: String::new(),
            scopes: scopes.clone(),
            resource: Some(self.resource.clone()),
        };
        let response = self.manager.exchange_client_credentials(&config).await;
        self.credentials(client, scopes, response)
    }

    /// Builds the authorization URL, with PKCE, `state` and `resource`.
    pub async fn request_approval(
        &mut self,
        client: Client,
        scopes: Vec<String>,
        redirect_uri: &str,
    ) -> Result<PendingApproval, AuthError> {
        self.requester.begin(FlowStep::Authorization);
        if self.metadata.authorization_endpoint == NO_ENDPOINT {
            return Err(self.requester.error(format!(
                "{} has no `authorization_endpoint`; try `grant = \"client-credentials\"`",
                self.issuer()
            )));
        }
        self.configure(&client, redirect_uri)?;
        let names = Vec::from_iter(scopes.iter().map(String::as_str));
        let url = self.manager.get_authorization_url(&names).await;
        let url = url.map_err(|error| self.failed(&error))?;
        let url = self.requester.check_url(&url);
        Ok(PendingApproval {
            url: url.map_err(|reason| self.requester.error(reason))?,
            client,
            scopes,
        })
    }

    /// Checks the redirect that answers an authorization request, and exchanges its code for a token.
    pub async fn redeem(
        &self,
        pending: PendingApproval,
        callback: &Url,
    ) -> Result<Credentials, AuthError> {
        let issuer = parameter(callback, "iss");
        let code = self.read_callback(&pending, callback, issuer.as_deref());
        let code = code.map_err(|reason| self.requester.error(reason))?;
        self.requester.learn(&code);
        self.requester.begin(FlowStep::Token);
        let state = parameter(callback, "state").unwrap_or_default();
        let response = (self.manager)
            .exchange_code_for_token_with_issuer(&code, &state, issuer.as_deref())
            .await;
        self.credentials(pending.client, pending.scopes, response)
    }

    /// Returns the code of a redirect. rmcp checks `iss` only for a success, and RFC 9207 forbids
    /// showing an error that has the wrong one.
    fn read_callback(
        &self,
        pending: &PendingApproval,
        callback: &Url,
        issuer: Option<&str>,
    ) -> Result<String, String> {
        if !pending.is_answered_by(callback) {
            return Err("the redirect does not have the `state` that was sent".to_owned());
        }
        let expected = self.issuer();
        match issuer {
            Some(issuer) if issuer != expected => {
                let issuer = quote(issuer);
                return Err(format!(
                    "the `iss` of the redirect is {issuer}, expected {expected}"
                ));
            }
            None if self.supports("authorization_response_iss_parameter_supported") => {
                return Err(format!(
                    "the redirect has no `iss`, although {expected} advertises it"
                ));
            }
            _ => {}
        }
        if let Some(error) = parameter(callback, "error") {
            let parts = [Some(error), parameter(callback, "error_description")];
            let error = Vec::from_iter(parts.into_iter().flatten()).join(": ");
            return Err(format!("{expected} answered {}", quote(&error)));
        }
        parameter(callback, "code").ok_or_else(|| "the redirect has no `code`".to_owned())
    }

    /// Replaces the access token by means of the refresh token.
    pub async fn refresh(&mut self, old: &Credentials) -> Result<Credentials, AuthError> {
        self.requester.begin(FlowStep::Refresh);
        self.configure(&old.client, redirect::UNSERVED_URI)?;
        let response = json!({
            "token_type": "bearer",
            "access_token": old.access_token,
            "refresh_token": old.refresh_token,
        });
        let response = serde_json::from_value(response).ok();
        let stored = StoredCredentials::new(old.client.id.clone(), response, Vec::new(), None);
        let store = InMemoryCredentialStore::new();
        let saved = store.save(stored.with_issuer(Some(old.issuer.clone())));
        saved.await.map_err(|error| self.failed(&error))?;
        self.manager.set_credential_store(store);
        let response = self.manager.refresh_token().await;
        self.credentials(old.client.clone(), old.scopes.clone(), response)
    }

    fn configure(&mut self, client: &Client, redirect_uri: &str) -> Result<(), AuthError> {
        self.requester.set_parties(&client.id, self.issuer());
        let mut config = OAuthClientConfig::new(&client.id, redirect_uri);
        config.client_secret = client
            .secret
            .clone()
            .or(self.settings.client_secret.clone());
        let configured = self.manager.configure_client(config);
        configured.map_err(|error| self.failed(&error))
    }

    fn credentials(
        &self,
        client: Client,
        scopes: Vec<String>,
        response: Result<OAuthTokenResponse, oauth::AuthError>,
    ) -> Result<Credentials, AuthError> {
        let response = json!(response.map_err(|error| self.failed(&error))?);
        let credentials = Credentials::new(self.issuer().to_owned(), client, scopes, &response);
        let token = &credentials.access_token;
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(self.with_responses("the `access_token` is not valid in a header"));
        }
        Ok(credentials)
    }

    fn supports(&self, feature: &str) -> bool {
        self.metadata.additional_fields.get(feature) == Some(&Value::Bool(true))
    }

    fn failed(&self, error: &oauth::AuthError) -> AuthError {
        // The response of a refusal says more than rmcp's summary of it.
        if self.requester.was_refused() {
            return self.with_responses("");
        }
        self.with_responses(&describe(error))
    }

    fn with_responses(&self, reason: &str) -> AuthError {
        let error = self.requester.error_with_responses(reason);
        if self.is_discovered {
            return error;
        }
        error.advise("the server publishes no OAuth metadata, so the default endpoints were tried")
    }
}

/// Returns the URL without the parts that do not identify a resource, and may be secret.
fn canonical_url(url: &Url) -> String {
    let origin = url.origin().ascii_serialization();
    match url.path() {
        "/" => origin,
        path => origin + path,
    }
}

/// Returns the text of an error, without the name of the step.
fn describe(error: &oauth::AuthError) -> String {
    match error {
        oauth::AuthError::DiscoveryRequestFailed { source, .. } => source.to_string(),
        oauth::AuthError::TokenExchangeFailed(reason)
        | oauth::AuthError::TokenRefreshFailed(reason)
        | oauth::AuthError::ClientCredentialsError(reason)
        | oauth::AuthError::RegistrationFailed(reason) => {
            format!("the response is invalid ({reason})")
        }
        oauth::AuthError::InvalidScope(_) => {
            "`response_types_supported` does not have `code`".to_owned()
        }
        other => other.to_string(),
    }
}

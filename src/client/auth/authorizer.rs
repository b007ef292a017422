//! An authorizer holds the token for one URL and identity, and decides when to replace it.

use std::{
    collections::HashMap,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use serde_json::json;
use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};
use url::Url;

use super::{
    AuthError, AuthSettings, Challenge, FlowStep, Grant, SentCredentials, StoredLogin,
    assertion::SigningKey,
    credentials::Credentials,
    flow::Flow,
    redirect,
    requests::{Requester, TIMEOUT},
};
use crate::{
    client::{
        HttpTarget,
        transport::http::{errors::root_cause, headers::configured},
    },
    secrets::Secrets,
    util::{http_url, text},
};

const LOG_IN: &str = "run `cargo mcp-test login`";

/// A set of authorizers. Connections that use the same one share their token.
#[derive(Default)]
pub struct Authorizers(parking_lot::Mutex<HashMap<(Url, AuthSettings), Arc<Authorizer>>>);

impl Authorizers {
    /// Returns the authorizer for exactly this URL and these settings.
    pub fn get(
        &self,
        target: &HttpTarget,
        settings: AuthSettings,
        secrets: &Arc<Secrets>,
    ) -> Result<Arc<Authorizer>, String> {
        let url = http_url::parse(&target.url)
            .map_err(|reason| format!("invalid URL `{}`: {reason}", target.url))?;
        let (mut known, identity) = (self.0.lock(), (url, settings));
        if let Some(authorizer) = known.get(&identity) {
            return Ok(Arc::clone(authorizer));
        }
        let (url, settings) = identity.clone();
        let key = settings.private_key.as_deref().map(SigningKey::from_pem);
        let mut headers = HeaderMap::new();
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        configured(&target.headers)?.apply(&mut headers);
        let requester = Requester::new(url.clone(), Arc::clone(secrets), key.transpose()?);
        let authorizer = Authorizer {
            url,
            headers,
            settings,
            requester: Arc::new(requester),
            tokens: Arc::default(),
        };
        Ok(Arc::clone(
            known.entry(identity).or_insert(Arc::new(authorizer)),
        ))
    }
}

/// The source of the tokens for one URL and identity.
pub struct Authorizer {
    pub(super) url: Url,
    /// The headers of the request that asks for a challenge. They go only to `url`.
    headers: HeaderMap,
    pub(super) settings: AuthSettings,
    pub(super) requester: Arc<Requester>,
    tokens: Arc<Mutex<Tokens>>,
}

#[derive(Default)]
struct Tokens {
    /// The token with the scopes that were first asked for.
    first: State,
    /// The token with further scopes, once the server has asked for any.
    widened: Option<State>,
}

#[derive(Clone, Default)]
struct State {
    token: Option<Arc<Token>>,
    /// Whether the server neither asked for a token nor publishes metadata.
    is_unprotected: bool,
    /// The latest challenge, which may be the only pointer to the metadata.
    challenge: Option<Challenge>,
    /// The failures that would only be repeated, by the scopes that were to be added.
    failures: HashMap<Vec<String>, AuthError>,
}

/// An access token in use.
pub struct Token {
    credentials: Credentials,
    /// Whether it replaced a token that got a 401, and has not been accepted since. If it gets a 401
    /// too, a third token would not help.
    is_last_attempt: AtomicBool,
}

impl Token {
    pub fn secret(&self) -> &str {
        &self.credentials.access_token
    }

    /// Records that the server answered a request with this token with anything but a 401.
    pub fn mark_accepted(&self) {
        self.is_last_attempt.store(false, Ordering::Relaxed);
    }
}

/// The reason why a token is fetched.
enum Need {
    /// There is none, or it is expiring.
    Current,
    /// The server answered with a 401.
    Replacement,
    /// The server answered with a 403 that names these further scopes.
    Scopes(Vec<String>),
}

impl Authorizer {
    /// Returns the token to send, and fetches the first one. There is none if the server is not
    /// protected, or cannot be reached. A request that `expects_refusal` never gets a widened token,
    /// so that its result does not depend on what other cases have called.
    pub async fn token(
        self: &Arc<Self>,
        expects_refusal: bool,
    ) -> Result<Option<Arc<Token>>, AuthError> {
        let tokens = Arc::clone(&self.tokens).lock_owned().await;
        let state = OwnedMutexGuard::map(tokens, |tokens| match &mut tokens.widened {
            Some(widened) if !expects_refusal => widened,
            _ => &mut tokens.first,
        });
        let is_usable = state.token.as_ref().map_or(state.is_unprotected, |token| {
            !self.should_refresh(&token.credentials)
        });
        if is_usable {
            return Ok(state.token.clone());
        }
        self.fetch(state, Need::Current).await
    }

    /// Returns a better token than `sent`, which got `challenge`, or `None` if there can be none.
    pub async fn answer(
        self: &Arc<Self>,
        challenge: Challenge,
        sent: Option<&Arc<Token>>,
    ) -> Result<Option<Arc<Token>>, AuthError> {
        if challenge.missing_scopes.is_some() && self.settings.scopes.is_some() {
            return Ok(None);
        }
        let tokens = Arc::clone(&self.tokens).lock_owned().await;
        let mut state = OwnedMutexGuard::map(tokens, |Tokens { first, widened }| {
            if challenge.missing_scopes.is_some() {
                widened.get_or_insert_with(|| first.clone());
            }
            widened.as_mut().unwrap_or(first)
        });
        if state.token.as_ref().map(Arc::as_ptr) != sent.map(Arc::as_ptr) {
            // Another request has replaced the token already.
            return Ok(state.token.clone());
        }
        let need = match (challenge.missing_scopes.clone(), sent) {
            (Some(mut scopes), _) => {
                scopes.retain(|scope| sent.is_none_or(|it| !it.credentials.scopes.contains(scope)));
                if scopes.is_empty() {
                    return Ok(None);
                }
                Need::Scopes(scopes)
            }
            (None, Some(token)) if token.is_last_attempt.load(Ordering::Relaxed) => {
                return Ok(None);
            }
            (None, _) => Need::Replacement,
        };
        if matches!(need, Need::Replacement) || state.challenge.is_none() {
            state.challenge = Some(challenge);
        }
        self.fetch(state, need).await
    }

    /// Returns the step that is in progress, if a token is being fetched.
    pub fn current_step(&self) -> Option<FlowStep> {
        self.requester.step()
    }

    pub fn sent_credentials(&self) -> SentCredentials {
        match self.settings.scopes {
            Some(_) => SentCredentials::TokenWithFixedScopes,
            None => SentCredentials::Token,
        }
    }

    fn should_refresh(&self, credentials: &Credentials) -> bool {
        let is_possible =
            credentials.refresh_token.is_some() || self.settings.grant != Grant::Login;
        is_possible && credentials.is_expiring()
    }

    /// Fetches a token in a task of its own. Other requests wait for it, and a refresh token that
    /// was replaced must be stored, even if the caller stops waiting.
    async fn fetch(
        self: &Arc<Self>,
        mut state: OwnedMappedMutexGuard<Tokens, State>,
        need: Need,
    ) -> Result<Option<Arc<Token>>, AuthError> {
        let added = match &need {
            Need::Scopes(scopes) => scopes.clone(),
            Need::Current | Need::Replacement => Vec::new(),
        };
        if let Some(failure) = state.failures.get(&added) {
            return Err(failure.clone());
        }
        let this = Arc::clone(self);
        let task = tokio::spawn(async move {
            let fetched = match this.settings.grant {
                Grant::Login => this.fetch_from_login(&mut state, &need).await,
                _ => this.fetch_unattended(&mut state, &need).await,
            };
            this.requester.end();
            let fetched = fetched.inspect_err(|error| {
                if !error.is_transient {
                    state.failures.insert(added, error.clone());
                }
            });
            if let Some(credentials) = fetched? {
                state.token = Some(Arc::new(Token {
                    credentials,
                    is_last_attempt: matches!(need, Need::Replacement).into(),
                }));
            }
            Ok(state.token.clone())
        });
        let failed =
            |error: tokio::task::JoinError| AuthError::new(FlowStep::Token, error.to_string());
        task.await.map_err(failed)?
    }

    async fn fetch_unattended(
        &self,
        state: &mut State,
        need: &Need,
    ) -> Result<Option<Credentials>, AuthError> {
        let Some(mut flow) = self.discover(&mut state.challenge).await? else {
            return Ok(None);
        };
        if !flow.is_discovered && state.challenge.is_none() {
            state.is_unprotected = true;
            return Ok(None);
        }
        let mut old = state.token.as_ref().map(|token| &token.credentials);
        if let Some(old) = old.take_if(|old| old.issuer != flow.issuer())
            && self.settings.client_id.is_some()
        {
            return Err(
                issuer_changed(old, &flow).advise("`auth.client-id` is not sent to the new one")
            );
        }
        let mut scopes = match old {
            Some(old) => old.scopes.clone(),
            None => flow.initial_scopes().await,
        };
        if let Need::Scopes(added) = need {
            let added = Vec::from_iter(added.iter().filter(|it| !scopes.contains(it)).cloned());
            scopes.extend(added);
        } else if let Some(refreshable) = old.filter(|old| old.refresh_token.is_some()) {
            match flow.refresh(refreshable).await {
                // The refresh token or the registration has expired, and a new grant needs no user.
                Err(error) if !error.is_transient => old = None,
                refreshed => return refreshed.map(Some),
            }
        }
        let client = match old {
            Some(old) => old.client.clone(),
            None => flow.client(redirect::UNSERVED_URI, &scopes).await?,
        };
        flow.grant(client, scopes).await.map(Some)
    }

    async fn fetch_from_login(
        &self,
        state: &mut State,
        need: &Need,
    ) -> Result<Option<Credentials>, AuthError> {
        if let Need::Scopes(added) = need {
            let reason = format!(
                "the server asks for {}, which the login lacks; list every scope in `auth.scopes`, and {LOG_IN}",
                text::quoted_list(added)
            );
            return Err(AuthError::new(FlowStep::StepUp, reason));
        }
        let login = StoredLogin::locate(&self.url, &self.settings)?;
        let held = state.token.clone();
        // Another process may have refreshed the login.
        let is_usable = |stored: &Credentials| {
            let is_new = held
                .as_ref()
                .is_none_or(|it| it.secret() != stored.access_token);
            is_new && !self.should_refresh(stored)
        };
        let stored = self.load(&login)?;
        if is_usable(&stored) {
            return Ok(Some(stored));
        }
        self.requester.begin(FlowStep::Refresh);
        let _lock = login.lock().await?;
        let stored = self.load(&login)?;
        if is_usable(&stored) {
            return Ok(Some(stored));
        }
        if stored.refresh_token.is_none() {
            let reason = "the server refuses the stored token, and there is no refresh token";
            return Err(AuthError::new(FlowStep::Refresh, reason).advise(LOG_IN));
        }
        let Some(mut flow) = self.discover(&mut state.challenge).await? else {
            return Ok(None);
        };
        if stored.issuer != flow.issuer() {
            return Err(issuer_changed(&stored, &flow).advise(LOG_IN));
        }
        let refreshed = flow.refresh(&stored).await.map_err(|error| {
            if error.is_transient {
                error
            } else {
                error.advise(LOG_IN)
            }
        })?;
        login.save(&self.url, &refreshed)?;
        Ok(Some(refreshed))
    }

    fn load(&self, login: &StoredLogin) -> Result<Credentials, AuthError> {
        let stored = login.load().map_err(|error| error.advise(LOG_IN))?;
        for secret in stored.secrets() {
            self.requester.learn(secret);
        }
        Ok(stored)
    }

    /// Finds the authorization server, after asking for a challenge if there was none yet. Returns
    /// `None` if the server cannot be reached, which the caller's own request explains better.
    pub(super) async fn discover(
        &self,
        challenge: &mut Option<Challenge>,
    ) -> Result<Option<Flow<'_>>, AuthError> {
        if challenge.is_none() {
            self.requester.begin(FlowStep::Discovery);
            let client = self.requester.client(&self.url);
            let client = client.map_err(|cause| self.requester.error(cause))?;
            // Some servers let anyone connect, so this is not the first request of a handshake.
            let request = json!({ "jsonrpc": "2.0", "id": 0, "method": "tools/list" });
            let post = client.post(self.url.clone()).headers(self.headers.clone());
            *challenge = match post.json(&request).timeout(TIMEOUT).send().await {
                Ok(response) => Challenge::read(&self.url, response.status(), response.headers()),
                Err(error) if error.is_connect() => return Ok(None),
                Err(error) => {
                    let reason = format!("POST {} failed: {}", self.url, root_cause(&error));
                    return Err(AuthError {
                        is_transient: true,
                        ..self.requester.error(reason)
                    });
                }
            };
        }
        let flow = Flow::discover(
            &self.url,
            &self.settings,
            &self.requester,
            challenge.as_ref(),
        );
        flow.await.map(Some)
    }
}

fn issuer_changed(old: &Credentials, flow: &Flow) -> AuthError {
    let (old, new) = (&old.issuer, flow.issuer());
    let reason = format!("the authorization server changed from {old} to {new}");
    AuthError::new(FlowStep::Discovery, reason)
}

impl fmt::Debug for Authorizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authorizer").finish_non_exhaustive()
    }
}

//! This module adds the OAuth token to a request, and sends the request again after a challenge.

use std::sync::Arc;

use reqwest::{
    Request, RequestBuilder, Response, StatusCode,
    header::{AUTHORIZATION, HeaderValue},
};

use super::{HttpTransport, exchange::SentRequest};
use crate::client::{
    Direction,
    auth::{AuthError, Authorizer, Challenge, SentCredentials, Token},
    http_options::HeaderChanges,
};

/// The number of times that one request may be sent again with another token.
const RESEND_LIMIT: usize = 3;

/// The reason why a request has no response.
pub enum SendError {
    Http(reqwest::Error),
    Auth(AuthError),
}

impl From<reqwest::Error> for SendError {
    fn from(error: reqwest::Error) -> Self {
        Self::Http(error)
    }
}

impl HttpTransport {
    /// Sends any request to the server. `call` is the MCP request in its body, if it has one.
    pub(super) async fn send(
        &self,
        request: RequestBuilder,
        call: Option<&SentRequest>,
    ) -> Result<Response, SendError> {
        let mut request = request.build()?;
        if let Some(changes) = self.own_authorization(call) {
            // This also removes the header that a password in the URL became.
            if changes.removes(AUTHORIZATION.as_str()) {
                request.headers_mut().remove(AUTHORIZATION);
            }
        } else if let Some(authorizer) = &self.authorizer {
            // Boxed, so that servers without OAuth do not pay for its large future.
            return Box::pin(self.send_with_token(authorizer, &request, call)).await;
        }
        Ok(self.client.execute(request).await?)
    }

    async fn send_with_token(
        &self,
        authorizer: &Arc<Authorizer>,
        request: &Request,
        call: Option<&SentRequest>,
    ) -> Result<Response, SendError> {
        let expects_refusal =
            self.expects_refusal || call.is_some_and(|call| call.record.http.expects_refusal);
        let token = authorizer.token(expects_refusal).await;
        let mut token = token.map_err(SendError::Auth)?;
        let mut resends_left = if expects_refusal { 0 } else { RESEND_LIMIT };
        loop {
            if let Some(call) = call {
                self.shared.restart_clock(call.id);
            }
            let authorized = with_token(request, token.as_deref());
            let response = self.client.execute(authorized).await?;
            let status = response.status();
            if let Some(token) = token
                .as_ref()
                .filter(|_| status != StatusCode::UNAUTHORIZED)
            {
                token.mark_accepted();
            }
            let challenge = Challenge::read(&self.url, status, response.headers());
            let Some(challenge) = challenge.filter(|_| resends_left > 0) else {
                return Ok(response);
            };
            if let Some(call) = call {
                let line = format!("HTTP {status} (WWW-Authenticate: {})", challenge.header());
                let line = self.shared.log(Direction::Received, line);
                call.record.add_to_transcript(&line);
            }
            let better = authorizer.answer(challenge, token.as_ref()).await;
            token = better.map_err(SendError::Auth)?;
            if token.is_none() {
                return Ok(response);
            }
            resends_left -= 1;
        }
    }

    /// Returns the origin of the credentials that [`Self::send`] sends for `call`.
    pub(super) fn sent_credentials(&self, call: Option<&SentRequest>) -> SentCredentials {
        match (self.own_authorization(call), &self.authorizer) {
            (Some(_), _) => SentCredentials::Step,
            (None, Some(authorizer)) => authorizer.sent_credentials(),
            (None, None) => SentCredentials::Server,
        }
    }

    /// Returns the step's header changes, if they set or remove `Authorization`.
    fn own_authorization<'a>(&'a self, call: Option<&'a SentRequest>) -> Option<&'a HeaderChanges> {
        let of_call = call.map(|call| &call.record.http.headers);
        let mut all = [&self.changes].into_iter().chain(of_call);
        all.find(|changes| changes.contains(AUTHORIZATION.as_str()))
    }
}

fn with_token(request: &Request, token: Option<&Token>) -> Request {
    let mut request = request.try_clone().expect("the body is not a stream");
    let value = token.map(|token| HeaderValue::try_from(format!("Bearer {}", token.secret())));
    if let Some(Ok(mut value)) = value {
        value.set_sensitive(true);
        request.headers_mut().insert(AUTHORIZATION, value);
    }
    request
}

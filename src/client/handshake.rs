//! The requests that open a connection: `server/discover` and `initialize`.

use std::sync::Arc;

use rmcp::model::{ConstString, InitializeResultMethod, InitializedNotificationMethod};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    CallError,
    call_record::CallRecord,
    connection::Connection,
    error::ConnectErrorKind,
    metadata::{initialize_params, request_meta},
};
use crate::protocol::{
    DISCOVERY_ERA_ERRORS, ProtocolChoice, Reply, Revision,
    json_schema::items,
    rules::{quote, results},
};

const DISCOVER: &str = "server/discover";
const INITIALIZE: &str = InitializeResultMethod::VALUE;

pub struct ServerDescription {
    pub revision: Revision,
    pub result: Value,
}

/// Why a request did not open the connection.
pub enum HandshakeError {
    /// The server died or answered with an error, as one of the other era would.
    Refused(ConnectErrorKind),
    /// The server has no handshake, and cannot work with this client.
    Incompatible(ConnectErrorKind),
    Other(ConnectErrorKind),
}

impl HandshakeError {
    pub fn into_kind(self) -> ConnectErrorKind {
        let (Self::Refused(kind) | Self::Incompatible(kind) | Self::Other(kind)) = self;
        kind
    }
}

type HandshakeResult = Result<ServerDescription, HandshakeError>;

/// A connection on which no revision has been agreed yet.
pub struct Handshake<'a> {
    pub link: &'a Connection,
    pub deadline: Instant,
    record: Arc<CallRecord>,
}

impl<'a> Handshake<'a> {
    pub fn new(link: &'a Connection, deadline: Instant) -> Self {
        Self {
            link,
            deadline,
            record: Arc::default(),
        }
    }

    /// Reports what the replies so far broke as faults of the whole server.
    pub fn report_violations(self) {
        let violations = self.record.seen.lock().violations.take();
        for violation in violations {
            self.link.shared().report(violation);
        }
    }

    pub async fn discover(&self) -> HandshakeResult {
        let revision = Revision::LATEST;
        let meta = request_meta(revision, &self.link.shared().offer.capabilities);
        let result = self.ask(DISCOVER, json!({ "_meta": meta })).await?;
        let supported = &result["supportedVersions"];
        if supported
            .as_array()
            .is_some_and(|all| all.iter().any(|it| it == revision.as_str()))
        {
            return Ok(ServerDescription { revision, result });
        }
        let supported = quote(&supported.to_string());
        Err(HandshakeError::Other(ConnectErrorKind::Protocol(format!(
            "the server does not speak {revision}: its `supportedVersions` is {supported}"
        ))))
    }

    pub async fn initialize(&self, protocol: ProtocolChoice) -> HandshakeResult {
        let pinned = match protocol {
            ProtocolChoice::Auto => None,
            ProtocolChoice::Pinned(revision) => Some(revision),
        };
        let wanted = pinned.unwrap_or(Revision::LAST_WITH_HANDSHAKE);
        let params = initialize_params(wanted.as_str(), &self.link.shared().offer.capabilities);
        let result = self.ask(INITIALIZE, params).await?;
        let version = &result["protocolVersion"];
        let diagnostic = match version.as_str().and_then(Revision::named) {
            Some(revision) if pinned.is_some_and(|pinned| pinned != revision) => {
                format!(
                    "the server does not speak {wanted}: it answered `initialize` with {revision}"
                )
            }
            Some(revision) if revision.has_handshake() => {
                return Ok(ServerDescription { revision, result });
            }
            _ => format!(
                "the server answered `initialize` with the `protocolVersion` {}, which is no \
                 revision that has a handshake",
                quote(&version.to_string())
            ),
        };
        Err(HandshakeError::Other(ConnectErrorKind::Protocol(
            diagnostic,
        )))
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Value, HandshakeError> {
        match self
            .link
            .request(method, params, &self.record)
            .outcome()
            .await
        {
            Ok(Reply::Result(result)) => Ok(result),
            Ok(Reply::Error(error)) => {
                let kind = ConnectErrorKind::Protocol(format!(
                    "the server refused `{method}`: {}",
                    quote(&error.to_string())
                ));
                Err(if rules_out_handshake(&error) {
                    HandshakeError::Incompatible(kind)
                } else {
                    HandshakeError::Refused(kind)
                })
            }
            Err(CallError::Crashed(ending) | CallError::NotSent(ending))
                if self.link.process.is_some() =>
            {
                Err(HandshakeError::Refused(
                    ConnectErrorKind::ClosedBeforeReady(ending),
                ))
            }
            Err(CallError::NotSent(cause)) => {
                Err(HandshakeError::Other(ConnectErrorKind::Unreachable(cause)))
            }
            Err(fault) => Err(HandshakeError::Other(ConnectErrorKind::Request(fault))),
        }
    }

    /// Completes the handshake, and checks the result that opened it.
    pub async fn confirm(&self, greeting: ServerDescription) -> HandshakeResult {
        let ServerDescription { revision, result } = &greeting;
        let shared = self.link.shared();
        shared.state().revision = Some(*revision);
        let method = if revision.has_handshake() {
            INITIALIZE
        } else {
            DISCOVER
        };
        let broken =
            [results::check, results::cache_hints].map(|rule| rule(method, result, *revision));
        for violation in broken.into_iter().flatten() {
            shared.report(violation);
        }
        if revision.has_handshake() {
            let initialized =
                json!({ "jsonrpc": "2.0", "method": InitializedNotificationMethod::VALUE });
            let failed = |error| HandshakeError::Other(ConnectErrorKind::Initialized(error));
            self.link.notify(&initialized).await.map_err(failed)?;
            self.link.transport.on_initialized().await;
        }
        Ok(greeting)
    }
}

/// Whether an error shows a server of the later era that names no revision with a handshake.
fn rules_out_handshake(error: &Value) -> bool {
    let supported = items(&error["data"]["supported"]).iter();
    let mut revisions = supported.filter_map(|date| Revision::named(date.as_str()?));
    DISCOVERY_ERA_ERRORS
        .iter()
        .any(|code| error["code"] == *code)
        && !revisions.any(Revision::has_handshake)
}

//! The requests that open a connection: `server/discover` and `initialize`.

use std::sync::Arc;

use rmcp::model::{ConstString, InitializeResultMethod, InitializedNotificationMethod};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::{
    CallError,
    call_record::CallRecord,
    connection::{Connection, Transport},
};
use crate::protocol::{
    DISCOVERY_ERA_ERRORS, ProtocolChoice, Reply, Revision,
    json_schema::items,
    rules::{quote, results},
};

const DISCOVER: &str = "server/discover";
const INITIALIZE: &str = InitializeResultMethod::VALUE;
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

pub struct ServerDescription {
    pub revision: Revision,
    pub result: Value,
}

/// Why a request did not open the connection.
pub enum HandshakeError {
    /// The server died or answered with an error, as one of the other era would.
    Refused(String),
    /// The server has no handshake, and cannot work with this client.
    Incompatible(String),
    Other(String),
}

impl HandshakeError {
    pub fn into_message(self) -> String {
        let (Self::Refused(message) | Self::Incompatible(message) | Self::Other(message)) = self;
        message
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
        Err(HandshakeError::Other(format!(
            "the server does not speak {revision}: its `supportedVersions` is {supported}"
        )))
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
        Err(HandshakeError::Other(diagnostic))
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
                let message = format!(
                    "the server refused `{method}`: {}",
                    quote(&error.to_string())
                );
                Err(if rules_out_handshake(&error) {
                    HandshakeError::Incompatible(message)
                } else {
                    HandshakeError::Refused(message)
                })
            }
            Err(CallError::Crashed(ending) | CallError::NotSent(ending))
                if self.link.process.is_some() =>
            {
                Err(HandshakeError::Refused(format!(
                    "before it was ready, {ending}"
                )))
            }
            Err(CallError::NotSent(cause)) => Err(HandshakeError::Other(cause)),
            Err(fault) => Err(HandshakeError::Other(fault.to_string())),
        }
    }

    /// Completes the handshake, and checks the result that opened it.
    pub async fn confirm(&self, greeting: ServerDescription) -> HandshakeResult {
        let ServerDescription { revision, result } = &greeting;
        let (shared, wire) = (self.link.shared(), &self.link.wire);
        shared.state().revision = Some(*revision);
        let method = if revision.has_handshake() {
            INITIALIZE
        } else {
            DISCOVER
        };
        let broken =
            [results::check, results::cache_hints].map(|rule| rule(method, result, *revision));
        broken
            .into_iter()
            .flatten()
            .for_each(|violation| shared.report(violation));
        if revision.has_handshake() {
            let initialized =
                json!({ "jsonrpc": "2.0", "method": InitializedNotificationMethod::VALUE });
            let refused = |fault| {
                HandshakeError::Other(format!("`notifications/initialized` failed: {fault}"))
            };
            wire.notify(&initialized).await.map_err(refused)?;
            if let Transport::Http(http) = &wire.transport {
                http.listen().await;
            }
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

pub fn initialize_params(version: &str, capabilities: &Value) -> Value {
    json!({ "protocolVersion": version, "capabilities": capabilities, "clientInfo": client_info() })
}

fn client_info() -> Value {
    json!({ "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") })
}

/// What every request says about its client where there is no handshake.
pub fn request_meta(revision: Revision, capabilities: &Value) -> Map<String, Value> {
    let entries = [
        (VERSION_KEY, revision.as_str().into()),
        ("io.modelcontextprotocol/clientInfo", client_info()),
        (CAPABILITIES_KEY, capabilities.clone()),
    ];
    entries
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

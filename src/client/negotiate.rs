//! This module detects which era of the protocol a server supports, and connects in that era.
//!
//! `server/discover` is sent first. A server that does not answer it may be slow, or may ignore
//! unknown methods, so `initialize` is then sent to tell which. That can switch a server that
//! supports both eras to the older one, so such a connection is replaced and never used.

use std::{pin::pin, time::Duration};

use futures::future::{Either, select};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    CallError, ConnectError, Endpoint,
    connection::Connection,
    error::ConnectErrorKind,
    handshake::{Handshake, HandshakeError, ServerDescription},
    history::DiscoverSupport,
};
use crate::protocol::ProtocolChoice;

/// How long `server/discover` may go unanswered on stdio before `initialize` is sent too, and the
/// least time that it gets after `initialize` was answered.
const DISCOVER_WAIT: Duration = Duration::from_secs(2);

/// The result of probing a server's era.
enum ProbeResult {
    Connected(ServerDescription),
    /// The connection is unusable, and a new one has to be opened in this era.
    Reconnect(DiscoverSupport),
}

pub async fn connect(endpoint: &Endpoint) -> Result<(Connection, ServerDescription), ConnectError> {
    let era = match (endpoint.protocol, endpoint.history.get()) {
        (ProtocolChoice::Pinned(revision), _) if revision.has_handshake() => {
            DiscoverSupport::Handshake
        }
        (ProtocolChoice::Pinned(_), _) => DiscoverSupport::Discovery,
        (ProtocolChoice::Auto, Some(known)) => known,
        (ProtocolChoice::Auto, None) => return connect_by_probe(endpoint).await,
    };
    connect_in(endpoint, era).await
}

async fn connect_in(
    endpoint: &Endpoint,
    era: DiscoverSupport,
) -> Result<(Connection, ServerDescription), ConnectError> {
    if era == DiscoverSupport::Discovery {
        open(endpoint, "`server/discover`", async |handshake| {
            handshake.confirm(handshake.discover().await?).await
        })
        .await
    } else {
        open(endpoint, "`initialize`", async |handshake| {
            handshake
                .confirm(handshake.initialize(endpoint.protocol).await?)
                .await
        })
        .await
    }
}

async fn connect_by_probe(
    endpoint: &Endpoint,
) -> Result<(Connection, ServerDescription), ConnectError> {
    let methods = "`server/discover` or `initialize`";
    let (connection, probe) = open(endpoint, methods, async |handshake| {
        probe(handshake, endpoint).await
    })
    .await?;
    let (connection, description, era) = match probe {
        ProbeResult::Connected(description) if description.revision.has_handshake() => {
            (connection, description, DiscoverSupport::Handshake)
        }
        ProbeResult::Connected(description) => {
            (connection, description, DiscoverSupport::Discovery)
        }
        ProbeResult::Reconnect(era) => {
            // The violations are discarded, since the new process will repeat them.
            connection.abort().await;
            let (connection, description) = connect_in(endpoint, era).await?;
            (connection, description, era)
        }
    };
    endpoint.history.0.era.get_or_init(|| era);
    Ok((connection, description))
}

/// Opens a connection, and runs `requests` on it within the startup timeout.
async fn open<T>(
    endpoint: &Endpoint,
    methods: &'static str,
    requests: impl AsyncFnOnce(&Handshake) -> Result<T, HandshakeError>,
) -> Result<(Connection, T), ConnectError> {
    let deadline = Instant::now() + endpoint.startup_timeout;
    let connection = Connection::open(endpoint, deadline).await?;
    let handshake = Handshake::new(&connection, deadline);
    let outcome = timeout_at(deadline, requests(&handshake)).await;
    let http = handshake.http_reply();
    handshake.report_violations();
    let kind = match outcome {
        Ok(Ok(value)) => return Ok((connection, value)),
        Ok(Err(failure)) => explain(&connection, failure.into_kind()).await,
        Err(_) => ConnectErrorKind::HandshakeTimeout {
            methods,
            limit: endpoint.startup_timeout,
            hint: connection.shared().timeout_hint(None),
        },
    };
    Err(ConnectError {
        http,
        ..connection.fail(kind).await
    })
}

/// Replaces the error of a handshake if its cause is that the server has only HTTP+SSE.
async fn explain(connection: &Connection, kind: ConnectErrorKind) -> ConnectErrorKind {
    if let ConnectErrorKind::Request(CallError::Rejected(response)) = &kind
        && matches!(response.status.as_u16(), 400 | 404 | 405)
        && connection.transport.finds_old_transport().await
    {
        return ConnectErrorKind::OldTransport(response.url.clone());
    }
    kind
}

async fn probe(
    handshake: &Handshake<'_>,
    endpoint: &Endpoint,
) -> Result<ProbeResult, HandshakeError> {
    let history = &endpoint.history.0;
    let began = Instant::now();
    let mut discover = pin!(handshake.discover());
    let silence = pin!(async {
        // Over HTTP even an old server sends a status, so silence is far more likely slowness.
        let share = endpoint.startup_timeout / 3;
        sleep(
            if handshake.connection.transport.has_response_per_request() {
                share
            } else {
                share.min(DISCOVER_WAIT)
            },
        )
        .await;
        history.probing.lock().await
    });
    let discovered = match select(&mut discover, silence).await {
        Either::Left((discovered, _)) => discovered,
        Either::Right((probing, _)) => match endpoint.history.get() {
            Some(DiscoverSupport::IgnoresDiscover) => {
                return Ok(ProbeResult::Reconnect(DiscoverSupport::IgnoresDiscover));
            }
            Some(_) => {
                drop(probing);
                discover.await
            }
            None => {
                let era = race_with_initialize(handshake, discover, began).await?;
                return Ok(ProbeResult::Reconnect(*history.era.get_or_init(|| era)));
            }
        },
    };
    let description = match discovered {
        Ok(description) => description,
        Err(failure) => match era_after(handshake, failure)? {
            DiscoverSupport::Handshake => match handshake.initialize(ProtocolChoice::Auto).await {
                // The probe itself may have caused the refusal.
                Err(HandshakeError::Refused(_)) if handshake.connection.process.is_some() => {
                    return Ok(ProbeResult::Reconnect(older_era(handshake)));
                }
                description => description?,
            },
            era => return Ok(ProbeResult::Reconnect(era)),
        },
    };
    handshake
        .confirm(description)
        .await
        .map(ProbeResult::Connected)
}

/// Sends `initialize` while `server/discover` is pending. A reply to `initialize` shows that the
/// server is running, and `server/discover` then gets the same time again.
async fn race_with_initialize(
    handshake: &Handshake<'_>,
    discover: impl Future<Output = Result<ServerDescription, HandshakeError>> + Unpin,
    began: Instant,
) -> Result<DiscoverSupport, HandshakeError> {
    let discovered = match select(discover, pin!(handshake.initialize(ProtocolChoice::Auto))).await
    {
        Either::Left((discovered, _)) => discovered,
        Either::Right((Err(_), discover)) => discover.await,
        Either::Right((Ok(_), discover)) => {
            let remaining = handshake.deadline - Instant::now();
            let wait = began.elapsed().max(DISCOVER_WAIT).min(remaining / 2);
            match timeout_at(Instant::now() + wait, discover).await {
                Ok(discovered) => discovered,
                Err(_) => return Ok(DiscoverSupport::IgnoresDiscover),
            }
        }
    };
    match discovered {
        Ok(_) => Ok(DiscoverSupport::Discovery),
        Err(failure) => era_after(handshake, failure),
    }
}

/// Returns the era to try after `server/discover` failed, or the failure if none is worth trying.
fn era_after(
    handshake: &Handshake,
    failure: HandshakeError,
) -> Result<DiscoverSupport, HandshakeError> {
    let is_unreachable = handshake.connection.shared().ended.is_cancelled()
        && handshake.connection.process.is_none();
    if is_unreachable || matches!(failure, HandshakeError::Incompatible(_)) {
        return Err(failure);
    }
    Ok(older_era(handshake))
}

fn older_era(handshake: &Handshake) -> DiscoverSupport {
    if handshake.connection.shared().ended.is_cancelled() {
        DiscoverSupport::DiesOnDiscover
    } else {
        DiscoverSupport::Handshake
    }
}

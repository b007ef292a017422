//! Finding out which era of the protocol a server speaks, and connecting in that era.
//!
//! `server/discover` is sent first. A server that does not answer it may be slow, or may ignore
//! methods that it does not know; `initialize` is then sent to tell which. That can switch a server
//! of both eras to the older one, so such a connection is replaced and never used.

use std::{pin::pin, time::Duration};

use futures::future::{Either, select};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    ConnectError, Endpoint,
    connection::Connection,
    error::ConnectErrorKind,
    handshake::{Handshake, HandshakeError, ServerDescription},
    history::Era,
};
use crate::protocol::ProtocolChoice;

/// How long `server/discover` may go unanswered on stdio before `initialize` is sent too, and the
/// least time that it gets after `initialize` was answered.
const SILENCE: Duration = Duration::from_secs(2);

/// What a probe led to.
enum ProbeResult {
    Connected(ServerDescription),
    /// The connection is unfit for use, and a new one has to be opened in this era.
    Reconnect(Era),
}

pub async fn connect(endpoint: &Endpoint) -> Result<(Connection, ServerDescription), ConnectError> {
    let era = match (endpoint.protocol, endpoint.era.get()) {
        (ProtocolChoice::Pinned(revision), _) if revision.has_handshake() => Era::Handshake,
        (ProtocolChoice::Pinned(_), _) => Era::Discovery,
        (ProtocolChoice::Auto, Some(known)) => known,
        (ProtocolChoice::Auto, None) => return connect_by_probe(endpoint).await,
    };
    connect_in(endpoint, era).await
}

async fn connect_in(
    endpoint: &Endpoint,
    era: Era,
) -> Result<(Connection, ServerDescription), ConnectError> {
    if era == Era::Discovery {
        open(endpoint, "`server/discover`", async |opening| {
            opening.confirm(opening.discover().await?).await
        })
        .await
    } else {
        open(endpoint, "`initialize`", async |opening| {
            opening
                .confirm(opening.initialize(endpoint.protocol).await?)
                .await
        })
        .await
    }
}

async fn connect_by_probe(
    endpoint: &Endpoint,
) -> Result<(Connection, ServerDescription), ConnectError> {
    let asked = "`server/discover` or `initialize`";
    let (link, probe) = open(endpoint, asked, async |opening| {
        probe(opening, endpoint).await
    })
    .await?;
    let (link, greeting, era) = match probe {
        ProbeResult::Connected(greeting) if greeting.revision.has_handshake() => {
            (link, greeting, Era::Handshake)
        }
        ProbeResult::Connected(greeting) => (link, greeting, Era::Discovery),
        ProbeResult::Reconnect(era) => {
            // The new process will break the same rules again.
            link.abort().await;
            let (link, greeting) = connect_in(endpoint, era).await?;
            (link, greeting, era)
        }
    };
    endpoint.era.0.era.get_or_init(|| era);
    Ok((link, greeting))
}

/// Opens a connection, and runs `handshake` on it within the startup timeout.
async fn open<T>(
    endpoint: &Endpoint,
    asked: &'static str,
    handshake: impl AsyncFnOnce(&Handshake) -> Result<T, HandshakeError>,
) -> Result<(Connection, T), ConnectError> {
    let deadline = Instant::now() + endpoint.startup_timeout;
    let link = Connection::open(endpoint, deadline).await?;
    let opening = Handshake::new(&link, deadline);
    let outcome = timeout_at(deadline, handshake(&opening)).await;
    opening.report_violations();
    let kind = match outcome {
        Ok(Ok(value)) => return Ok((link, value)),
        Ok(Err(failure)) => failure.into_kind(),
        Err(_) => ConnectErrorKind::HandshakeTimeout {
            methods: asked,
            limit: endpoint.startup_timeout,
            hint: link.shared().silence_hint(None),
        },
    };
    Err(link.fail(kind).await)
}

async fn probe(
    opening: &Handshake<'_>,
    endpoint: &Endpoint,
) -> Result<ProbeResult, HandshakeError> {
    let learned = &endpoint.era.0;
    let began = Instant::now();
    let mut discover = pin!(opening.discover());
    let silence = pin!(async {
        // Over HTTP even an old server sends a status, so silence is far more likely slowness.
        let share = endpoint.startup_timeout / 3;
        sleep(if opening.link.transport.has_response_per_request() {
            share
        } else {
            share.min(SILENCE)
        })
        .await;
        learned.probing.lock().await
    });
    let discovered = match select(&mut discover, silence).await {
        Either::Left((discovered, _)) => discovered,
        Either::Right((probing, _)) => match endpoint.era.get() {
            Some(Era::IgnoresDiscover) => return Ok(ProbeResult::Reconnect(Era::IgnoresDiscover)),
            Some(_) => {
                drop(probing);
                discover.await
            }
            None => {
                let era = race_with_initialize(opening, discover, began).await?;
                return Ok(ProbeResult::Reconnect(*learned.era.get_or_init(|| era)));
            }
        },
    };
    let greeting = match discovered {
        Ok(greeting) => greeting,
        Err(failure) => match era_after(opening, failure)? {
            Era::Handshake => match opening.initialize(ProtocolChoice::Auto).await {
                // The probe may be why.
                Err(HandshakeError::Refused(_)) if opening.link.process.is_some() => {
                    return Ok(ProbeResult::Reconnect(older_era(opening)));
                }
                greeting => greeting?,
            },
            era => return Ok(ProbeResult::Reconnect(era)),
        },
    };
    opening.confirm(greeting).await.map(ProbeResult::Connected)
}

/// Once `initialize` is answered the server is running, and `server/discover` gets as long again.
async fn race_with_initialize(
    opening: &Handshake<'_>,
    discover: impl Future<Output = Result<ServerDescription, HandshakeError>> + Unpin,
    began: Instant,
) -> Result<Era, HandshakeError> {
    let discovered = match select(discover, pin!(opening.initialize(ProtocolChoice::Auto))).await {
        Either::Left((discovered, _)) => discovered,
        Either::Right((Err(_), discover)) => discover.await,
        Either::Right((Ok(_), discover)) => {
            let remaining = opening.deadline - Instant::now();
            let wait = began.elapsed().max(SILENCE).min(remaining / 2);
            match timeout_at(Instant::now() + wait, discover).await {
                Ok(discovered) => discovered,
                Err(_) => return Ok(Era::IgnoresDiscover),
            }
        }
    };
    match discovered {
        Ok(_) => Ok(Era::Discovery),
        Err(failure) => era_after(opening, failure),
    }
}

/// Returns the era to try after `server/discover` failed, or the failure if none is worth trying.
fn era_after(opening: &Handshake, failure: HandshakeError) -> Result<Era, HandshakeError> {
    let is_unreachable =
        opening.link.shared().ended.is_cancelled() && opening.link.process.is_none();
    if is_unreachable || matches!(failure, HandshakeError::Incompatible(_)) {
        return Err(failure);
    }
    Ok(older_era(opening))
}

fn older_era(opening: &Handshake) -> Era {
    if opening.link.shared().ended.is_cancelled() {
        Era::DiesOnDiscover
    } else {
        Era::Handshake
    }
}

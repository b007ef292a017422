//! Waiting for a server of ours to listen.

use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::HttpTransport;
use crate::client::error::{CloseReason, ConnectErrorKind};

const POLL: Duration = Duration::from_millis(10);
const VACANCY_WAIT: Duration = Duration::from_secs(1);

impl HttpTransport {
    /// Whatever listens before the server starts would be tested in its place.
    pub async fn ensure_vacant(&self) -> Result<(), ConnectErrorKind> {
        if timeout(VACANCY_WAIT, self.is_listening()).await != Ok(true) {
            return Ok(());
        }
        Err(ConnectErrorKind::AddressInUse(self.address()))
    }

    pub async fn await_port(
        &self,
        deadline: Instant,
        limit: Duration,
    ) -> Result<(), ConnectErrorKind> {
        let listening = async {
            while !self.is_listening().await {
                sleep(POLL).await;
            }
        };
        let address = self.address();
        match timeout_at(deadline, self.shared.ended.run_until_cancelled(listening)).await {
            Ok(Some(())) => Ok(()),
            Ok(None) => {
                let reason = self
                    .shared
                    .state()
                    .ending
                    .clone()
                    .unwrap_or(CloseReason::ClosedByClient);
                Err(ConnectErrorKind::ClosedBeforeListening { reason, address })
            }
            Err(_) => Err(ConnectErrorKind::ListenTimeout { address, limit }),
        }
    }

    async fn is_listening(&self) -> bool {
        // A connection to a free local port can meet itself, if it is given that port as its own.
        let stream = TcpStream::connect(self.address()).await;
        stream.is_ok_and(|stream| stream.local_addr().ok() != stream.peer_addr().ok())
    }

    fn address(&self) -> String {
        let port = self.url.port_or_known_default().unwrap_or_default();
        format!("{}:{port}", self.url.host_str().unwrap_or_default())
    }
}

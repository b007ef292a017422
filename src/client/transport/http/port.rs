//! This module waits for a server that the client started to listen on its port.

use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::HttpTransport;
use crate::client::error::{CloseReason, ConnectErrorKind};

const POLL: Duration = Duration::from_millis(10);
const PORT_CHECK_WAIT: Duration = Duration::from_secs(1);

impl HttpTransport {
    /// Fails if the port is in use, since the other process would be tested instead of the server.
    pub async fn ensure_port_free(&self) -> Result<(), ConnectErrorKind> {
        if timeout(PORT_CHECK_WAIT, self.is_listening()).await != Ok(true) {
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
                    .close_reason
                    .clone()
                    .unwrap_or(CloseReason::ClosedByClient);
                Err(ConnectErrorKind::ClosedBeforeListening { reason, address })
            }
            Err(_) => Err(ConnectErrorKind::ListenTimeout { address, limit }),
        }
    }

    async fn is_listening(&self) -> bool {
        // A socket can connect to itself if it is assigned the free target port as its own.
        let stream = TcpStream::connect(self.address()).await;
        stream.is_ok_and(|stream| stream.local_addr().ok() != stream.peer_addr().ok())
    }

    fn address(&self) -> String {
        let port = self.url.port_or_known_default().unwrap_or_default();
        format!("{}:{port}", self.url.host_str().unwrap_or_default())
    }
}

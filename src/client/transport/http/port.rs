//! Waiting for a server of ours to listen.

use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::HttpTransport;

const POLL: Duration = Duration::from_millis(10);
const VACANCY_WAIT: Duration = Duration::from_secs(1);

impl HttpTransport {
    /// Whatever listens before the server starts would be tested in its place.
    pub async fn ensure_vacant(&self) -> Result<(), String> {
        if timeout(VACANCY_WAIT, self.is_listening()).await != Ok(true) {
            return Ok(());
        }
        Err(format!(
            "another process already listens on {}; stop it, or use `${{port}}` for a free port",
            self.address()
        ))
    }

    pub async fn await_port(&self, deadline: Instant, limit: Duration) -> Result<(), String> {
        let listening = async {
            while !self.is_listening().await {
                sleep(POLL).await;
            }
        };
        let address = self.address();
        match timeout_at(deadline, self.shared.ended.run_until_cancelled(listening)).await {
            Ok(Some(())) => Ok(()),
            Ok(None) => {
                let ending = self.shared.state().ending.clone().unwrap_or_default();
                Err(format!("{ending} before it listened on {address}"))
            }
            Err(_) => Err(format!(
                "the server did not listen on {address} within the startup timeout of {}",
                humantime::format_duration(limit)
            )),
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

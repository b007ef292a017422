//! This module is a strict MCP client: it keeps every reply as it was sent, and checks every
//! message from the server against the protocol.
//!
//! A [`Session`] makes calls over a [`connection::Connection`], which sends raw messages through a
//! [`transport::Transport`]. Incoming messages go to the [`state::SharedConnection`], which logs
//! each one and routes it to its call.

mod active_call;
mod call;
mod call_record;
mod connection;
mod endpoint;
mod error;
mod features;
mod handshake;
mod history;
mod http_error;
mod in_flight;
mod inbound;
mod listing;
mod metadata;
mod negotiate;
mod session;
mod shutdown;
mod state;
mod traffic;
mod transcript;
mod transport;
mod version_override;

pub use call::{Answers, Call, CallReport, Overlap};
pub use endpoint::{Endpoint, HttpTarget};
pub use error::{CallError, ConnectError};
pub use history::ServerHistory;
pub use session::Session;
pub use traffic::{Direction, TrafficLine, TrafficObserver};
pub use version_override::initialize_with;

//! A strict MCP client: it keeps every answer as it was sent, and judges all that a server says.
//!
//! A [`Session`] makes calls over a [`connection::Connection`] that carries raw messages by stdio
//! or HTTP. Whatever comes back goes to the link's [`state::ConnectionState`], which finds the call for it.

mod active_call;
mod call;
mod call_record;
mod connection;
mod endpoint;
mod features;
mod handshake;
mod in_flight;
mod inbound;
mod listing;
mod negotiate;
mod session;
mod shutdown;
mod state;
mod transport;
mod version_probe;

pub use call::{
    Answers, Call, CallError, Direction, Exchange, Overlap, TrafficLine, TrafficObserver,
};
pub use endpoint::{ConnectError, Endpoint, HttpTarget, ServerHistory};
pub use session::Session;
pub use version_probe::initialize_with;

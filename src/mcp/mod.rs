//! A strict MCP client: it keeps every answer as it was sent, and judges all that a server says.
//!
//! A [`Session`] makes calls over a [`link::Link`] that carries raw messages by stdio
//! or HTTP. Whatever comes back goes to the link's [`board::Board`], which finds the call for it.

mod asking;
mod board;

mod endpoint;
mod era;
mod exchange;
mod handshake;
mod http;
mod in_flight;
mod inbound;
mod lines;
mod link;
mod listing;
mod probe;
mod record;
mod session;
mod shutdown;
mod stdin;
mod stdio;
mod underway;

pub use endpoint::{ConnectError, Endpoint, EraMemory, HttpTarget};
pub use exchange::{Answers, Call, Direction, Exchange, Fault, Observer, Overlap, WireLine};
pub use probe::initialize_with;
pub use session::Session;

//! This module connects a coding agent to the server under test.

pub mod relay;

pub(super) use relay::{Relay, RelayedRequest};

//! The transports: stdio and Streamable HTTP.

pub mod http;
mod lines;
pub mod stdin;
pub mod stdio;

//! Servers that misbehave. Every run is also checked for valid JUnit and for survivors.

mod crashes;
mod http;
mod limits;
mod rules;
mod signals;
mod text;
mod tls;

use crate::support::on_both_transports;

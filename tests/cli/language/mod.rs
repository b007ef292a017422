//! These tests cover the suite language.

mod case_servers;
mod client_requests;
mod commands;
mod data;
mod examples;
mod hooks;
mod lifecycle;
mod markers;
mod matchers;
mod saved_files;
mod schema;
mod snapshots;
mod steps;
mod wire;

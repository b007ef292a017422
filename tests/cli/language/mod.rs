//! These tests cover the suite language.

mod client_requests;
mod commands;
mod examples;
mod hooks;
mod markers;
mod matchers;
mod saved_files;
mod schema;
mod snapshots;
mod steps;

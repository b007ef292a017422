//! This module reads the actions that start and end a server.

use serde_json::Value;

use super::Action;
use crate::{
    config::{shared_keys::read_true, value_schemas},
    process::Signal,
    syntax::document::Fields,
};

const WAYS_TO_STOP: &[(&str, Option<Signal>)] = &[
    ("stdin", None),
    ("SIGTERM", Some(Signal::Terminate)),
    ("SIGINT", Some(Signal::Interrupt)),
    ("SIGKILL", Some(Signal::Kill)),
];

pub(super) fn read_handshake(fields: &mut Fields) -> Option<Action> {
    fields
        .get("handshake", read_true)
        .map(|()| Action::Handshake)
}

pub(super) fn stop_schema() -> Value {
    value_schemas::choice(WAYS_TO_STOP)
}

pub(super) fn read_stop(fields: &mut Fields) -> Option<Action> {
    fields
        .get("stop", |node| node.choice(WAYS_TO_STOP))
        .map(Action::Stop)
}

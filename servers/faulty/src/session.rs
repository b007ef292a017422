//! This module holds one client's state, and sends it notifications that belong to no request.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};

use crate::call::Output;
use crate::server::Server;
use crate::stdio::Stdout;

/// A session holds one client's state. Under 2026-07-28 only `is_stdio` and `running` are used,
/// because each request is self-contained.
#[derive(Default)]
pub struct Session {
    pub is_stdio: bool,
    /// The client's capabilities, once it has sent `initialize`.
    pub capabilities: Mutex<Option<Value>>,
    /// The revision that `initialize` agreed on, or null.
    pub revision: Mutex<Value>,
    /// The level from `logging/setLevel`, once the client has sent it.
    pub log_level: Mutex<Option<Value>>,
    /// The URIs from `resources/subscribe`.
    pub subscribed: Mutex<Vec<Value>>,
    /// The cancellation flag of each request in flight, keyed by its id as JSON.
    pub running: Mutex<HashMap<String, Arc<AtomicBool>>>,
    /// The requests to the client that await a response, keyed by their id as JSON.
    pub pending_requests: Mutex<HashMap<String, mpsc::Sender<Value>>>,
    pub next_request_id: AtomicU64,
    /// The sender to the latest HTTP GET stream.
    pub stream: Mutex<Option<mpsc::Sender<Value>>>,
}

impl Session {
    /// Sends a notification on stdout or on the GET stream. Without a stream it is lost.
    pub fn notify(&self, server: &Server, message: &Value) {
        let is_sent = match &*self.stream.lock().unwrap() {
            Some(stream) => stream.send(message.clone()).is_ok(),
            None => self.is_stdio && Stdout.send(message),
        };
        let event = if is_sent { "notified" } else { "dropped" };
        server.log(event, || json!({ "message": message }));
    }

    pub fn close_stream(&self) {
        self.stream.lock().unwrap().take();
    }
}

//! This module records what clients have cancelled and sent, and implements the tools that block
//! and that report the record.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::call::{Call, CallResult, Output};
use crate::tools::{structured, text};

/// The name of each call of `block`, and a flag that is set once it is cancelled or has ended.
static STARTED: Mutex<Vec<(String, Arc<AtomicBool>)>> = Mutex::new(Vec::new());
/// The releases that no call of `block` has used yet.
static RELEASES: Mutex<Vec<String>> = Mutex::new(Vec::new());
static CANCELLED: Mutex<Vec<Value>> = Mutex::new(Vec::new());
static NOTIFICATIONS: Mutex<Vec<Value>> = Mutex::new(Vec::new());

pub fn record_cancellation(tool: &str, arguments: &Value, by: &str) {
    let entry = json!({ "tool": tool, "arguments": arguments, "by": by });
    CANCELLED.lock().unwrap().push(entry);
}

pub fn record_notification(method: &str, params: &Value) {
    let entry = json!({ "method": method, "params": params });
    NOTIFICATIONS.lock().unwrap().push(entry);
}

pub fn block(call: &Call, output: &mut dyn Output) -> CallResult {
    let name = call.string_arg("name", "");
    let entry = (name.to_owned(), Arc::clone(&call.cancelled));
    STARTED.lock().unwrap().push(entry);
    let released = call.wait_for(output, || {
        // A call that has been cancelled must leave the release to another.
        (!call.is_cancelled()).then(|| take_release(name))?
    });
    call.cancelled.store(true, SeqCst);
    released.map(|_| text("released"))
}

pub fn release(call: &Call) -> Value {
    let name = call.string_arg("name", "");
    RELEASES.lock().unwrap().push(name.to_owned());
    text("ok")
}

fn take_release(name: &str) -> Option<String> {
    let mut names = RELEASES.lock().unwrap();
    let index = names.iter().position(|other| other == name)?;
    Some(names.remove(index))
}

/// Returns the record, once it has what the arguments ask for.
pub fn report(call: &Call, output: &mut dyn Output) -> CallResult {
    call.wait_for(output, || {
        let cancelled = CANCELLED.lock().unwrap();
        let calls = STARTED.lock().unwrap();
        let started: Vec<_> = calls.iter().map(|(name, _)| name).collect();
        let waiting = calls
            .iter()
            .filter(|(_, has_ended)| !has_ended.load(SeqCst));
        let blocked: Vec<_> = waiting.map(|(name, _)| name).collect();
        let notifications = NOTIFICATIONS.lock().unwrap();
        let was_sent = |method| notifications.iter().any(|sent| sent["method"] == method);
        let is_ready = blocked.len() as u64 >= call.number_arg("blocked", 0)
            && cancelled.len() as u64 >= call.number_arg("cancelled", 0)
            && call.server.in_flight.load(SeqCst) as u64 >= call.number_arg("in_flight", 0)
            && call.arg("notified").as_str().is_none_or(was_sent);
        is_ready.then(|| {
            structured(json!({
                "started": started, "blocked": blocked, "cancelled": *cancelled,
                "notifications": *notifications,
            }))
        })
    })
}

//! This module implements the extended tools that keep no state.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::subscriptions;
use crate::call::{Call, Output, notification};
use crate::faults::Fault;
use crate::options::is_valid_header;
use crate::tools::{failure, structured, text};

const LEVELS: &str = "debug info notice warning error critical alert emergency";

pub fn notify(call: &Call, output: &mut dyn Output) -> Value {
    let mut message = json!({ "jsonrpc": "2.0", "method": call.arg("method") });
    if call.arg("params").is_object() {
        message["params"] = call.arg("params").clone();
    }
    let count = call.number_arg("count", 1).min(1_000_000);
    send(call, output, message, count, delay(call));
    text("notified")
}

pub fn log_at(call: &Call, output: &mut dyn Output) -> Value {
    let rank = |level: &Value| LEVELS.split(' ').position(|known| level == known);
    let Some(level) = rank(call.arg("level")) else {
        return failure(format!("`level` must be one of: {LEVELS}"));
    };
    if rank(&call.log_level()).is_some_and(|lowest| level >= lowest) {
        let params = json!({ "level": call.arg("level"), "data": call.arg("text") });
        let message = notification("notifications/message", params);
        // Under 2026-07-28 a log message must come before the reply.
        let delay = delay(call).filter(|_| !call.is_new());
        send(call, output, message, 1, delay);
    }
    text("logged")
}

fn delay(call: &Call) -> Option<Duration> {
    call.arg("after_ms").as_u64().map(Duration::from_millis)
}

/// Sends the message `count` times: before the reply, or after it if there is a delay.
fn send(call: &Call, output: &mut dyn Output, message: Value, count: u64, delay: Option<Duration>) {
    let Some(delay) = delay else {
        for _ in 0..count {
            output.send(&message);
        }
        return;
    };
    let (server, session) = (call.server, Arc::clone(&call.session));
    let needs_listener = call.is_new() && !session.is_stdio;
    call.after_reply(delay, move || {
        for _ in 0..count {
            if needs_listener {
                subscriptions::send_to_listeners(server, &message);
            } else {
                session.notify(server, &message);
            }
        }
    });
}

pub fn print_later(call: &Call) -> Value {
    let (server, line) = (call.server, call.string_arg("text", "").to_owned());
    let delay = delay(call).unwrap_or(server.options.notify_delay);
    call.after_reply(delay, move || {
        eprintln!("{line}");
        server.log("printed", || json!({ "line": line }));
    });
    text("ok")
}

pub fn read_file(call: &Call) -> Value {
    match (call.arg("path").as_str(), &call.server.required_text) {
        (Some(path), _) => {
            fs::read_to_string(path).map_or_else(|error| failure(format!("{path}: {error}")), text)
        }
        (None, Some(required)) => text(required),
        (None, None) => failure("`path` is required without --require-file"),
    }
}

pub fn write_file(call: &Call) -> Value {
    let path = call.string_arg("path", "");
    match fs::write(path, call.string_arg("text", "")) {
        Ok(()) => text("written"),
        Err(error) => failure(format!("{path}: {error}")),
    }
}

pub fn inspect(call: &Call) -> Value {
    structured(json!({ "id": call.id, "meta": call.params["_meta"], "headers": call.headers }))
}

pub fn set_header(call: &Call, output: &mut dyn Output) -> Value {
    let (name, value) = (call.string_arg("name", ""), call.string_arg("value", ""));
    if !is_valid_header(name, value) {
        return failure("that is not a valid header");
    }
    output.add_header(name, value);
    text("ok")
}

/// Returns a page of the numbers from 1. A cursor is the last number of the page before.
pub fn pages(call: &Call) -> Value {
    let Ok(start) = call.string_arg("cursor", "0").parse::<u32>().map(u64::from) else {
        return failure("unknown cursor");
    };
    let default_size = call.server.options.page_size.unwrap_or(2) as u64;
    let size = call.number_arg("size", default_size).clamp(1, 100_000);
    let total = call.number_arg("total", 5);
    let end = start + size;
    let mut page = json!({ "items": Vec::from_iter(start + 1..=end.min(total)) });
    page["next"] = match call.string_arg("end", "missing") {
        _ if call.faults.contains(&Fault::CursorLoop) => size.to_string().into(),
        _ if end < total || call.faults.contains(&Fault::EndlessPages) => end.to_string().into(),
        "missing" => return structured(page),
        "text" => return text("no more"),
        "null" => Value::Null,
        "empty" => "".into(),
        _ => return failure("`end` must be missing, null, empty or text"),
    };
    structured(page)
}

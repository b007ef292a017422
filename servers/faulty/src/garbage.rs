//! This module recognises input that is no JSON-RPC message, and builds the reply to it.

use serde_json::{Value, json};

use crate::call::Output;
use crate::faults::Fault;
use crate::inject;
use crate::server::Server;

/// Returns the message, or the error reply that the bytes deserve.
pub fn parse(server: &Server, bytes: &[u8]) -> Result<Value, Value> {
    let is_strict = server.options.is_extended;
    let (id, code, message) = match serde_json::from_slice::<Value>(bytes) {
        Ok(value) if is_message(&value) || value.is_object() && !is_strict => return Ok(value),
        Ok(value) if is_strict => {
            let id = value.get("id").filter(|id| is_id(id)).cloned();
            (id, -32600, "Invalid Request")
        }
        _ => (None, -32700, "Parse error"),
    };
    if is_strict || server.options.http.is_none() {
        let details = || json!({ "line": String::from_utf8_lossy(bytes) });
        server.log("garbage", details);
    }
    Err(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }))
}

/// Triggers the faults at the site `garbage`. Returns whether the error reply is still to be sent.
pub fn inject_faults(server: &Server, output: &mut dyn Output) -> bool {
    for fault in server.options.faults_at(&["garbage"]) {
        inject::trigger(server, fault, output);
    }
    !server.options.has(Fault::IgnoreGarbage)
}

fn is_message(value: &Value) -> bool {
    let has_valid_members = match value.get("method") {
        Some(method) => {
            method.is_string()
                && value.get("id").is_none_or(is_id)
                && value.get("params").is_none_or(Value::is_object)
        }
        None => value.get("result").or(value.get("error")).is_some(),
    };
    value["jsonrpc"] == "2.0" && has_valid_members
}

fn is_id(id: &Value) -> bool {
    id.is_string() || id.is_i64() || id.is_u64()
}

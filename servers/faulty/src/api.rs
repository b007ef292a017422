//! This module implements the tool `fetch`, which calls the HTTP API that `--api` names.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Map, Value, json};

use crate::call::Call;
use crate::catalog::{READS, ToolEntry, to_plain_text};
use crate::tools::{failure, structured, text};

pub const TOOL: ToolEntry = (
    "fetch",
    READS,
    "path:string method:string headers:object body:any",
    "Sends a request to the API, and returns the response.",
);

pub fn fetch(call: &Call) -> Value {
    let api = call.server.options.api.clone().unwrap_or_default();
    let request = call.params["arguments"].clone();
    if let Some(ms) = request["after_ms"].as_u64() {
        call.after_reply(Duration::from_millis(ms), move || {
            send_and_print(&api, &request);
        });
        return text("later");
    }
    match send(&api, &request) {
        Ok(response) => structured(response),
        Err(error) => failure(format!("the API did not answer: {error}")),
    }
}

/// Sends a request, and prints the status of the response on stderr.
pub fn send_and_print(api: &str, request: &Value) {
    let response = send(api, request).unwrap_or_default();
    eprintln!("the API answered {}", response["status"]);
}

/// Sends `{method, path, headers, body, length}`, and returns `{status, headers, text, json}`.
fn send(api: &str, request: &Value) -> io::Result<Value> {
    let host = api.trim_start_matches("http://");
    let mut stream = TcpStream::connect(host)?;
    stream.write_all(encode(host, request).as_bytes())?;
    let mut response = Vec::new();
    stream.read_to_end(&mut response)?;
    decode(&String::from_utf8_lossy(&response)).ok_or(io::ErrorKind::UnexpectedEof.into())
}

fn encode(host: &str, request: &Value) -> String {
    let method = request["method"].as_str().unwrap_or("GET");
    let path = request["path"].as_str().unwrap_or_default();
    let path = String::from_iter(path.chars().filter(char::is_ascii_graphic));
    let body = request.get("body").map(to_plain_text).unwrap_or_default();
    let length = request["length"].as_u64().unwrap_or(body.len() as u64);
    let mut head = format!(
        "{method} /{} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\nContent-Length: {length}\r\n",
        path.trim_start_matches('/')
    );
    for (name, value) in request["headers"].as_object().into_iter().flatten() {
        head += &format!("{name}: {}\r\n", to_plain_text(value));
    }
    format!("{head}\r\n{body}")
}

fn decode(response: &str) -> Option<Value> {
    let (head, body) = response.split_once("\r\n\r\n")?;
    let status: u16 = head.split(' ').nth(1)?.parse().ok()?;
    let headers = head.lines().filter_map(|line| line.split_once(": "));
    let headers = Map::from_iter(headers.map(|(name, value)| (name.to_lowercase(), value.into())));
    let json = serde_json::from_str::<Value>(body).unwrap_or_default();
    Some(json!({ "status": status, "headers": headers, "text": body, "json": json }))
}

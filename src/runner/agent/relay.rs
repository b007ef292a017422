//! This module lets an agent use the case's server, and records every request that it makes.
//!
//! The agent starts this program as a stdio server, which only copies bytes to and from a loopback
//! port. The runner listens on that port, and forwards each request over its own session.

use std::{
    cell::RefCell,
    convert::Infallible,
    env, fs,
    io::{self, Write},
    net::{Ipv4Addr, Shutdown},
    path::Path,
    thread,
    time::Duration,
};

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::{
    client::{Call, CallReport, Session},
    protocol::{ListKind, METHOD_NOT_FOUND, Reply, Revision},
};

/// The hidden subcommand that an agent starts as its MCP server.
pub const RELAY_COMMAND: &str = "agent-relay";

const KEY_LENGTH: usize = 32;

/// A proxy between an agent and the session of a running server.
pub struct Relay<'a> {
    session: &'a Session,
    timeout: Duration,
    listener: TcpListener,
    /// The key that a client must send first. Any local user can reach the port, but only the
    /// current user can read the file that contains the key.
    key: String,
    /// The command line that the agent must start as its MCP server.
    pub command: [String; 3],
    pub requests: RefCell<Vec<RelayedRequest>>,
}

/// A request from the agent that was forwarded to the server.
pub struct RelayedRequest {
    pub method: String,
    pub params: Value,
    /// The exchange with the server, or `None` if the agent exited before the response arrived.
    pub exchange: Option<CallReport>,
}

impl<'a> Relay<'a> {
    /// Listens on a loopback port, and writes the key and address to a file in `dir`. `timeout`
    /// applies to each request.
    pub async fn open(session: &'a Session, timeout: Duration, dir: &Path) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let key = format!("{:0KEY_LENGTH$x}", rand::random::<u128>());
        let connection_file = dir.join("connection");
        fs::write(&connection_file, format!("{key}{}", listener.local_addr()?))?;
        let command = [env::current_exe()?, RELAY_COMMAND.into(), connection_file]
            .map(|word| word.display().to_string());
        Ok(Self {
            session,
            timeout,
            listener,
            key,
            command,
            requests: RefCell::default(),
        })
    }

    /// Accepts connections until the future is dropped.
    pub async fn serve(&self) -> Infallible {
        let accept = |()| async { Some((self.listener.accept().await.ok()?.0, ())) };
        // Errors are ignored: an agent may disconnect, and reports a failure to connect itself.
        let serve_connection = async |stream| drop(self.serve_connection(stream).await);
        stream::unfold((), accept)
            .for_each_concurrent(None, serve_connection)
            .await;
        std::future::pending().await
    }

    async fn serve_connection(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut key = [0; KEY_LENGTH];
        stream.read_exact(&mut key).await?;
        if key != self.key.as_bytes() {
            return Ok(());
        }
        let (reader, mut writer) = stream.split();
        let mut lines = BufReader::new(reader).lines();
        while let Some(line) = lines.next_line().await? {
            let request: Value = serde_json::from_str(&line).unwrap_or_default();
            let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else {
                continue;
            };
            let response = match self.handle_request(method, request["params"].clone()).await {
                Reply::Result(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
                Reply::Error(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
            };
            writer.write_all(format!("{response}\n").as_bytes()).await?;
        }
        Ok(())
    }

    /// Handles one request. The agent is always offered the `initialize` handshake, since every
    /// runtime supports it.
    async fn handle_request(&self, method: &str, params: Value) -> Reply {
        match method {
            "initialize" => Reply::Result(self.initialize_result(&params["protocolVersion"])),
            "ping" => Reply::Result(json!({})),
            "server/discover" => {
                Reply::Error(json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" }))
            }
            _ => self.forward(method, params).await,
        }
    }

    fn initialize_result(&self, requested: &Value) -> Value {
        let revision = requested
            .as_str()
            .and_then(Revision::named)
            .filter(|revision| revision.has_handshake());
        let offered = ["tools", "resources", "prompts"]
            .into_iter()
            .filter(|name| self.session.offers(name));
        let mut result = json!({
            "protocolVersion": revision.unwrap_or(Revision::LAST_WITH_HANDSHAKE).as_str(),
            "capabilities": Value::from_iter(offered.map(|name| (name, json!({})))),
            "serverInfo": { "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") },
        });
        if let Some(instructions) = self.session.handshake_result()["instructions"].as_str() {
            result["instructions"] = instructions.into();
        }
        result
    }

    async fn forward(&self, method: &str, mut params: Value) -> Reply {
        // The session sets its own `_meta`, to match its revision.
        if let Some(params) = params.as_object_mut() {
            params.shift_remove("_meta");
        }
        let index = self.requests.borrow().len();
        self.requests.borrow_mut().push(RelayedRequest {
            method: method.to_owned(),
            params: params.clone(),
            exchange: None,
        });
        let mut exchange = match ListKind::ALL
            .into_iter()
            .find(|kind| kind.method() == method)
        {
            Some(kind) => self.session.list(kind, self.timeout).await,
            None => {
                self.session
                    .call(Call::plain(method, params, self.timeout))
                    .await
            }
        };
        exchange.reject_task_handle(self.session.revision());
        let mut outcome = exchange.outcome.clone();
        if let Ok(Reply::Result(result)) = &mut outcome
            && !self.session.revision().has_handshake()
        {
            downgrade_result(result);
        }
        self.requests.borrow_mut()[index].exchange = Some(exchange);
        outcome.unwrap_or_else(|error| {
            Reply::Error(json!({ "code": -32603, "message": error.to_string() }))
        })
    }
}

/// Converts a result from 2026-07-28 to the form of earlier revisions. Those require structured
/// content and its schema to be objects, so any other structured content is passed on as text.
fn downgrade_result(result: &mut Value) {
    let Value::Object(result) = result else {
        return;
    };
    result.retain(|key, _| !["resultType", "ttlMs", "cacheScope"].contains(&key.as_str()));
    let tools = result.get_mut("tools").and_then(Value::as_array_mut);
    for tool in tools.into_iter().flatten().filter_map(Value::as_object_mut) {
        tool.retain(|key, value| key != "outputSchema" || value["type"] == "object");
    }
    if result
        .get("structuredContent")
        .is_some_and(|content| !content.is_object())
        && let Some(structured) = result.shift_remove("structuredContent")
        && let Some(Value::Array(parts)) = result.get_mut("content")
        && parts.is_empty()
    {
        parts.push(json!({ "type": "text", "text": structured.to_string() }));
    }
}

/// Runs the agent's side of the relay: connects to the runner, and copies stdin and stdout.
pub fn connect_stdio(connection_file: &Path) -> io::Result<()> {
    let contents = fs::read_to_string(connection_file)?;
    let (key, address) = contents
        .split_at_checked(KEY_LENGTH)
        .ok_or(io::ErrorKind::InvalidData)?;
    let mut reader = std::net::TcpStream::connect(address)?;
    let mut writer = reader.try_clone()?;
    writer.write_all(key.as_bytes())?;
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut writer);
        writer.shutdown(Shutdown::Write)
    });
    io::copy(&mut reader, &mut io::stdout()).map(drop)
}

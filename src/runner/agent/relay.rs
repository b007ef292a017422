//! Lets an agent use the case's own server, and so sees every call that it makes.
//!
//! The agent starts this program as a stdio server, which only copies bytes to and from a loopback
//! port. There the run answers, by making each request on its own session.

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
    client::{Call, Exchange, Session},
    protocol::{ListKind, METHOD_NOT_FOUND, Reply, Revision},
};

pub const RELAY_COMMAND: &str = "agent-relay";

const KEY_LENGTH: usize = 32;

pub struct Relay<'a> {
    session: &'a Session,
    timeout: Duration,
    listener: TcpListener,
    /// Anyone on the machine can reach the port, but only we can read the file that holds this.
    key: String,
    pub command: [String; 3],
    pub requests: RefCell<Vec<RelayedRequest>>,
}

pub struct RelayedRequest {
    pub method: String,
    pub params: Value,
    /// Absent if the agent ended before the answer came.
    pub exchange: Option<Exchange>,
}

impl<'a> Relay<'a> {
    /// `timeout` is for one request.
    pub async fn open(session: &'a Session, timeout: Duration, folder: &Path) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let key = format!("{:0KEY_LENGTH$x}", rand::random::<u128>());
        let ticket = folder.join("ticket");
        fs::write(&ticket, format!("{key}{}", listener.local_addr()?))?;
        let command = [env::current_exe()?, RELAY_COMMAND.into(), ticket]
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

    /// Serves until it is dropped.
    pub async fn serve(&self) -> Infallible {
        let accept = |()| async { Some((self.listener.accept().await.ok()?.0, ())) };
        // An agent that hangs up is no fault, and one that cannot connect says so itself.
        let converse = async |stream| drop(self.converse(stream).await);
        stream::unfold((), accept)
            .for_each_concurrent(None, converse)
            .await;
        std::future::pending().await
    }

    async fn converse(&self, mut stream: TcpStream) -> io::Result<()> {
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
            let response = match self.answer(method, request["params"].clone()).await {
                Reply::Result(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
                Reply::Error(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
            };
            writer.write_all(format!("{response}\n").as_bytes()).await?;
        }
        Ok(())
    }

    /// Towards the agent it always shakes hands, which every runtime can do.
    async fn answer(&self, method: &str, params: Value) -> Reply {
        match method {
            "initialize" => Reply::Result(self.greeting(&params["protocolVersion"])),
            "ping" => Reply::Result(json!({})),
            "server/discover" => {
                Reply::Error(json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" }))
            }
            _ => self.forward(method, params).await,
        }
    }

    fn greeting(&self, wanted: &Value) -> Value {
        let revision = wanted
            .as_str()
            .and_then(Revision::named)
            .filter(|revision| revision.has_handshake());
        let offered = ["tools", "resources", "prompts"]
            .into_iter()
            .filter(|name| self.session.offers(name));
        let mut greeting = json!({
            "protocolVersion": revision.unwrap_or(Revision::LAST_WITH_HANDSHAKE).as_str(),
            "capabilities": Value::from_iter(offered.map(|name| (name, json!({})))),
            "serverInfo": { "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") },
        });
        if let Some(instructions) = self.session.greeting()["instructions"].as_str() {
            greeting["instructions"] = instructions.into();
        }
        greeting
    }

    async fn forward(&self, method: &str, mut params: Value) -> Reply {
        // The session sets its own, for the revision that it speaks.
        params
            .as_object_mut()
            .map(|params| params.shift_remove("_meta"));
        let place = self.requests.borrow().len();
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
        if let (Ok(Reply::Result(result)), false) =
            (&mut outcome, self.session.revision().has_handshake())
        {
            to_legacy_era(result);
        }
        self.requests.borrow_mut()[place].exchange = Some(exchange);
        outcome.unwrap_or_else(|fault| {
            Reply::Error(json!({ "code": -32603, "message": fault.to_string() }))
        })
    }
}

/// Rewrites a result of 2026-07-28 as the earlier revisions have it. There, structured content and
/// its schema must be objects, so any other is passed on as text.
fn to_legacy_era(result: &mut Value) {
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

/// The agent's end.
pub fn connect_stdio(ticket: &Path) -> io::Result<()> {
    let ticket = fs::read_to_string(ticket)?;
    let (key, address) = ticket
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

//! This module handles one request from its arrival to its reply, on either transport.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::faults::{Fault, InjectedFault};
use crate::lifecycle::MAX_HANG;
use crate::server::{Server, Session};
use crate::{inject, methods};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// An output carries messages to the client. It is either stdout or the response to one POST.
pub trait Output {
    /// Sends `bytes` as one message. Returns false if the client has disconnected.
    fn send_frame(&mut self, bytes: &[u8]) -> bool;
    /// Sends the start of a message without terminating it.
    fn send_fragment(&mut self, bytes: &[u8]) -> bool;
    /// Closes the stream abruptly.
    fn cut(&mut self);

    /// Cuts the stream after an event id, and keeps the reply for a client that resumes.
    fn drop_stream(&mut self, _reply: Vec<u8>) {
        self.cut();
    }

    fn send(&mut self, message: &Value) -> bool {
        self.send_frame(message.to_string().as_bytes())
    }

    /// Sends the reply to a request that has no injected fault.
    fn reply(&mut self, message: &Value) {
        self.send(message);
    }

    fn is_closed(&mut self) -> bool {
        false
    }
}

/// A call error is the reason why a request has no result.
pub enum CallError {
    /// The reply has this JSON-RPC `error` member.
    Rpc(Value),
    /// No reply is sent.
    NoReply,
}

/// A call result is the `result` member of a reply, or the reason why there is none.
pub type CallResult = Result<Value, CallError>;

pub fn error(code: i64, message: impl Into<String>) -> CallError {
    CallError::Rpc(json!({ "code": code, "message": message.into() }))
}

/// A call is a request that is being served.
pub struct Call {
    pub server: &'static Server,
    pub session: Arc<Session>,
    pub id: Value,
    pub method: String,
    pub params: Value,
    pub faults: Vec<Fault>,
    /// The headers of an HTTP request, with lowercase names.
    pub headers: Value,
    cancelled: Arc<AtomicBool>,
}

impl Call {
    /// Counts the request as in flight. This runs in arrival order, before any thread starts.
    pub fn register(
        server: &'static Server,
        session: Arc<Session>,
        mut message: Value,
        headers: Value,
    ) -> Self {
        let mut call = Self {
            server,
            session,
            id: message["id"].take(),
            method: message["method"].as_str().unwrap_or_default().to_owned(),
            params: message["params"].take(),
            faults: Vec::new(),
            headers,
            cancelled: Arc::default(),
        };
        call.faults = call.select_faults();
        let flag = Arc::clone(&call.cancelled);
        call.session
            .running
            .lock()
            .unwrap()
            .insert(call.id.to_string(), flag);
        let in_flight = server.in_flight.fetch_add(1, SeqCst) + 1;
        server.log("request", || {
            let faults: Vec<_> = call.faults.iter().map(|fault| fault.name()).collect();
            json!({
                "id": call.id, "method": call.method, "tool": call.tool(), "params": call.params,
                "in_flight": in_flight, "faults": faults, "headers": call.headers,
            })
        });
        call
    }

    fn select_faults(&self) -> Vec<Fault> {
        let options = &self.server.options;
        let known = methods::KNOWN_METHODS.contains(&self.method.as_str());
        let tool = self.tool().unwrap_or("*");
        let sites = ["*", &self.method, tool, if known { "*" } else { "unknown" }];
        let mut faults = options.faults_at(&sites);
        if self.tool().is_some() {
            let requested = self
                .arg("fault")
                .as_str()
                .and_then(|name| name.parse().ok());
            faults.extend(requested.map(|injected: InjectedFault| injected.fault));
            faults.extend(options.chaos.and_then(|seed| {
                let call = format!("{tool} {}", self.params["arguments"]);
                Fault::for_chaos(seed, options.chaos_percent, &call)
            }));
        }
        faults
    }

    pub fn serve(self, output: &mut dyn Output) {
        let options = &self.server.options;
        let _guard = options
            .is_serial
            .then(|| self.server.serial_lock.lock().unwrap());
        thread::sleep(self.delay());
        let outcome =
            inject::before_reply(&self, output).and_then(|()| methods::dispatch(&self, output));
        // Unregister before replying, so that the client's next request does not appear to overlap.
        self.unregister();
        let reply = match outcome {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": self.id, "result": result }),
            Err(CallError::Rpc(error)) => {
                json!({ "jsonrpc": "2.0", "id": self.id, "error": error })
            }
            Err(CallError::NoReply) => return,
        };
        if self.faults.is_empty() {
            output.reply(&reply);
        } else {
            crate::malformed::send(&self, reply, output);
        }
    }

    pub fn delay(&self) -> Duration {
        self.server.options.delay_at(&["*", &self.method])
    }

    pub fn unregister(&self) {
        self.session
            .running
            .lock()
            .unwrap()
            .remove(&self.id.to_string());
        self.server.log(
            "done",
            || json!({ "id": self.id, "method": self.method, "tool": self.tool() }),
        );
        self.server.in_flight.fetch_sub(1, SeqCst);
    }

    pub fn tool(&self) -> Option<&str> {
        self.params["name"]
            .as_str()
            .filter(|_| self.method == "tools/call")
    }

    pub fn arg(&self, name: &str) -> &Value {
        &self.params["arguments"][name]
    }

    /// Returns a key of `_meta` in the protocol's own namespace.
    pub fn meta(&self, key: &str) -> &Value {
        &self.params["_meta"][format!("io.modelcontextprotocol/{key}")]
    }

    /// Returns whether the request uses the 2026-07-28 format.
    pub fn is_new(&self) -> bool {
        !self.meta("protocolVersion").is_null()
    }

    pub fn capabilities(&self) -> Value {
        if self.is_new() {
            return self.meta("clientCapabilities").clone();
        }
        self.session
            .capabilities
            .lock()
            .unwrap()
            .clone()
            .unwrap_or_default()
    }

    /// Sends a progress notification, if the request has a progress token.
    pub fn progress(&self, output: &mut dyn Output, progress: u64, total: u64) {
        if let Some(token) = self.params["_meta"].get("progressToken") {
            let params = json!({ "progressToken": token, "progress": progress, "total": total });
            output.send(&notification("notifications/progress", params));
        }
    }

    /// Waits until `ready` returns a value, the request is cancelled or the client disconnects.
    pub fn wait_for<T>(
        &self,
        output: &mut dyn Output,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Result<T, CallError> {
        let start = Instant::now();
        loop {
            if let Some(value) = ready() {
                return Ok(value);
            }
            if output.is_closed() {
                let details = || json!({ "id": self.id, "reason": "disconnected" });
                self.server.log("cancelled", details);
                return Err(CallError::NoReply);
            }
            if self.cancelled.load(SeqCst) || start.elapsed() > MAX_HANG {
                return Err(CallError::NoReply);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    pub fn sleep(&self, output: &mut dyn Output, time: Duration) -> Result<(), CallError> {
        let end = Instant::now() + time.min(MAX_HANG);
        let left = || end.saturating_duration_since(Instant::now());
        // Sleep for exactly the remaining time at the end, so that polling does not skew
        // benchmarks.
        self.wait_for(output, || {
            (left() < 2 * POLL_INTERVAL).then(|| thread::sleep(left()))
        })
    }

    pub fn hang(&self, output: &mut dyn Output) -> Result<(), CallError> {
        self.wait_for(output, || None)
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

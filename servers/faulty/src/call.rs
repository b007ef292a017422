//! One request, from its arrival to its reply, on either transport.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::faults::{Fault, InjectedFault};
use crate::lifecycle::FOREVER;
use crate::server::{Server, Session};
use crate::{inject, methods};

const POLL: Duration = Duration::from_millis(10);

/// The way to the client: stdout, or the response to one POST.
pub trait Output {
    /// Sends bytes in the place of one message. False once the client is gone.
    fn frame(&mut self, bytes: &[u8]) -> bool;
    /// Sends the start of a message, and not its end.
    fn fragment(&mut self, bytes: &[u8]) -> bool;
    /// Ends the stream without warning.
    fn cut(&mut self);

    /// Cuts the stream after an event id, and keeps the reply for a client that resumes.
    fn drop_stream(&mut self, _reply: Vec<u8>) {
        self.cut();
    }

    fn send(&mut self, message: &Value) -> bool {
        self.frame(message.to_string().as_bytes())
    }

    /// Sends the reply to a request that met no fault.
    fn reply(&mut self, message: &Value) {
        self.send(message);
    }

    fn is_closed(&mut self) -> bool {
        false
    }
}

/// Why a request has no result.
pub enum Stop {
    /// The `error` member of the reply.
    Error(Value),
    /// There is to be no reply.
    Silence,
}

pub type Answer = Result<Value, Stop>;

pub fn error(code: i64, message: impl Into<String>) -> Stop {
    Stop::Error(json!({ "code": code, "message": message.into() }))
}

pub struct Call {
    pub server: &'static Server,
    pub session: Arc<Session>,
    pub id: Value,
    pub method: String,
    pub params: Value,
    pub faults: Vec<Fault>,
    /// Of an HTTP request, with names in lower case.
    pub headers: Value,
    cancelled: Arc<AtomicBool>,
}

impl Call {
    /// Counts the request as in flight. Done in arrival order, before any thread is started.
    pub fn arrive(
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
        call.faults = call.fate();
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

    fn fate(&self) -> Vec<Fault> {
        let options = &self.server.options;
        let known = methods::KNOWN.contains(&self.method.as_str());
        let tool = self.tool().unwrap_or("*");
        let sites = ["*", &self.method, tool, if known { "*" } else { "unknown" }];
        let mut faults = options.faults_at(&sites);
        if self.tool().is_some() {
            let asked = self
                .arg("fault")
                .as_str()
                .and_then(|name| name.parse().ok());
            faults.extend(asked.map(|planted: InjectedFault| planted.fault));
            faults.extend(options.chaos.and_then(|seed| {
                let call = format!("{tool} {}", self.params["arguments"]);
                Fault::by_chance(seed, options.chaos_percent, &call)
            }));
        }
        faults
    }

    pub fn serve(self, outlet: &mut dyn Output) {
        let options = &self.server.options;
        let _turn = options.is_serial.then(|| self.server.turn.lock().unwrap());
        thread::sleep(self.delay());
        let answer = inject::before(&self, outlet).and_then(|()| methods::answer(&self, outlet));
        // Before the reply is sent: the client's next request must not seem to overlap this one.
        self.leave();
        let reply = match answer {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": self.id, "result": result }),
            Err(Stop::Error(error)) => json!({ "jsonrpc": "2.0", "id": self.id, "error": error }),
            Err(Stop::Silence) => return,
        };
        if self.faults.is_empty() {
            outlet.reply(&reply);
        } else {
            crate::malformed::send(&self, reply, outlet);
        }
    }

    pub fn delay(&self) -> Duration {
        self.server.options.delay_at(&["*", &self.method])
    }

    pub fn leave(&self) {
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

    /// A key of `_meta` in the protocol's own namespace.
    pub fn meta(&self, key: &str) -> &Value {
        &self.params["_meta"][format!("io.modelcontextprotocol/{key}")]
    }

    /// Whether the request is in the form of 2026-07-28.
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

    /// Does nothing unless the request asked for progress.
    pub fn progress(&self, outlet: &mut dyn Output, progress: u64, total: u64) {
        if let Some(token) = self.params["_meta"].get("progressToken") {
            let params = json!({ "progressToken": token, "progress": progress, "total": total });
            outlet.send(&notification("notifications/progress", params));
        }
    }

    /// Waits until `ready` gives a value, the request is cancelled or the client is gone.
    pub fn wait_for<T>(
        &self,
        outlet: &mut dyn Output,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Result<T, Stop> {
        let start = Instant::now();
        loop {
            if let Some(value) = ready() {
                return Ok(value);
            }
            if outlet.is_closed() {
                let details = || json!({ "id": self.id, "reason": "disconnected" });
                self.server.log("cancelled", details);
                return Err(Stop::Silence);
            }
            if self.cancelled.load(SeqCst) || start.elapsed() > FOREVER {
                return Err(Stop::Silence);
            }
            thread::sleep(POLL);
        }
    }

    pub fn sleep(&self, outlet: &mut dyn Output, time: Duration) -> Result<(), Stop> {
        let end = Instant::now() + time.min(FOREVER);
        let left = || end.saturating_duration_since(Instant::now());
        // The last stretch is slept exactly, so that polling adds nothing to a benchmark.
        self.wait_for(outlet, || {
            (left() < 2 * POLL).then(|| thread::sleep(left()))
        })
    }

    pub fn hang(&self, outlet: &mut dyn Output) -> Result<(), Stop> {
        self.wait_for(outlet, || None)
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

//! Faults that strike before a reply: deaths, silences, noise and floods.

use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{process, thread};

use serde_json::json;

use crate::call::{Call, Output, Stop, notification};
use crate::faults::Fault;
use crate::lifecycle::{self, FOREVER};
use crate::server::Server;
use crate::{client_requests, methods};

/// Lets each of the request's faults strike. An error takes the place of the proper answer.
pub fn before(call: &Call, outlet: &mut dyn Output) -> Result<(), Stop> {
    if call.server.is_deadlocked.load(SeqCst) {
        lifecycle::linger();
    }
    for &fault in &call.faults {
        match fault {
            Fault::CrashOnce if File::create_new("crashed").is_ok() => {
                die(call.server, Fault::Crash)
            }
            Fault::SlowOnce if File::create_new("warm").is_ok() => {
                call.sleep(outlet, Duration::from_secs(3))?
            }
            Fault::Deadlock => deadlock_on_overlap(call, outlet)?,
            Fault::Hang => call.hang(outlet)?,
            Fault::LateReply => drop(call.hang(outlet)),
            Fault::NotFound => return Err(methods::not_found(&call.method)),
            Fault::ThreadPanic => {
                let _ = thread::spawn(|| panic!("deliberate panic")).join();
                call.hang(outlet)?;
            }
            Fault::FallingProgress => {
                call.progress(outlet, 2, 3);
                call.progress(outlet, 1, 3);
            }
            Fault::UndeclaredRequest => {
                let (_, mut question) = client_requests::question("sample", "Who?");
                if call.is_new() {
                    // No answer can come in this era, so none is waited for.
                    question["jsonrpc"] = "2.0".into();
                    question["id"] = "unasked".into();
                    outlet.send(&question);
                } else {
                    client_requests::request(call, outlet, question)?;
                }
            }
            _ => strike(call.server, fault, outlet),
        }
    }
    Ok(())
}

/// Waits a moment for a second request, and if one comes, serves none ever again.
fn deadlock_on_overlap(call: &Call, outlet: &mut dyn Output) -> Result<(), Stop> {
    let (server, start) = (call.server, Instant::now());
    let overlaps = || server.in_flight.load(SeqCst) > 1;
    call.wait_for(outlet, || {
        (overlaps() || start.elapsed().as_millis() > 500).then_some(())
    })?;
    if overlaps() {
        server.is_deadlocked.store(true, SeqCst);
        lifecycle::linger();
    }
    Ok(())
}

/// The faults that need no request, and so can strike at the start and the exit too.
pub fn strike(server: &Server, fault: Fault, outlet: &mut dyn Output) {
    let start = Instant::now();
    let endlessly = |write: &mut dyn FnMut() -> bool| while start.elapsed() < FOREVER && write() {};
    let shout = || {
        io::stderr()
            .write_all("stderr flood\n".repeat(5000).as_bytes())
            .is_ok()
    };
    match fault {
        Fault::Crash | Fault::Quit | Fault::Abort | Fault::Panic => die(server, fault),
        Fault::Hang | Fault::Deaf => lifecycle::linger(),
        Fault::CloseStdout => lifecycle::close_stdout(),
        Fault::LeakChild => lifecycle::leak_child(server),
        Fault::Noise => {
            outlet.frame(b"faulty-mcp is ready");
        }
        Fault::JsonLog => {
            outlet.send(&json!({ "level": "info", "msg": "faulty-mcp is ready" }));
        }
        Fault::UnknownId => {
            outlet.send(&json!({ "jsonrpc": "2.0", "id": 987_654_321, "result": {} }));
        }
        Fault::UnknownProgress => {
            let params = json!({ "progressToken": "nobody's", "progress": 1 });
            outlet.send(&notification("notifications/progress", params));
        }
        Fault::ControlCharacters => {
            let _ = io::stderr().write_all(&[UNRULY.as_bytes(), b" \xff\n"].concat());
        }
        Fault::FloodStdout => endlessly(&mut || outlet.frame(b"stdout flood")),
        Fault::FloodNotifications => {
            let params = json!({ "level": "info", "data": "flood ".repeat(100) });
            let message = notification("notifications/message", params).to_string();
            endlessly(&mut || outlet.frame(message.as_bytes()));
        }
        Fault::EndlessLine => endlessly(&mut || outlet.fragment(&[b'x'; 1 << 16])),
        Fault::FloodStderr => endlessly(&mut || shout()),
        Fault::LoudStderr => {
            (0..160).take_while(|_| shout()).for_each(drop);
            eprintln!("the last line of stderr");
        }
        _ => {}
    }
}

/// What would break a terminal, XML or Markdown if it were not treated as text.
pub const UNRULY: &str = "\u{1b}[31mred\u{1b}]0;title\u{7} \0 \r \u{fffe} ]]> <b>&amp; | `";

pub fn die(server: &Server, fault: Fault) -> ! {
    server.log("exit", || json!({ "reason": fault.name() }));
    match fault {
        Fault::Quit => process::exit(0),
        Fault::Abort => {
            eprintln!("fatal: deliberate abort");
            process::abort()
        }
        Fault::Panic => {
            // Rust's own message, and the status of a panic in `main`, from whichever thread.
            let _ = std::panic::catch_unwind(|| panic!("deliberate panic"));
            process::exit(101)
        }
        _ => {
            eprintln!("fatal: deliberate crash");
            process::exit(3)
        }
    }
}

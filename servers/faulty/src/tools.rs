//! What each tool does.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use std::{env, fs, process};

use serde_json::{Value, json};

use crate::call::{Answer, Call, Output, Stop, error, notification};
use crate::catalog::plain;
use crate::faults::Fault;
use crate::methods::INVALID_PARAMS;
use crate::{client_requests, inject};

pub fn listed(call: &Call) -> Vec<Value> {
    let unlisted = &call.server.options.unlisted;
    let mut tools = call.server.tools.clone();
    tools.retain(|tool| !unlisted.iter().any(|name| tool["name"] == **name));
    for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
        tool.remove("x-result");
    }
    tools
}

pub fn call(call: &Call, outlet: &mut dyn Output) -> Answer {
    let name = call.tool().unwrap_or_default();
    let Some(tool) = call.server.tools.iter().find(|tool| tool["name"] == name) else {
        return Err(error(INVALID_PARAMS, format!("Unknown tool: {name}")));
    };
    if let Some(result) = tool.get("x-result") {
        return Ok(result.clone());
    }
    if let Some(complaint) = bad_argument(call, &tool["inputSchema"]) {
        return Ok(failure(complaint));
    }
    if let Some(ms) = call.arg("ms").as_u64() {
        call.sleep(outlet, Duration::from_millis(ms))?;
    }
    if let Some(input) = client_requests::wrongly(call) {
        return Ok(input);
    }

    let word = |name, default| call.arg(name).as_str().unwrap_or(default);
    let number = |name, default| call.arg(name).as_u64().unwrap_or(default);
    let store = || call.server.store.lock().unwrap();
    Ok(match name {
        "echo" | "sleep" | "write_sleep" => text(word("text", "done")),
        "add" => add(call.arg("a"), call.arg("b")),
        "meet" | "write_meet" => meet(call, outlet, word("name", ""), number("count", 1))?,
        "put" => {
            store().insert(word("key", "").to_owned(), call.arg("value").clone());
            text("ok")
        }
        "get" => match store().get(word("key", "")) {
            Some(value) => text(plain(value)),
            None => failure(format!("no such key: {}", word("key", ""))),
        },
        "count" => text(increment(call, &format!("count {}", word("name", ""))).to_string()),
        "env" => match env::var(word("name", "")) {
            Ok(value) => text(value),
            Err(_) => failure(format!("{} is not set", word("name", ""))),
        },
        "pid" => text(process::id().to_string()),
        "info" => info(call),
        "raw" if call.arg("error").is_null() => call.arg("result").clone(),
        "raw" => return Err(Stop::Error(call.arg("error").clone())),
        "fail" => failure(word("text", "it went wrong")),
        "big" => text("x".repeat(number("bytes", 0).min(1 << 28) as usize)),
        "print" => print(call, outlet),
        "progress" => {
            let steps = number("steps", 3).min(10_000);
            (1..=steps).for_each(|step| call.progress(outlet, step, steps));
            text("done")
        }
        "log" => log(call, outlet),
        "elicit" | "sample" | "roots" => client_requests::ask(call, outlet, name)?,
        "crash" | "write_crash" => inject::die(call.server, Fault::Crash),
        "panic" => inject::die(call.server, Fault::Panic),
        "hang" | "write_hang" => call.hang(outlet).map(|()| Value::Null)?,
        _ => structured(call.params.get("arguments").cloned().unwrap_or(json!({}))),
    })
}

pub fn text(text: impl Into<String>) -> Value {
    json!({ "content": [{ "type": "text", "text": text.into() }] })
}

pub fn structured(value: Value) -> Value {
    let mut result = text(value.to_string());
    result["structuredContent"] = value;
    result
}

pub fn failure(message: impl Into<String>) -> Value {
    let mut result = text(message);
    result["isError"] = true.into();
    result
}

/// Checks `required`, and the `type` of each property. Nothing deeper.
fn bad_argument(call: &Call, schema: &Value) -> Option<String> {
    let given = |name: &str| call.params["arguments"].get(name);
    let required = schema["required"].as_array().into_iter().flatten();
    if let Some(name) = required
        .filter_map(Value::as_str)
        .find(|n| given(n).is_none())
    {
        return Some(format!("`{name}` is required"));
    }
    schema["properties"]
        .as_object()?
        .iter()
        .find_map(|(name, property)| {
            let (value, kind) = (given(name)?, property["type"].as_str()?);
            let fits = match kind {
                "string" => value.is_string(),
                "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
                "number" => value.is_number(),
                "boolean" => value.is_boolean(),
                "array" => value.is_array(),
                "object" => value.is_object(),
                _ => true,
            };
            (!fits).then(|| format!("`{name}` must be of type {kind}"))
        })
}

fn add(a: &Value, b: &Value) -> Value {
    let whole = a
        .as_i64()
        .zip(b.as_i64())
        .and_then(|(a, b)| a.checked_add(b));
    let real = a.as_f64().unwrap_or_default() + b.as_f64().unwrap_or_default();
    match whole.map_or(json!(real), Value::from) {
        Value::Null => failure("the sum is too large"),
        sum => structured(json!({ "sum": sum })),
    }
}

fn increment(call: &Call, key: &str) -> u64 {
    let mut store = call.server.store.lock().unwrap();
    let count = store.get(key).and_then(Value::as_u64).unwrap_or(0) + 1;
    store.insert(key.to_owned(), count.into());
    count
}

/// Proves overlap without a clock: it returns only if `count` calls are in flight together.
fn meet(call: &Call, outlet: &mut dyn Output, name: &str, count: u64) -> Answer {
    static CALLERS: AtomicU64 = AtomicU64::new(0);
    if let Some(folder) = call.arg("dir").as_str() {
        let mark = format!(
            "{folder}/{}-{}",
            process::id(),
            CALLERS.fetch_add(1, SeqCst)
        );
        if let Err(error) = fs::write(&mark, "") {
            return Ok(failure(format!("{mark}: {error}")));
        }
        let arrived = || fs::read_dir(folder).map_or(0, Iterator::count) as u64;
        let met = call.wait_for(outlet, || (arrived() >= count).then_some(()));
        met.inspect_err(|_| drop(fs::remove_file(&mark)))?;
    } else {
        let key = format!("meet {name}");
        let full = increment(call, &key).next_multiple_of(count.max(1));
        let arrived = || call.server.store.lock().unwrap()[&key].as_u64();
        call.wait_for(outlet, || arrived().filter(|arrived| *arrived >= full))?;
    }
    Ok(text("met"))
}

fn info(call: &Call) -> Value {
    structured(json!({
        "label": call.server.options.label,
        "pid": process::id(),
        "args": env::args().skip(1).collect::<Vec<_>>(),
        "cwd": env::current_dir().unwrap_or_default().to_string_lossy(),
        "era": if call.is_new() { "new" } else { "old" },
        "capabilities": call.capabilities(),
        "headers": call.headers,
    }))
}

fn print(call: &Call, outlet: &mut dyn Output) -> Value {
    if let Some(line) = call.arg("stderr").as_str() {
        eprintln!("{line}");
    }
    if let Some(line) = call.arg("stdout").as_str() {
        outlet.frame(line.as_bytes());
    }
    text("printed")
}

fn log(call: &Call, outlet: &mut dyn Output) -> Value {
    if call.session.wants_logs.load(SeqCst) || call.meta("logLevel").is_string() {
        let params = json!({ "level": "info", "data": call.arg("text") });
        outlet.send(&notification("notifications/message", params));
    }
    text("logged")
}

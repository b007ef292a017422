//! This module declares and dispatches the tools, methods and capabilities that `--extended` adds.

pub mod history;
mod questions;
pub mod subscriptions;
mod task;
pub mod tasks;
mod tools;

use serde_json::{Value, json};

use crate::call::{Call, CallError, CallResult, Output};
use crate::catalog::{READS, ToolEntry, WRITES};
use crate::methods::not_found;

pub const INSTRUCTIONS: &str = "Call echo to test the connection.";

pub const METHODS: [&str; 8] = [
    "resources/subscribe",
    "resources/unsubscribe",
    "subscriptions/listen",
    "tasks/get",
    "tasks/result",
    "tasks/update",
    "tasks/cancel",
    "tasks/list",
];

const TASK_ARGUMENTS: &str = "polls:integer interval:integer ask:integer end:string text:string";

#[rustfmt::skip]
pub const TOOLS: &[ToolEntry] = &[
    ("announce", READS, "list:string!", "Announces that a list has changed."),
    ("notify", READS, "method:string! params:object count:integer after_ms:integer", "Sends notifications."),
    ("log_at", READS, "level:string! text:string! after_ms:integer", "Sends a log message of a level."),
    ("print_later", READS, "text:string! after_ms:integer", "Prints a line after its reply."),
    ("block", READS, "name:string", "Waits until it is released or cancelled."),
    ("release", READS, "name:string", "Lets one call of block return."),
    ("history", READS, "blocked:integer cancelled:integer in_flight:integer notified:string", "Tells what clients did."),
    ("task", READS, TASK_ARGUMENTS, "May run as a task."),
    ("task_required", READS, TASK_ARGUMENTS, "Runs only as a task."),
    ("task_forbidden", READS, TASK_ARGUMENTS, "Never runs as a task."),
    ("questions", READS, "count:integer kind:string", "Asks questions one after another."),
    ("form", READS, "", "Asks for a form that has defaults."),
    ("visit", READS, "", "Asks the user to open a URL."),
    ("visit_required", READS, "", "Fails because the user must open a URL."),
    ("confirm", WRITES, "", "Asks before it pretends to delete."),
    ("read_file", READS, "path:string", "Returns a file's text."),
    ("write_file", WRITES, "path:string! text:string!", "Writes a file."),
    ("inspect", READS, "", "Returns the request's id, _meta and headers."),
    ("set_header", READS, "name:string! value:string!", "Adds a header to its HTTP response."),
    ("pages", READS, "cursor:string total:integer size:integer end:string", "Returns a page of numbers."),
];

pub fn add_capabilities(call: &Call, all: &mut Value) {
    for list in subscriptions::LISTS {
        if let Some(capability) = all.get_mut(list) {
            capability["listChanged"] = true.into();
        }
    }
    all["resources"]["subscribe"] = true.into();
    if call.is_new() {
        all["extensions"] = json!({ tasks::EXTENSION: {} });
    } else if call.is_2025_11_25() {
        all["tasks"] = json!({ "list": {}, "cancel": {}, "requests": { "tools": { "call": {} } } });
    }
}

pub fn dispatch(call: &Call, output: &mut dyn Output, is_new: bool) -> CallResult {
    let has_core_tasks = call.is_2025_11_25();
    match call.method.as_str() {
        "resources/subscribe" if !is_new => subscriptions::subscribe(call),
        "resources/unsubscribe" if !is_new => subscriptions::unsubscribe(call),
        "subscriptions/listen" if is_new => subscriptions::listen(call, output),
        "tasks/get" if is_new || has_core_tasks => tasks::get(call),
        "tasks/cancel" if is_new || has_core_tasks => tasks::cancel(call),
        "tasks/update" if is_new => tasks::update(call),
        "tasks/result" if has_core_tasks => tasks::result(call, output),
        "tasks/list" if has_core_tasks => tasks::list(call),
        method => Err(not_found(method)),
    }
}

/// Runs the tool, or returns `None` if it is not one of `TOOLS`.
pub fn call_tool(call: &Call, output: &mut dyn Output, name: &str) -> Option<CallResult> {
    Some(match name {
        "announce" => Ok(subscriptions::announce(call, output)),
        "notify" => Ok(tools::notify(call, output)),
        "log_at" => Ok(tools::log_at(call, output)),
        "print_later" => Ok(tools::print_later(call)),
        "block" => history::block(call, output),
        "release" => Ok(history::release(call)),
        "history" => history::report(call, output),
        "task" | "task_required" | "task_forbidden" => tasks::call_tool(call, output),
        "questions" => questions::sequence(call, output),
        "form" => questions::form(call, output),
        "visit" => questions::visit(call, output),
        "visit_required" => questions::visit_required(call, output),
        "confirm" => questions::confirm(call, output),
        "read_file" => Ok(tools::read_file(call)),
        "write_file" => Ok(tools::write_file(call)),
        "inspect" => Ok(tools::inspect(call)),
        "set_header" => Ok(tools::set_header(call, output)),
        "pages" => Ok(tools::pages(call)),
        _ => return None,
    })
}

fn missing_capability(required: Value) -> CallError {
    CallError::Rpc(json!({
        "code": -32021,
        "message": "Missing required client capability",
        "data": { "requiredCapabilities": required },
    }))
}

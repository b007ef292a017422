//! This module implements the `notify` and `send` steps, which send messages that are not requests
//! of the client's own.

use serde_json::{Value, json};

use super::{
    context::StepContext,
    exchange,
    executor::{StepExecutor, StepFuture},
    read_file,
    record::{RequestSummary, StepRecord},
    send::{self, RequestInfo},
};
use crate::{
    config::RawMessage,
    runner::{error::CaseError, servers::RunningServer},
    syntax::{
        document::Diagnostic,
        vars::{Scope, Template, Text},
    },
};

/// A step that sends a notification.
pub struct Notify<'s> {
    pub method: &'s Text,
    pub params: Option<&'s Template>,
}

impl<'s> StepExecutor<'s> for Notify<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        true
    }

    fn run<'a>(&'a self, context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let method = context.scope.text(self.method)?;
            let mut message = json!({ "jsonrpc": "2.0", "method": method });
            if self.params.is_some() {
                message["params"] = send::expand_object(self.params, context.scope)?;
            }
            let mut entries = send::expand_meta(context.step, context.scope)?;
            entries.retain(|key, value| !(key == "progressToken" && *value == false));
            for (key, value) in entries {
                let meta = &mut message["params"]["_meta"];
                if !meta.is_object() && !meta.is_null() {
                    let message = "`meta` cannot be merged into a `_meta` that is not an object";
                    return Err(Diagnostic::at(&context.step.span, message).into());
                }
                meta[key] = value;
            }
            let summary = RequestSummary::new(method, message["params"].clone());
            send_bytes(context, message.to_string().as_bytes(), false, summary).await
        })
    }
}

/// A step that sends a text as one line or one HTTP body.
pub struct SendText<'s> {
    pub message: &'s RawMessage,
    pub expects_reply: bool,
}

impl<'s> StepExecutor<'s> for SendText<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        true
    }

    fn run<'a>(&'a self, context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let mut bytes = match self.message {
                RawMessage::Text(text) => context.scope.text(text)?.into_bytes(),
                RawMessage::File(path) => read_file::read(&context, path)?,
            };
            let is_line_break = |byte: &u8| b"\r\n".contains(byte);
            while bytes.pop_if(|byte| is_line_break(byte)).is_some() {}
            if !context.required_server().session.is_http() {
                bytes
                    .iter_mut()
                    .filter(|byte| is_line_break(byte))
                    .for_each(|byte| *byte = b' ');
            }
            let summary = RequestSummary::new(String::from_utf8_lossy(&bytes), Value::Null);
            send_bytes(context, &bytes, self.expects_reply, summary).await
        })
    }
}

async fn send_bytes(
    mut context: StepContext<'_>,
    bytes: &[u8],
    expects_reply: bool,
    summary: RequestSummary,
) -> Result<StepRecord, CaseError> {
    let (step, session) = (context.step, &context.required_server().session);
    let settings = send::build_call(&context, "send", Value::Null, true)?;
    let report = session.send_raw(bytes, expects_reply, &settings).await;
    let message: Value = serde_json::from_slice(bytes).unwrap_or_default();
    let request = RequestInfo::raw(
        summary,
        message["method"].as_str().unwrap_or_default(),
        &message["params"],
    );
    let record = exchange::finish_request(&mut context, step, request, report)?;
    // A server may reply to an invalid message, and then exit.
    let confirmed = exchange::confirm_running(&mut context, false).await;
    confirmed.map_err(|error| record.request.add_to(error))?;
    Ok(record)
}

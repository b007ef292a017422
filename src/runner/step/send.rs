//! This module builds and sends a step's request, for every kind of step that has one.

use serde_json::{Map, Value, json};

use super::{
    answers, background,
    context::StepContext,
    exchange,
    record::{RequestSummary, StepRecord},
};
use crate::{
    client::{Answers, Call, HeaderChanges, HttpOptions, Overlap, TaskRequest},
    config::{Step, Watch},
    runner::error::CaseError,
    syntax::{
        document::Diagnostic,
        vars::{Scope, Template},
    },
    util::numbers,
};

/// What is known of a request, apart from its call.
pub struct RequestInfo {
    pub summary: RequestSummary,
    pub may_write: bool,
    /// The tool that the request calls.
    pub tool: Option<String>,
    /// Whether the step spells the request out. A task handle will then do in place of the result,
    /// and a tool's result is neither checked against its schema nor counted for coverage.
    pub is_raw: bool,
}

impl RequestInfo {
    pub fn new(summary: RequestSummary, may_write: bool) -> Self {
        Self {
            summary,
            may_write,
            tool: None,
            is_raw: false,
        }
    }

    /// Describes a request with `method` and `params` that the step spells out.
    pub fn raw(summary: RequestSummary, method: &str, params: &Value) -> Self {
        let tool = params["name"].as_str().filter(|_| method == "tools/call");
        Self {
            summary,
            may_write: true,
            tool: tool.map(str::to_owned),
            is_raw: true,
        }
    }
}

/// Builds a call with the step's timeout, answers, `meta`, headers and concurrency settings.
pub fn build_call(
    context: &StepContext,
    method: impl Into<String>,
    params: Value,
    may_write: bool,
) -> Result<Call, Diagnostic> {
    let (step, scope) = (context.step, context.scope);
    let options = step.request_options();
    let reader = background::awaiting_step(context).unwrap_or(step);
    let overlap = if context.options.parallel == Some(true) {
        Overlap::Required
    } else if step.expect.is_timed() {
        // Other cells may share the server.
        Overlap::Never
    } else {
        Overlap::Allowed
    };
    let waits_for_logs = |step: &Step| step.action.watch().is_some_and(Watch::needs_logs);
    Ok(Call {
        method: method.into(),
        params,
        timeout: context.request_timeout(context.required_server().server),
        answers: Answers {
            checks_requests: reader.reads_asked(),
            ..answers::expand(step, scope)?
        },
        listen: reader.needs_notifications() || context.case_steps().any(waits_for_logs),
        overlap,
        is_repeatable: !may_write,
        meta: expand_meta(step, scope)?,
        http: HttpOptions {
            headers: expand_headers(context)?,
            keeps_response: reader.reads_http(),
            accepts_any_status: reader.expect.checks_status(),
            expects_refusal: reader.expect.accepts_refusal(scope),
        },
        task: if options.as_task == Some(true) {
            TaskRequest::Always
        } else {
            TaskRequest::Never
        },
        follows_task: false,
        control: None,
    })
}

/// Sends `call`, and returns the step's record. A step with `background` does not wait for the reply.
pub async fn send(
    context: &mut StepContext<'_>,
    call: Call,
    request: RequestInfo,
) -> Result<StepRecord, CaseError> {
    if let Some(name) = context.step.background() {
        // Boxed, so that this rare path does not enlarge every step's future.
        return Ok(Box::pin(background::start(context, &name.value, call, request)).await);
    }
    let report = context.required_server().session.call(call).await;
    exchange::finish_request(context, context.step, request, report)
}

pub fn expand_meta(step: &Step, scope: &Scope) -> Result<Map<String, Value>, Diagnostic> {
    match expand_object(step.request_options().meta.as_ref(), scope)? {
        Value::Object(meta) => Ok(meta),
        _ => Ok(Map::new()),
    }
}

/// Expands the step's `headers` and `auth`, and registers the secrets among them.
pub fn expand_headers(context: &StepContext) -> Result<HeaderChanges, Diagnostic> {
    let mut changes = HeaderChanges::default();
    let options = context.step.request_options();
    let removal = (options.omits_credentials).then(|| ("Authorization".to_owned(), None));
    for (name, value) in options.headers.iter().chain(&removal) {
        let value = value
            .as_ref()
            .map(|text| context.scope.text(text))
            .transpose()?;
        let secrets = &context.run.launcher.emitter.secrets;
        secrets.learn(name, value.as_deref().unwrap_or_default());
        changes
            .add(name, value.as_deref())
            .map_err(|message| Diagnostic::at(&context.step.span, message))?;
    }
    Ok(changes)
}

/// Expands arguments or parameters, written as a table or as a string of JSON, into an object.
pub fn expand_object(template: Option<&Template>, scope: &Scope) -> Result<Value, Diagnostic> {
    let Some(template) = template else {
        return Ok(json!({}));
    };
    let value = scope.value(template)?;
    let Template::Text(variable) = template else {
        return Ok(value);
    };
    numbers::check_exact(value.as_str().unwrap_or_default())
        .map_err(|message| Diagnostic::at(&variable.span, message))?;
    let value = value
        .as_str()
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or(value);
    match value {
        Value::Object(_) => Ok(value),
        other => Err(Diagnostic::at(
            &variable.span,
            format!("expected a table or a JSON object, found {other}"),
        )),
    }
}

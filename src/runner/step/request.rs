//! This module implements the `request` step.

use serde_json::Value;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::RequestSummary,
    send::{self, RequestInfo},
};
use crate::{
    client::TaskRequest,
    config::Step,
    runner::servers::RunningServer,
    syntax::vars::{Scope, Template, Text},
};

/// A step that sends any method, and accepts any result, including a task handle.
pub struct RawRequest<'s> {
    pub method: &'s Text,
    pub params: Option<&'s Template>,
}

impl<'s> StepExecutor<'s> for RawRequest<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        true
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let method = context.scope.text(self.method)?;
            let params = match self.params {
                Some(_) => send::expand_object(self.params, context.scope)?,
                None => Value::Null,
            };
            let may_write = self.may_write(context.scope, context.server);
            let mut call = send::build_call(&context, &method, params.clone(), may_write)?;
            // A request about a task must declare the extension, as the one that created it did.
            let asks_for_task = |step: &Step| step.request_options().as_task == Some(true);
            if method.starts_with("tasks/")
                && context.step.request_options().as_task.is_none()
                && context.case_steps().any(asks_for_task)
            {
                call.task = TaskRequest::Always;
            }
            let summary = RequestSummary::new(&method, params.clone());
            let request = RequestInfo::raw(summary, &method, &params);
            send::send(&mut context, call, request).await
        })
    }
}

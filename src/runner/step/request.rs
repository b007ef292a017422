//! This module implements the `request` step.

use serde_json::Value;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::RequestSummary,
    send,
};
use crate::{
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
            let call = send::build_call(&context, &method, params.clone(), may_write)?;
            let exchange = context.required_server().session.call(call).await;
            let request = RequestSummary::new(method, params);
            send::finish_request(&mut context, request, exchange, may_write)
        })
    }
}

//! This module implements the `prompt` step.

use serde_json::json;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::RequestSummary,
    send::{self, RequestInfo},
};
use crate::{
    runner::servers::RunningServer,
    syntax::vars::{Scope, Template, Text, to_text},
};

/// A step that sends `prompts/get`.
pub struct GetPrompt<'s> {
    pub name: &'s Text,
    pub args: Option<&'s Template>,
}

impl<'s> StepExecutor<'s> for GetPrompt<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let mut args = send::expand_object(self.args, context.scope)?;
            // The protocol allows only strings as prompt arguments.
            for arg in args
                .as_object_mut()
                .into_iter()
                .flat_map(|args| args.values_mut())
            {
                *arg = to_text(arg.take()).into();
            }
            let name = context.scope.text(self.name)?;
            let params = json!({ "name": name, "arguments": args });
            let may_write = self.may_write(context.scope, context.server);
            let call = send::build_call(&context, "prompts/get", params, may_write)?;
            let request = RequestInfo::new(RequestSummary::new(name, args), may_write);
            send::send(&mut context, call, request).await
        })
    }
}

//! This module implements the `resource` step.

use serde_json::{Value, json};

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::RequestSummary,
    send::{self, RequestInfo},
};
use crate::{
    runner::servers::RunningServer,
    syntax::vars::{Scope, Text},
};

/// A step that sends `resources/read`.
pub struct ReadResource<'s> {
    pub uri: &'s Text,
}

impl<'s> StepExecutor<'s> for ReadResource<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let uri = context.scope.text(self.uri)?;
            let may_write = self.may_write(context.scope, context.server);
            let call =
                send::build_call(&context, "resources/read", json!({ "uri": uri }), may_write)?;
            let request = RequestInfo::new(RequestSummary::new(uri, Value::Null), may_write);
            send::send(&mut context, call, request).await
        })
    }
}

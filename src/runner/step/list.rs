//! This module implements the `list` step.

use serde_json::Value;

use super::{
    context::StepContext,
    exchange,
    executor::{StepExecutor, StepFuture},
    record::RequestSummary,
    send::{self, RequestInfo},
};
use crate::{protocol::ListKind, runner::servers::RunningServer, syntax::vars::Scope};

/// A step that requests every page of one of the server's lists.
pub struct ListItems {
    pub kind: ListKind,
}

impl StepExecutor<'_> for ListItems {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let (method, session) = (self.kind.method(), &context.required_server().session);
            let may_write = self.may_write(context.scope, context.server);
            let call = send::build_call(&context, method, Value::Null, may_write)?;
            let report = session.list_as(self.kind, &call).await;
            let request = RequestInfo::new(RequestSummary::new(method, Value::Null), may_write);
            let step = context.step;
            exchange::finish_request(&mut context, step, request, report)
        })
    }
}

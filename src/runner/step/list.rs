//! This module implements the `list` step.

use serde_json::Value;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::RequestSummary,
    send,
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
            let mut exchange = session.list_as(self.kind, &call).await;
            exchange.reject_task_handle(session.revision());
            let request = RequestSummary::new(method, Value::Null);
            send::finish_request(&mut context, request, exchange, may_write)
        })
    }
}

//! This module implements the `subscribe` and `unsubscribe` steps.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    context::{StepContext, StepLog},
    exchange,
    executor::{StepExecutor, StepFuture},
    record::RequestSummary,
    send,
};
use crate::{
    client::{CallReport, Session, Subscription, Topics},
    protocol::ListKind,
    runner::servers::RunningServer,
    syntax::vars::{Scope, Text},
};

/// A step that subscribes to notifications until the case ends.
pub struct Subscribe<'s> {
    pub resources: &'s [Text],
    pub lists: &'s [ListKind],
}

impl<'s> StepExecutor<'s> for Subscribe<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let resources = self.resources.iter().map(|uri| context.scope.text(uri));
            let topics = Topics {
                resources: resources.collect::<Result<_, _>>()?,
                lists: self.lists.to_vec(),
            };
            let settings = send::build_call(&context, "subscribe", Value::Null, false)?;
            let session = &context.required_server().session;
            let (subscription, report) = Subscription::open(session, &topics, settings).await;
            context.log.subscriptions.push(subscription);
            let lists = self.lists.iter().map(|kind| kind.name());
            let shown = json!({ "resources": topics.resources, "lists": Vec::from_iter(lists) });
            exchange::record_exchange(
                &mut context,
                RequestSummary::new("subscribe", shown),
                report,
            )
        })
    }
}

/// A step that ends the case's subscriptions to a server.
pub struct Unsubscribe;

impl StepExecutor<'_> for Unsubscribe {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let session = &context.required_server().session;
            let report = end_all(context.log, session).await;
            exchange::record_exchange(&mut context, RequestSummary::none(), report)
        })
    }
}

/// Ends the subscriptions on `session`, until that fails for one.
pub async fn end_all(log: &mut StepLog, session: &Arc<Session>) -> CallReport {
    let mut report = CallReport::default();
    let subscriptions = Vec::from_iter(log.subscriptions.extract_if(.., |it| it.is_with(session)));
    for subscription in subscriptions {
        if !report.absorb(subscription.close().await) {
            break;
        }
    }
    report
}

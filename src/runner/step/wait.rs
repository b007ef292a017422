//! This module implements the `wait` and `wait-none` steps.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use humantime::format_duration;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{
    context::StepContext,
    executor::{StepExecutor, StepFuture},
    record::{RequestSummary, StepRecord},
    search::Search,
};
use crate::{
    client::{BACKLOG_LIMIT, Subscription},
    config::{Action, Watch},
    expect::Expect,
    protocol::{
        notifications::{LOG_MESSAGE, PROGRESS},
        rules::Rule,
    },
    runner::{error::CaseError, servers::RunningServer},
    syntax::{
        document::Diagnostic,
        vars::{Scope, to_text},
    },
};

/// The number of latest items that a failure shows.
const SHOWN_ITEMS: usize = 10;

/// The time for a crash to show, if that is what ended a subscription.
const CRASH_WAIT: Duration = Duration::from_millis(250);

/// A step that waits for a notification or a line of stderr.
pub struct Wait<'s> {
    pub watch: &'s Watch,
}

impl<'s> StepExecutor<'s> for Wait<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let limit = context.request_timeout(context.required_server().server);
            let mut search = Search::new(self.watch, context.step.expect.filter(context.scope)?);
            if let Some(response) = search.take_within(&mut context, limit).await? {
                return Ok(StepRecord::new(RequestSummary::none(), response));
            }
            let condition = if search.rejected.is_some() {
                " that meets the expectations"
            } else {
                ""
            };
            let message = format!(
                "timed out: no {}{condition} came within {}",
                describe(self.watch),
                format_duration(limit)
            );
            let help = match search.find_unfinished_line(&mut context) {
                Some(_) => Some(
                    "the server has written such a line, but no line break after it".to_owned(),
                ),
                None => self.help(&context, &search),
            };
            let diagnostic = Diagnostic {
                help,
                ..Diagnostic::at(&context.step.span, message)
            };
            let error = CaseError::unmet(diagnostic)
                .with("received", list_unread(&mut context, self.watch));
            match search.rejected {
                Some(latest) => Ok(StepRecord {
                    failure: Some(Box::new(error)),
                    ..StepRecord::new(RequestSummary::none(), latest)
                }),
                None => Err(error),
            }
        })
    }
}

impl Wait<'_> {
    fn help(&self, context: &StepContext, search: &Search) -> Option<String> {
        if search.has_gap {
            Some(dropped_items())
        } else if search.rejected.is_some() {
            Some("the latest one is compared with them below".to_owned())
        } else if search.has_skipped_progress {
            Some(format!("a glob skips `{PROGRESS}`: name it in full"))
        } else if subscriptions(context).any(Subscription::has_ended) {
            Some("the server has ended the subscription".to_owned())
        } else if self.watch.needs_subscription() && subscriptions(context).next().is_none() {
            Some(
                "the case has no subscription: add a `subscribe` step before the change".to_owned(),
            )
        } else if self.watch.matches(LOG_MESSAGE) && !self.watch.needs_logs() {
            Some(format!(
                "a glob does not ask for log messages: name `{LOG_MESSAGE}` in full"
            ))
        } else {
            None
        }
    }
}

/// A step that fails if a notification or a line of stderr has come, or comes within `duration`.
pub struct WaitNone<'s> {
    pub watch: &'s Watch,
    pub duration: Duration,
    pub filter: &'s Expect,
}

impl<'s> StepExecutor<'s> for WaitNone<'s> {
    fn may_write(&self, _: &Scope, _: Option<&RunningServer>) -> bool {
        false
    }

    fn run<'a>(&'a self, mut context: StepContext<'a>) -> StepFuture<'a> {
        Box::pin(async move {
            let (span, what) = (&context.step.span, describe(self.watch));
            let filter = self.filter.filter(context.scope)?;
            let condition = if filter.is_empty() {
                ""
            } else {
                " that meets `where`"
            };
            let mut search = Search::new(self.watch, filter);
            let ends = subscriptions(&context)
                .filter(|_| matches!(self.watch, Watch::Notifications(_)))
                .map(|subscription| subscription.ended.clone());
            let ends = Vec::from_iter(ends);
            let mut found = tokio::select! {
                found = search.take_within(&mut context, self.duration) => found?,
                () = any_cancelled(&ends) => None,
            };
            let has_ended = ends.iter().any(CancellationToken::is_cancelled);
            if has_ended && found.is_none() {
                found = search.take_within(&mut context, CRASH_WAIT).await?;
            }
            if let Some(found) = found.or_else(|| search.find_unfinished_line(&mut context)) {
                let message = format!("expected no {what}{condition}, but one came");
                return Err(CaseError::unmet(Diagnostic::at(span, message))
                    .with("received", found.shown_as_sent()));
            }
            let obstacle = search
                .has_gap
                .then(dropped_items)
                .or_else(|| has_ended.then(|| "the server has ended the subscription".to_owned()));
            if let Some(obstacle) = obstacle {
                return Err(Diagnostic::at(
                    span,
                    format!("cannot tell that no {what} came: {obstacle}"),
                )
                .into());
            }
            if search.has_undecided {
                let message = format!("a {what} came, but it lacks a value that `where` refers to");
                context.warn(Diagnostic::at(span, message).with_rule(Rule::WeakExpectation));
            }
            if self.watch.needs_subscription() && was_stopped_while_subscribed(&context) {
                let message =
                    "the subscription ended at the `stop` step, so nothing after it is checked";
                context.warn(Diagnostic::at(span, message).with_rule(Rule::WeakExpectation));
            }
            Ok(StepRecord::empty())
        })
    }
}

async fn any_cancelled(tokens: &[CancellationToken]) {
    let mut waits = FuturesUnordered::from_iter(tokens.iter().map(CancellationToken::cancelled));
    if waits.next().await.is_none() {
        std::future::pending().await
    }
}

fn describe(watch: &Watch) -> String {
    match watch {
        Watch::Notifications(pattern) => format!("notification `{}`", pattern.as_str()),
        Watch::Stderr => "line of stderr".to_owned(),
    }
}

fn dropped_items() -> String {
    format!(
        "the server sent more than the {} MiB that are kept, so some were not looked at",
        BACKLOG_LIMIT >> 20
    )
}

/// Returns the case's subscriptions to the step's server.
fn subscriptions<'a>(context: &'a StepContext) -> impl Iterator<Item = &'a Subscription> {
    let session = &context.required_server().session;
    context
        .log
        .subscriptions
        .iter()
        .filter(|subscription| subscription.is_with(session))
}

/// Returns whether an earlier `stop` step ended a subscription, and no later step renewed it.
fn was_stopped_while_subscribed(context: &StepContext) -> bool {
    let earlier = context
        .earlier_steps()
        .filter(|step| context.has_same_server(step));
    let (mut has_subscribed, mut was_stopped) = (false, false);
    for step in earlier {
        match step.action {
            Action::Subscribe { .. } => (has_subscribed, was_stopped) = (true, false),
            Action::Unsubscribe => has_subscribed = false,
            Action::Stop(_) => was_stopped = true,
            _ => {}
        }
    }
    has_subscribed && was_stopped
}

/// Lists the latest items that no `wait` has taken, whether or not they are watched.
fn list_unread(context: &mut StepContext, watch: &Watch) -> String {
    let name = &context.required_server().server.name;
    let mut items: Vec<Arc<Value>> = Vec::new();
    for watched in context.log.inbox.sessions_with(name) {
        let (backlog, unread) = watched.items(watch);
        items.extend(unread.iter(backlog));
    }
    let omitted = items.len().saturating_sub(SHOWN_ITEMS);
    let shown = items.drain(omitted..).map(|item| match &item["method"] {
        Value::String(method) => format!(
            "{method} {}",
            item.get("params")
                .map_or_else(String::new, Value::to_string)
        ),
        _ => to_text(Arc::unwrap_or_clone(item)),
    });
    let heading = (omitted > 0).then(|| format!("[… {omitted} earlier ones left out]"));
    let lines = Vec::from_iter(heading.into_iter().chain(shown));
    if lines.is_empty() {
        "nothing".to_owned()
    } else {
        lines.join("\n")
    }
}

//! This module checks one server under each era of the protocol that it supports: with and without
//! a handshake.

use serde_json::Value;

use super::versions;
use crate::{
    client::{Call, CallError},
    events::Event,
    protocol::{
        ListKind, METHOD_NOT_FOUND, ProtocolChoice, Reply,
        rules::{self, Level, Rule, Violation, quote},
    },
    runner::{CaseError, RunningServer, StandaloneServer},
    util::text::count,
};

const UNKNOWN_METHOD: &str = "mcp-test/no-such-method";

/// Runs every protocol check on one server.
pub async fn check_server(context: &StandaloneServer<'_>) -> Result<(), CaseError> {
    let mut endpoint = context.endpoint().await?;

    let first = context.connect_to(&endpoint).await?;

    if first.session.died_on_discover() {
        context.report([Violation::new(
            Rule::DiesOnDiscover,
            "the process exited when its first request was `server/discover`",
        )]);
    }
    let (revision, greeting) = (
        first.session.revision(),
        first.session.handshake_result().clone(),
    );
    if let Some(tools) = check_session(context, first).await? {
        let text = format!("{}: {}", context.title(), describe_size(&tools));
        context
            .launcher
            .emitter
            .emit(Event::Note { word: "Size", text });
    }

    if revision.has_handshake() {
        return versions::probe_handshake(context, &endpoint).await;
    }
    if endpoint.protocol == ProtocolChoice::Auto
        && let Some(earlier) =
            versions::latest_with_handshake(context, &endpoint, &greeting).await?
    {
        endpoint.protocol = ProtocolChoice::Pinned(earlier);
        check_session(context, context.connect_to(&endpoint).await?).await?;
        versions::probe_handshake(context, &endpoint).await?;
    }
    Ok(())
}

/// Checks one session and closes it. Returns the tools, if the server declares any.
async fn check_session(
    context: &StandaloneServer<'_>,
    connection: RunningServer<'_>,
) -> Result<Option<Vec<Value>>, CaseError> {
    let checked = async {
        let tools = check_lists(context, &connection).await?;
        if connection.session.revision().has_handshake() {
            ping(context, &connection).await?;
        } else {
            versions::probe_request(context, &connection).await;
        }
        probe_unknown_method(context, &connection).await;
        probe_undeclared_tools(&connection).await;
        Ok(tools)
    };
    let checked = checked.await;
    connection.close().await;
    checked
}

async fn check_lists(
    context: &StandaloneServer<'_>,
    connection: &RunningServer<'_>,
) -> Result<Option<Vec<Value>>, CaseError> {
    let (revision, mut listed) = (connection.session.revision(), None);
    for kind in ListKind::ALL
        .into_iter()
        .filter(|kind| connection.session.offers(kind.capability()))
    {
        match connection.list(kind).await? {
            Some(tools) if kind == ListKind::Tools => {
                context.report(rules::tools::check(&tools, revision));
                listed = Some(tools);
            }
            Some(_) => {}
            None => {
                let message = format!(
                    "`{}` is declared under {revision}, but the server returned \"method not found\"",
                    kind.capability()
                );
                let mut violation =
                    Violation::new(Rule::CapabilityUnserved, message).about(kind.method());
                if revision.has_handshake() || kind == ListKind::ResourceTemplates {
                    violation.level = Level::Warning;
                }
                context.report([violation]);
            }
        }
    }
    Ok(listed)
}

fn describe_size(tools: &[Value]) -> String {
    let sizes = tools.iter().map(|tool| {
        (
            tool.to_string().len(),
            tool["name"].as_str().unwrap_or_default(),
        )
    });
    let bytes: usize = sizes.clone().map(|(bytes, _)| bytes).sum();
    let largest = sizes
        .max()
        .map(|(bytes, name)| format!("; the largest is `{name}`, with {bytes} bytes"));
    format!(
        "{} in {bytes} bytes, roughly {} tokens{}",
        count(tools.len(), "tool"),
        bytes / 4,
        largest.unwrap_or_default()
    )
}

async fn request(
    context: &StandaloneServer<'_>,
    connection: &RunningServer<'_>,
    method: &str,
) -> Result<Reply, CallError> {
    let exchange = connection
        .session
        .call(Call::plain(method, Value::Null, context.timeout))
        .await;
    connection.record_loss(&exchange.outcome);
    // An unknown method has no result schema, so `bad-result` does not apply.
    context.report(
        exchange
            .violations
            .into_iter()
            .filter(|each| method != UNKNOWN_METHOD || each.rule != Rule::BadResult),
    );
    exchange.outcome
}

async fn ping(
    context: &StandaloneServer<'_>,
    connection: &RunningServer<'_>,
) -> Result<(), CaseError> {
    let message = match request(context, connection, "ping").await {
        Ok(Reply::Result(_)) => return Ok(()),
        Ok(Reply::Error(error)) if error["code"] == METHOD_NOT_FOUND => {
            "\"method not found\"".to_owned()
        }
        Ok(Reply::Error(error)) => format!("the error {}", quote(&error.to_string())),
        Err(error) => {
            let case_error =
                CaseError::from_call_error(&error, context.server, &context.server.span);
            return Err(case_error
                .with("stderr", connection.session.stderr_tail())
                .during("`ping` failed"));
        }
    };
    let message = format!(
        "every server must support it under {}, but this one returned {message}",
        connection.session.revision()
    );
    context.report([Violation::new(Rule::CapabilityUnserved, message).about("ping")]);
    Ok(())
}

async fn probe_unknown_method(context: &StandaloneServer<'_>, connection: &RunningServer<'_>) {
    if connection.is_lost() {
        return;
    }
    let message = match request(context, connection, UNKNOWN_METHOD).await {
        Ok(Reply::Error(_)) | Err(CallError::Rejected(_) | CallError::NotSent(_)) => return,
        Ok(Reply::Result(result)) => format!(
            "the server returned the result {}",
            quote(&result.to_string())
        ),
        Err(error) => error.to_string(),
    };
    let message = format!("under {}, {message}", connection.session.revision());
    context.report([Violation::new(Rule::UnknownMethod, message).about(UNKNOWN_METHOD)]);
}

/// Reports tools that are listed without the `tools` capability. Such a server need not implement
/// the method, so errors are ignored.
async fn probe_undeclared_tools(connection: &RunningServer<'_>) {
    if !connection.is_lost()
        && !connection.session.offers("tools")
        && let Ok(Some(tools)) = connection.list(ListKind::Tools).await
        && !tools.is_empty()
    {
        let message = format!(
            "it lists {}, but does not declare the `tools` capability",
            count(tools.len(), "tool")
        );
        connection.report([Violation::new(Rule::CapabilityUndeclared, message)]);
        connection.report(rules::tools::check(&tools, connection.session.revision()));
    }
}

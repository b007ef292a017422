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
    runner::{CaseError, RunningServer, ServerContext},
    util::text::count,
};

const UNKNOWN_METHOD: &str = "mcp-test/no-such-method";

/// Runs every protocol check on one server.
pub async fn examine(visit: &ServerContext<'_>) -> Result<(), CaseError> {
    let mut endpoint = visit.endpoint().await?;

    let first = visit.connect_to(&endpoint).await?;

    if first.session.died_on_discover() {
        visit.report([Violation::new(
            Rule::DiesOnDiscover,
            "the process exited when its first request was `server/discover`",
        )]);
    }
    let (revision, greeting) = (first.session.revision(), first.session.greeting().clone());
    if let Some(tools) = examine_session(visit, first).await? {
        let text = format!("{}: {}", visit.title(), size(&tools));
        visit
            .launcher
            .emitter
            .emit(Event::Note { word: "Size", text });
    }

    if revision.has_handshake() {
        return versions::probe_handshake(visit, &endpoint).await;
    }
    if endpoint.protocol == ProtocolChoice::Auto
        && let Some(earlier) = versions::latest_with_handshake(visit, &endpoint, &greeting).await?
    {
        endpoint.protocol = ProtocolChoice::Pinned(earlier);
        examine_session(visit, visit.connect_to(&endpoint).await?).await?;
        versions::probe_handshake(visit, &endpoint).await?;
    }
    Ok(())
}

/// Checks one session and closes it. Returns the tools, if the server declares any.
async fn examine_session(
    visit: &ServerContext<'_>,
    connection: RunningServer<'_>,
) -> Result<Option<Vec<Value>>, CaseError> {
    let examined = async {
        let tools = examine_lists(visit, &connection).await?;
        match connection.session.revision().has_handshake() {
            true => ping(visit, &connection).await?,
            false => versions::probe_request(visit, &connection).await,
        }
        probe_unknown_method(visit, &connection).await;
        probe_undeclared_tools(&connection).await;
        Ok(tools)
    };
    let examined = examined.await;
    connection.close().await;
    examined
}

async fn examine_lists(
    visit: &ServerContext<'_>,
    connection: &RunningServer<'_>,
) -> Result<Option<Vec<Value>>, CaseError> {
    let (revision, mut listed) = (connection.session.revision(), None);
    for kind in ListKind::ALL
        .into_iter()
        .filter(|kind| connection.session.offers(kind.capability()))
    {
        match connection.list(kind).await? {
            Some(tools) if kind == ListKind::Tools => {
                visit.report(rules::tools::check(&tools, revision));
                listed = Some(tools);
            }
            Some(_) => {}
            None => {
                let seen = format!(
                    "`{}` is declared under {revision}, but the server returned \"method not found\"",
                    kind.capability()
                );
                let mut violation =
                    Violation::new(Rule::CapabilityUnserved, seen).about(kind.method());
                if revision.has_handshake() || kind == ListKind::ResourceTemplates {
                    violation.level = Level::Warning;
                }
                visit.report([violation]);
            }
        }
    }
    Ok(listed)
}

fn size(tools: &[Value]) -> String {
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

async fn ask(
    visit: &ServerContext<'_>,
    connection: &RunningServer<'_>,
    method: &str,
) -> Result<Reply, CallError> {
    let exchange = connection
        .session
        .call(Call::plain(method, Value::Null, visit.timeout))
        .await;
    connection.note(&exchange.outcome);
    // An unknown method has no result schema, so `bad-result` does not apply.
    visit.report(
        exchange
            .violations
            .into_iter()
            .filter(|each| method != UNKNOWN_METHOD || each.rule != Rule::BadResult),
    );
    exchange.outcome
}

async fn ping(visit: &ServerContext<'_>, connection: &RunningServer<'_>) -> Result<(), CaseError> {
    let seen = match ask(visit, connection, "ping").await {
        Ok(Reply::Result(_)) => return Ok(()),
        Ok(Reply::Error(error)) if error["code"] == METHOD_NOT_FOUND => {
            "\"method not found\"".to_owned()
        }
        Ok(Reply::Error(error)) => format!("the error {}", quote(&error.to_string())),
        Err(fault) => {
            let case_error = CaseError::of_fault(&fault, visit.server, &visit.server.span);
            return Err(case_error
                .with("stderr", connection.session.stderr_tail())
                .during("`ping` failed"));
        }
    };
    let seen = format!(
        "every server must support it under {}, but this one returned {seen}",
        connection.session.revision()
    );
    visit.report([Violation::new(Rule::CapabilityUnserved, seen).about("ping")]);
    Ok(())
}

async fn probe_unknown_method(visit: &ServerContext<'_>, connection: &RunningServer<'_>) {
    if connection.is_lost() {
        return;
    }
    let seen = match ask(visit, connection, UNKNOWN_METHOD).await {
        Ok(Reply::Error(_)) | Err(CallError::Rejected(_) | CallError::NotSent(_)) => return,
        Ok(Reply::Result(result)) => format!(
            "the server returned the result {}",
            quote(&result.to_string())
        ),
        Err(fault) => fault.to_string(),
    };
    let seen = format!("under {}, {seen}", connection.session.revision());
    visit.report([Violation::new(Rule::UnknownMethod, seen).about(UNKNOWN_METHOD)]);
}

/// Reports tools that are listed without the `tools` capability. Such a server need not implement
/// the method, so errors are ignored.
async fn probe_undeclared_tools(connection: &RunningServer<'_>) {
    if !connection.is_lost()
        && !connection.session.offers("tools")
        && let Ok(Some(tools)) = connection.list(ListKind::Tools).await
        && !tools.is_empty()
    {
        let seen = format!(
            "it lists {}, but does not declare the `tools` capability",
            count(tools.len(), "tool")
        );
        connection.report([Violation::new(Rule::CapabilityUndeclared, seen)]);
        connection.report(rules::tools::check(&tools, connection.session.revision()));
    }
}

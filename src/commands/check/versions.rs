//! This module checks the `version-negotiation` rule.

use serde_json::Value;

use crate::{
    client::{self, CallError, Endpoint},
    protocol::{
        INVALID_PARAMS, ListKind, Reply, Revision, UNSUPPORTED_VERSION,
        json_schema::items,
        rules::{Rule, Violation, quote},
    },
    runner::{CaseError, RunningServer, StandaloneServer},
    syntax::document::Diagnostic,
};

/// One date in the past and one in the future, since some servers choose the lower of two versions.
const UNKNOWN_VERSIONS: [&str; 2] = ["1900-01-01", "2999-12-31"];

/// Returns the latest revision with a handshake that the server agrees to, trying each that
/// `discovered` lists. A server may accept `initialize` without listing such a revision, so the
/// last one is always tried.
pub async fn latest_with_handshake(
    context: &StandaloneServer<'_>,
    endpoint: &Endpoint,
    discovered: &Value,
) -> Result<Option<Revision>, CaseError> {
    let mut latest = None;
    for revision in Revision::ALL
        .into_iter()
        .filter(|revision| revision.has_handshake())
    {
        let is_claimed =
            items(&discovered["supportedVersions"]).contains(&revision.as_str().into());
        if !is_claimed && revision != Revision::LAST_WITH_HANDSHAKE {
            continue;
        }
        let outcome = initialize(context, endpoint, revision.as_str()).await?;
        let agreed = agreed_version(&outcome).and_then(Revision::named);
        latest = latest.max(agreed.filter(|agreed| agreed.has_handshake()));
        if is_claimed && agreed != Some(revision) {
            report(
                context,
                format!(
                    "`server/discover` claims {revision}, but `initialize` with it {}",
                    describe(&outcome)
                ),
            );
        }
    }
    Ok(latest)
}

pub async fn probe_handshake(
    context: &StandaloneServer<'_>,
    endpoint: &Endpoint,
) -> Result<(), CaseError> {
    for unknown in UNKNOWN_VERSIONS {
        let outcome = initialize(context, endpoint, unknown).await?;
        let is_valid = match &outcome {
            // The specification requires a reply with another version, but also shows this error as
            // an example.
            Ok(Reply::Error(error)) => {
                error["code"] == INVALID_PARAMS || error["code"] == UNSUPPORTED_VERSION
            }
            Err(CallError::Rejected(_)) => true,
            _ => agreed_version(&outcome).is_some_and(|agreed| agreed != unknown),
        };
        if !is_valid {
            report(
                context,
                format!(
                    "`initialize` with the unknown version {unknown} {}",
                    describe(&outcome)
                ),
            );
        }
    }
    Ok(())
}

pub async fn probe_request(context: &StandaloneServer<'_>, connection: &RunningServer<'_>) {
    let session = &connection.session;
    let list = ListKind::ALL
        .into_iter()
        .find(|kind| session.offers(kind.capability()));
    let method = list.map_or("server/discover", ListKind::method);
    for unknown in UNKNOWN_VERSIONS {
        if connection.is_lost() {
            return;
        }
        let outcome = session.request_with(unknown, method, context.timeout).await;
        connection.record_loss(&outcome);
        let message = match &outcome {
            Ok(Reply::Error(error))
                if error["code"] == UNSUPPORTED_VERSION
                    && error["data"]["supported"].is_array() =>
            {
                continue;
            }
            // Over HTTP, the error may come without the request's id.
            Err(CallError::Rejected(response))
                if response.contains(&UNSUPPORTED_VERSION.to_string()) =>
            {
                continue;
            }
            Ok(Reply::Result(_)) => "succeeded".to_owned(),
            _ => describe(&outcome),
        };
        report(
            context,
            format!(
                "`{method}` with the unknown version {unknown} {message}; expected the error {UNSUPPORTED_VERSION} with `data.supported`"
            ),
        );
    }
}

async fn initialize(
    context: &StandaloneServer<'_>,
    endpoint: &Endpoint,
    version: &str,
) -> Result<Result<Reply, CallError>, CaseError> {
    client::initialize_with(endpoint, version)
        .await
        .map_err(|error| {
            CaseError::from(Diagnostic::at(&context.server.span, error.kind))
                .with("stderr", error.stderr)
                .during("failed to restart the server")
        })
}

fn agreed_version(outcome: &Result<Reply, CallError>) -> Option<&str> {
    match outcome {
        Ok(Reply::Result(result)) => result["protocolVersion"].as_str(),
        _ => None,
    }
}

fn describe(outcome: &Result<Reply, CallError>) -> String {
    quote(&match outcome {
        Ok(Reply::Result(result)) => format!("returned the version {}", result["protocolVersion"]),
        Ok(Reply::Error(error)) => format!("returned the error {error}"),
        Err(error) => format!("failed: {error}"),
    })
}

fn report(context: &StandaloneServer<'_>, message: String) {
    context.report([Violation::new(Rule::VersionNegotiation, message)]);
}

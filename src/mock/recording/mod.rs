//! This module records the exchanges with a real API, and replays them.

mod credentials;
mod encoding;
mod replay;
mod store;

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use serde_json::json;

use self::{
    encoding::Placeholders,
    store::{Exchange, Recording},
};
use super::{
    MockFailure, MockLog, MockSettings,
    forward::Upstream,
    message::{Request, Response},
};
use crate::{
    client::offload,
    config::Mock,
    secrets::Secrets,
    syntax::{document::Diagnostic, vars::Scope},
};
pub use store::{RecordingKey, Recordings};

/// What one case has recorded and replayed so far.
#[derive(Default)]
pub struct Progress {
    /// The new exchanges, each with the name of its mock.
    recorded: Mutex<Vec<(Arc<str>, Exchange)>>,
    /// The exchanges that have been used, each as the name of its mock and its position.
    replayed: Mutex<HashSet<(Arc<str>, usize)>>,
}

/// The real API behind one running mock, or its recordings.
pub struct RecordedApi {
    mock: Arc<Mock>,
    placeholders: Placeholders,
    secrets: Arc<Secrets>,
    /// The recordings to replay. Under `--record`, the first is written.
    recordings: Vec<Arc<Recording>>,
    /// The real API under `--record`. Its URL is expanded when it is first needed.
    upstream: Option<OnceLock<Result<Upstream, String>>>,
    /// The progress of the requests that belong to no case.
    outside_cases: Progress,
}

impl RecordedApi {
    pub fn open(mock: &Arc<Mock>, url: &str, settings: &MockSettings) -> Result<Self, String> {
        let recordings = settings
            .recording_keys
            .iter()
            .map(|key| settings.recordings.open(key, mock, &settings.root));
        Ok(Self {
            mock: Arc::clone(mock),
            placeholders: Placeholders::new(url, &settings.tmp),
            secrets: Arc::clone(&settings.secrets),
            recordings: recordings.collect::<Result<_, _>>()?,
            upstream: settings.recordings.is_recording().then(OnceLock::new),
            outside_cases: Progress::default(),
        })
    }

    /// Forwards or replays a request of `case`.
    pub async fn respond(
        &self,
        request: &Request,
        case: Option<&MockLog>,
        scope: &Scope,
    ) -> Result<Response, MockFailure> {
        let Some(upstream) = &self.upstream else {
            return offload(&request.body, || self.replay(request, case));
        };
        let connect = || {
            let url = self
                .mock
                .record
                .iter()
                .map(|url| scope.text(url))
                .collect::<Result<String, _>>();
            let url = url.map_err(|diagnostic| diagnostic.message)?;
            self.secrets.learn("url", &url);
            Upstream::new(&url)
        };
        let recorded = match upstream.get_or_init(connect) {
            Ok(upstream) => self.record(upstream, request, case, scope).await,
            Err(message) => Err(message.clone()),
        };
        recorded.map_err(|message| {
            MockFailure::new(
                &self.mock,
                request,
                "failed to record",
                Diagnostic::at(&self.mock.span, message),
            )
        })
    }

    async fn record(
        &self,
        upstream: &Upstream,
        request: &Request,
        case: Option<&MockLog>,
        scope: &Scope,
    ) -> Result<Response, String> {
        let mut response = upstream.forward(request).await?;
        let body = response.body.clone();
        offload(&body, || {
            self.placeholders
                .redirect_to_mock(&mut response, &upstream.url);
            let exchange = json!({
                "request": self.placeholders.encode_request(request),
                "response": self.placeholders.encode_response(&response, &self.mock.record_headers),
            });
            credentials::learn(request, &response, &exchange, &self.secrets)?;
            let mut exchange = self
                .mock
                .redact
                .apply(&exchange, scope)
                .map_err(|diagnostic| diagnostic.message)?;
            let exchange = Exchange {
                case: case.and_then(|log| log.case.as_deref()).map(str::to_owned),
                request: exchange["request"].take(),
                response: exchange["response"].take(),
            };
            match (case, self.recordings.first()) {
                (Some(log), _) => log
                    .recording
                    .recorded
                    .lock()
                    .push((Arc::clone(&self.mock.name), exchange)),
                (None, Some(recording)) => recording.add_outside_cases(exchange),
                (None, None) => {}
            }
            Ok(response)
        })
    }

    fn replay(&self, request: &Request, case: Option<&MockLog>) -> Result<Response, MockFailure> {
        let wanted = self.placeholders.encode_request(request);
        let exchanges = Vec::from_iter(
            self.recordings
                .iter()
                .flat_map(|recording| &recording.exchanges),
        );
        let progress = case.map_or(&self.outside_cases, |log| &log.recording);
        let mut replayed = progress.replayed.lock();
        let first_use = |position| replayed.insert((Arc::clone(&self.mock.name), position));
        let case = case.and_then(|log| log.case.as_deref());
        let reason = |message| Diagnostic::at(&self.mock.span, message);
        let Some(exchange) = replay::find(&exchanges, &wanted, case, first_use) else {
            let message = match &self.recordings[..] {
                [only] if exchanges.is_empty() => format!("there is no recording at {}", only.name),
                [only] => format!("it is not in {}", only.name),
                _ => "it is not in the recording of any suite".to_owned(),
            };
            let help = replay::explain_miss(&exchanges, &wanted, &self.secrets);
            return Err(MockFailure::unmatched(
                &self.mock,
                request,
                reason(message).help(help),
            ));
        };
        self.placeholders
            .decode_response(&exchange.response)
            .map_err(|message| {
                MockFailure::new(&self.mock, request, "failed to replay", reason(message))
            })
    }

    /// Keeps what the case of `log` has recorded, which may be nothing.
    pub fn finish_case(&self, log: &MockLog, has_passed: bool) {
        if let (Some(_), Some(recording), Some(case)) =
            (&self.upstream, self.recordings.first(), &log.case)
        {
            let mut recorded = log.recording.recorded.lock();
            let own = recorded.extract_if(.., |(mock, _)| *mock == self.mock.name);
            recording.replace_case(
                case,
                own.map(|(_, exchange)| exchange).collect(),
                has_passed,
            );
        }
    }
}

//! This module collects what the mocks receive during one case or hook.

use std::{collections::VecDeque, mem, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value;

use super::{message::Request, recording::Progress, routes::RouteTable};
use crate::{
    client::TrafficLine,
    config::{Mock, Route},
    protocol::rules::quote,
    syntax::{document::Diagnostic, vars::Scope},
};

/// The number of latest lines that are kept for the transcript.
const LINE_LIMIT: usize = 1000;
/// The number of failures that are kept for one step.
const FAILURE_LIMIT: usize = 5;
/// The most bytes of requests that are kept for `expect.mock`.
const REQUESTS_LIMIT: usize = 64 << 20;
/// The bytes that a request counts for besides its body.
const REQUEST_OVERHEAD: usize = 1 << 10;

/// A request that a mock could not answer, or that a route forbids.
#[derive(Clone, Debug)]
pub struct MockFailure {
    /// The method and the path.
    pub subject: String,
    /// The explanation, which starts with a headline.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether nothing matched the request, so that allowing `unmatched-request` applies.
    pub is_unmatched: bool,
}

impl MockFailure {
    /// Creates a failure whose message says what the mock did with the request, and then `reason`.
    pub(super) fn new(mock: &Mock, request: &Request, verb: &str, mut reason: Diagnostic) -> Self {
        reason.message = format!(
            "the mock `{}` {verb} `{}`: {}",
            mock.name,
            quote(&request.request_line()),
            reason.message
        );
        Self {
            subject: request.subject(),
            diagnostics: vec![reason],
            is_unmatched: false,
        }
    }

    pub(super) fn unmatched(mock: &Mock, request: &Request, reason: Diagnostic) -> Self {
        Self {
            is_unmatched: true,
            ..Self::new(mock, request, "could not answer", reason)
        }
    }
}

/// The routes of one case or hook, and what the mocks have received while it runs.
pub struct MockLog {
    pub(super) routes: RouteTable,
    /// The mock that each route belongs to.
    pub(super) route_mocks: Vec<Arc<str>>,
    /// The variables that the routes see.
    pub(super) scope: Mutex<Scope>,
    pub(super) recording: Arc<Progress>,
    keeps_requests: bool,
    received: Mutex<Received>,
}

#[derive(Default)]
struct Received {
    /// Each request, with the name of its mock.
    requests: Vec<(Arc<str>, Arc<Value>)>,
    bytes: usize,
    lines: VecDeque<TrafficLine>,
    failures: Vec<MockFailure>,
}

impl MockLog {
    /// Creates a log. `route_mocks` names the mock of each route. The requests themselves are kept
    /// only if a step reads them.
    pub fn new(
        case: Option<Arc<str>>,
        routes: Arc<[Route]>,
        route_mocks: Vec<Arc<str>>,
        scope: &Scope,
        keeps_requests: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            scope: Mutex::new(if routes.is_empty() {
                Scope::default()
            } else {
                scope.clone()
            }),
            routes: RouteTable::new(routes),
            route_mocks,
            recording: Progress::new(case),
            keeps_requests,
            received: Mutex::default(),
        })
    }

    /// Lets the routes see the latest captures.
    pub fn update_scope(&self, scope: &Scope) {
        if !self.route_mocks.is_empty() {
            self.scope.lock().clone_from(scope);
        }
    }

    /// Returns the position that the next request will have.
    pub fn position(&self) -> usize {
        self.received.lock().requests.len()
    }

    /// Returns the requests to `mock` at `positions`.
    pub fn requests(&self, mock: &str, positions: std::ops::Range<usize>) -> Value {
        let received = self.received.lock();
        let requests = received.requests[positions]
            .iter()
            .filter(|(name, _)| **name == *mock);
        requests.map(|(_, request)| Value::clone(request)).collect()
    }

    /// Returns the latest requests and responses.
    pub fn lines(&self) -> Vec<TrafficLine> {
        Vec::from_iter(self.received.lock().lines.iter().cloned())
    }

    pub fn take_failures(&self) -> Vec<MockFailure> {
        mem::take(&mut self.received.lock().failures)
    }

    /// Returns each route with the name of its mock, and with whether a request has used it.
    pub fn routes(&self) -> impl Iterator<Item = (&Route, &str, bool)> {
        self.routes.iter().map(|(index, route)| {
            (
                route,
                &*self.route_mocks[index],
                self.routes.was_used(index),
            )
        })
    }

    pub(super) fn add_request(&self, mock: &Arc<str>, request: &Request) {
        let mut received = self.received.lock();
        if !self.keeps_requests || received.bytes > REQUESTS_LIMIT {
            return;
        }
        received
            .requests
            .push((Arc::clone(mock), Arc::clone(&request.value)));
        received.bytes += request.body.len() + REQUEST_OVERHEAD;
        if received.bytes > REQUESTS_LIMIT {
            let message = format!(
                "the requests to the mocks exceed the {} MiB that are kept for `expect.mock`",
                REQUESTS_LIMIT >> 20
            );
            received.failures.push(MockFailure {
                subject: request.subject(),
                diagnostics: vec![Diagnostic::new(message)],
                is_unmatched: false,
            });
        }
    }

    pub(super) fn add_line(&self, line: &TrafficLine) {
        let lines = &mut self.received.lock().lines;
        if lines.len() == LINE_LIMIT {
            lines.pop_front();
        }
        lines.push_back(line.clone());
    }

    pub(super) fn add_failure(&self, failure: &MockFailure) {
        let failures = &mut self.received.lock().failures;
        if failures.len() < FAILURE_LIMIT
            && failures
                .iter()
                .all(|known| known.subject != failure.subject)
        {
            failures.push(failure.clone());
        }
    }
}

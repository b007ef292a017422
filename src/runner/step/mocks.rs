//! This module connects a sequence of steps with the mocks: it installs the routes of the case, and
//! checks what the mocks received.

use std::{ops::Range, sync::Arc};

use serde_json::{Map, Value};

use super::CellContext;
use crate::{
    client::{Direction, TrafficLine},
    config::{Route, Step},
    mock::{MockFailure, MockLog, MockSet},
    plan::PlannedCase,
    protocol::rules::{Rule, Violation},
    runner::error::{CaseError, CaseErrorKind},
    syntax::{document::Diagnostic, vars::Scope},
};

/// The number of latest lines of the mocks' traffic that a failure shows.
const SHOWN_LINES: usize = 12;

/// The use of the mocks by one case, or by one hook of the whole cell.
pub struct CaseMocks<'a> {
    context: &'a CellContext<'a>,
    case: Option<&'a PlannedCase<'a>>,
    set: &'a MockSet,
    log: Arc<MockLog>,
    /// The position of the first request that belongs to the next step.
    position: usize,
    /// The position at which each background request was sent, by its name.
    background_positions: Vec<(String, usize)>,
}

impl<'a> CaseMocks<'a> {
    /// Installs the routes of `case`. Returns `None` if the project declares no mock.
    pub fn attach(
        context: &'a CellContext<'a>,
        case: Option<&'a PlannedCase<'a>>,
        scope: &Scope,
    ) -> Option<Self> {
        let (set, cell) = (context.env.mocks.as_deref()?, context.cell);
        let routes = case.map_or_else(Arc::default, |planned| Arc::clone(&planned.case.routes));
        let mock_of = |route: &Route| {
            let mock = context.run.launcher.project.mock_of(route);
            Arc::clone(
                &mock
                    .expect("the route's mock was checked when it was loaded")
                    .name,
            )
        };
        let route_mocks = routes.iter().map(mock_of).collect();
        let steps = case
            .into_iter()
            .flat_map(|planned| planned.case.steps.iter());
        let keeps_requests = steps
            .chain(cell.suite.all_hooks())
            .flat_map(Step::versions)
            .any(Step::reads_mocks);
        let log = MockLog::new(
            case.map(|planned| Arc::clone(&planned.name)),
            routes,
            route_mocks,
            scope,
            keeps_requests,
        );
        set.attach(&log);
        Some(Self {
            context,
            case,
            set,
            log,
            position: 0,
            background_positions: Vec::new(),
        })
    }

    /// Lets the case's routes see the latest captures.
    pub fn update_scope(&self, scope: &Scope) {
        self.log.update_scope(scope);
    }

    /// Returns the requests to each running mock since the previous step, if `step` reads them. For
    /// `await` and `cancel`, they begin with the background request.
    pub fn take_requests(&mut self, step: &Step) -> Option<Value> {
        let Range { mut start, end } = self.position..self.log.position();
        self.position = end;
        if let Some(name) = step.background() {
            self.background_positions.push((name.value.clone(), start));
        }
        if let Some(name) = step.action.background_name() {
            let sent = self
                .background_positions
                .iter()
                .rfind(|(other, _)| *other == name.value);
            start = sent.map_or(start, |(_, position)| *position);
        }
        step.reads_mocks().then(|| {
            let mocks = self.set.running().into_iter();
            Map::from_iter(mocks.map(|(mock, _)| {
                (
                    mock.name.to_string(),
                    self.log.requests(&mock.name, start..end),
                )
            }))
            .into()
        })
    }

    /// Puts the requests that a mock could not answer before the error of `outcome`, which they may
    /// have caused.
    pub fn check(&self, outcome: Result<(), CaseError>) -> Result<(), CaseError> {
        let failures = self
            .log
            .take_failures()
            .into_iter()
            .filter(|failure| !self.is_allowed(failure));
        let diagnostics = Vec::from_iter(failures.flat_map(|failure| failure.diagnostics));
        if diagnostics.is_empty() {
            return outcome;
        }
        let mut error = outcome
            .err()
            .unwrap_or_else(|| CaseError::new(CaseErrorKind::RuleViolated, Vec::new()));
        if error.kind == CaseErrorKind::ExpectationFailed {
            error.kind = CaseErrorKind::RuleViolated;
        }
        error.explanation.diagnostics.splice(..0, diagnostics);
        error.explanation.shared_cause = None;
        let is_parallel = |planned: &PlannedCase| {
            planned.case.options.parallel == Some(true) && !planned.case.is_isolated()
        };
        Err(match self.case.filter(|planned| is_parallel(planned)) {
            Some(_) => error.with(
                "note",
                "under `parallel = true`, another case may have caused the request",
            ),
            None => error,
        })
    }

    fn is_allowed(&self, failure: &MockFailure) -> bool {
        let violation = Violation::new(Rule::UnmatchedRequest, "").about(&failure.subject);
        let own = self.context.cell.server.map(|server| {
            self.case
                .map_or(server, |planned| planned.own_version(server))
        });
        let mut servers = self
            .case
            .into_iter()
            .flat_map(|planned| planned.servers.iter().copied())
            .chain(own);
        failure.is_unmatched && servers.any(|server| server.allows_violation(&violation))
    }

    /// Ends a case: checks that its routes and recorded writes were used, and keeps what it has recorded.
    pub fn finish_case(&self, outcome: Result<(), CaseError>) -> Result<(), CaseError> {
        if outcome.is_ok() {
            self.set.report_unused_writes(&self.log);
        }
        let outcome = self.check(outcome).and_then(|()| self.check_routes());
        self.set.finish_case(&self.log, outcome.is_ok());
        outcome
    }

    /// Fails if a route has checked nothing, because it was not used or its mock did not run.
    fn check_routes(&self) -> Result<(), CaseError> {
        let running = self.set.running();
        let problems = self.log.routes().filter_map(|(route, mock, was_used)| {
            let message = if running.iter().all(|(it, _)| *it.name != *mock) {
                format!("this route cannot be used: nothing in this cell has used `${{mock.{mock}.url}}`")
            } else if !was_used && route.times != Some(0) {
                format!("no request to the mock `{mock}` used this route")
            } else {
                return None;
            };
            Some(Diagnostic::at(&route.span, message))
        });
        match Vec::from_iter(problems) {
            none if none.is_empty() => Ok(()),
            diagnostics => Err(CaseError::new(
                CaseErrorKind::ExpectationFailed,
                diagnostics,
            )),
        }
    }

    /// Returns the latest requests and responses.
    pub fn lines(&self) -> Vec<TrafficLine> {
        self.log.lines()
    }

    /// Adds the latest requests and responses to `error`.
    pub fn describe(&self, error: CaseError) -> CaseError {
        let lines = self.log.lines();
        let omitted = lines.len().saturating_sub(SHOWN_LINES);
        let shown = lines[omitted..].iter().map(|line| match line.direction {
            Direction::ToMock => format!("→ {}", line.text),
            _ => format!("← {}", line.text),
        });
        let heading = (omitted > 0).then(|| "[… earlier ones are in the transcript]".to_owned());
        error.with(
            "upstream",
            Vec::from_iter(heading.into_iter().chain(shown)).join("\n"),
        )
    }
}

impl Drop for CaseMocks<'_> {
    fn drop(&mut self) {
        let mut failures = self.log.take_failures();
        failures.retain(|failure| !self.is_allowed(failure));
        self.set.keep_unclaimed(failures);
    }
}

//! A running server, and what is known of its tools.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use super::tools::{ToolIndex, ToolInfo};
use crate::{
    client::{CallError, Endpoint, Session},
    config::{Profile, Server},
    events::{Coverage, Event},
    protocol::{ListKind, Reply, rules::Violation},
    runner::{
        emitter::Emitter,
        error::{CaseError, ServerLoss},
    },
    syntax::document::Diagnostic,
};

pub struct RunningServer<'a> {
    pub session: Session,
    pub server: &'a Server,
    profile: &'a Profile,
    suite: Option<&'a Arc<str>>,
    emitter: &'a Emitter,
    pub(super) list_timeout: Duration,
    tools: RefCell<Result<Rc<ToolIndex>, CaseError>>,
    /// Something may have been written since the tools were listed.
    is_stale: Cell<bool>,
    /// A case has written to it, which a restart would not repeat.
    has_state: Cell<bool>,
    loss: Cell<Option<ServerLoss>>,
    offered: RefCell<BTreeSet<String>>,
    called: RefCell<BTreeSet<String>>,
}

impl<'a> RunningServer<'a> {
    pub async fn open(
        endpoint: &Endpoint,
        profile: &'a Profile,
        server: &'a Server,
        suite: Option<&'a Arc<str>>,
        emitter: &'a Emitter,
        list_timeout: Duration,
    ) -> Result<Self, CaseError> {
        let session = Session::connect(endpoint).await.map_err(|error| {
            emitter.findings(profile, server, suite, error.violations);
            CaseError::from(Diagnostic::at(&server.span, error.kind)).with("stderr", error.stderr)
        })?;
        if session.ignored_discover() {
            let text = format!(
                "{} ({}) does not answer `server/discover`, so it is tested under {}; set `protocol` to choose",
                server.name,
                profile.name,
                session.revision()
            );
            emitter.emit(Event::Note {
                word: "Protocol",
                text,
            });
        }
        Ok(Self {
            session,
            server,
            profile,
            suite,
            has_state: Cell::new(false),
            emitter,
            list_timeout,
            tools: RefCell::new(Ok(Rc::default())),
            is_stale: Cell::new(true),
            loss: Cell::new(None),
            offered: RefCell::default(),
            called: RefCell::default(),
        })
    }

    /// As last listed.
    pub fn tools(&self) -> Result<Rc<ToolIndex>, CaseError> {
        self.tools.borrow().clone()
    }

    /// Lists the tools again if `wanted` is not among them, and may have come meanwhile.
    pub async fn tools_for(&self, wanted: &str) -> Result<Rc<ToolIndex>, CaseError> {
        let is_missing = self.tools().is_ok_and(|tools| !tools.contains_key(wanted));
        if is_missing && (self.is_stale.get() || self.session.tools_changed()) {
            Box::pin(self.list_tools()).await?;
        }
        self.tools()
    }

    /// Fails only if the server is lost. Any other failure is kept for the cases that need the list.
    pub async fn list_tools(&self) -> Result<(), CaseError> {
        let listed = self.list(ListKind::Tools).await;
        self.is_stale.set(false);
        let listed = listed.and_then(|listed| match listed {
            None if self.session.offers("tools") => {
                let message = "the tools could not be listed: the server declares them, but answered \"method not found\"";
                Err(Diagnostic::at(&self.server.span, message).into())
            }
            listed => Ok(ToolIndex::from_iter(listed.into_iter().flatten().filter_map(ToolInfo::from_definition))),
        });
        let tools = match listed {
            Err(case_error) if case_error.loss().is_some() => return Err(case_error),
            Err(case_error) => {
                Err(case_error.shared_by(&format!("{}::{}", self.profile.name, self.server.name)))
            }
            Ok(tools) => {
                self.offered.borrow_mut().extend(tools.keys().cloned());
                Ok(Rc::new(tools))
            }
        };
        *self.tools.borrow_mut() = tools;
        Ok(())
    }

    /// Reports the violations that the server does not allow.
    pub fn report(&self, violations: impl IntoIterator<Item = Violation>) {
        self.emitter
            .findings(self.profile, self.server, self.suite, violations);
    }

    /// Takes note of a crash or a hang.
    pub fn note(&self, outcome: &Result<Reply, CallError>) {
        let loss = match outcome {
            Err(CallError::Crashed(_)) => ServerLoss::Crash,
            Err(CallError::TimedOut(_) | CallError::Stalled(_)) => ServerLoss::Timeout,
            Err(CallError::NotSent(_)) => self.loss.get().unwrap_or(ServerLoss::Earlier),
            _ => return,
        };
        if self.loss.get() != Some(ServerLoss::Crash) {
            self.loss.set(Some(loss));
        }
    }

    /// Marks the list of tools as possibly outdated, after a request that may have written.
    pub fn invalidate_tools(&self) {
        self.is_stale.set(true);
    }

    /// Returns whether a case has written to the server. A restart would discard that state.
    pub fn has_state(&self) -> bool {
        self.has_state.get()
    }

    /// Records that a case has written to the server.
    pub fn mark_has_state(&self) {
        self.has_state.set(true);
    }

    pub fn note_tested(&self, tool: &str) {
        let mut called = self.called.borrow_mut();
        if !called.contains(tool) {
            called.insert(tool.to_owned());
        }
    }

    pub fn is_lost(&self) -> bool {
        self.loss.get().is_some() || self.session.has_ended()
    }

    /// The same as closing, for a server whose trouble is known already.
    pub async fn abandon(&self) {
        self.loss.set(Some(ServerLoss::Crash));
        self.close().await;
    }

    /// Stops the server, and reports what belongs to no case.
    pub async fn close(&self) {
        let violations = match self.loss.get() {
            Some(ServerLoss::Crash) => self.session.abort().await,
            Some(ServerLoss::Timeout | ServerLoss::Stall) => {
                self.session.close_after_timeout().await
            }
            Some(ServerLoss::Earlier) | None => self.session.close().await,
        };
        self.report(violations);
        self.emitter.emit(Event::Coverage(Coverage {
            profile: Arc::clone(&self.profile.name),
            server: Arc::clone(&self.server.name),
            offered: self.offered.take(),
            called: self.called.take(),
        }));
    }
}

/// The servers of a cell, or why each did not start.
#[derive(Default)]
pub struct ServerMap<'a>(pub Vec<(&'a Server, Result<RunningServer<'a>, CaseError>)>);

impl<'a> ServerMap<'a> {
    pub fn get(&self, server: &Server) -> Result<&RunningServer<'a>, CaseError> {
        let found = self.0.iter().find(|(known, _)| known.name == server.name);
        let (_, connection) = found.ok_or_else(CaseError::stopped)?;
        connection.as_ref().map_err(CaseError::clone)
    }

    pub fn iter(&self) -> impl Iterator<Item = &RunningServer<'a>> {
        self.0.iter().flat_map(|(_, connection)| connection)
    }
}

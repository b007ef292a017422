//! A running server, and what is known of its tools.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use serde_json::Value;

use crate::{
    client::{CallError, Endpoint, Session},
    config::{Profile, Server},
    events::{Coverage, Event},
    protocol::{
        ListKind, Reply, Revision,
        rules::{OutputSchema, Violation},
    },
    runner::{
        Emitter,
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
    pub list_timeout: Duration,
    tools: RefCell<Result<Rc<ToolIndex>, CaseError>>,
    /// Something may have been written since the tools were listed.
    is_stale: Cell<bool>,
    /// A case has written to it, which a restart would not repeat.
    pub has_state: Cell<bool>,
    loss: Cell<Option<ServerLoss>>,
    offered: RefCell<BTreeSet<String>>,
    called: RefCell<BTreeSet<String>>,
}

pub type ToolIndex = BTreeMap<String, ToolInfo>;

pub struct ToolInfo {
    pub is_read_only: bool,
    output_schema: Value,
    compiled: OnceCell<Option<OutputSchema>>,
}

impl ToolInfo {
    fn new(mut listed: Value) -> Option<(String, Self)> {
        let name = listed["name"].as_str()?.to_owned();
        let tool = Self {
            is_read_only: crate::protocol::is_read_only(&listed),
            output_schema: listed["outputSchema"].take(),
            compiled: OnceCell::new(),
        };
        Some((name, tool))
    }

    pub fn check_output(
        &self,
        name: &str,
        result: &Value,
        revision: Revision,
    ) -> Option<Violation> {
        let schema = self
            .compiled
            .get_or_init(|| OutputSchema::compile(&self.output_schema, revision));
        schema.as_ref()?.check(name, result)
    }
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
            listed => Ok(ToolIndex::from_iter(listed.into_iter().flatten().filter_map(ToolInfo::new))),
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

    pub fn note_write(&self) {
        self.is_stale.set(true);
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
    pub fn to(&self, server: &Server) -> Result<&RunningServer<'a>, CaseError> {
        let found = self.0.iter().find(|(known, _)| known.name == server.name);
        let (_, connection) = found.ok_or_else(CaseError::stopped)?;
        connection.as_ref().map_err(CaseError::clone)
    }

    pub fn iter(&self) -> impl Iterator<Item = &RunningServer<'a>> {
        self.0.iter().flat_map(|(_, connection)| connection)
    }
}

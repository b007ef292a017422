//! Work on each server that needs no cases, with one result for each server and profile.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::join_all;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{locks::Locks, test_runner::unless};
use crate::{
    client::Endpoint,
    config::{AD_HOC, Profile, Server},
    events::{CaseResult, Event, Outcome, Skip, SkipCause},
    expect::portable::PathRedactor,
    plan::ServerTarget,
    protocol::rules::Violation,
    runner::{
        Launcher,
        error::{CaseError, CaseErrorKind},
        servers::{server::RunningServer, test_env::TestEnv},
    },
    secrets::Masking,
    syntax::document::Diagnostic,
    util::{shell, text},
};

/// A round of visits.
pub struct PerServerRunner {
    /// Stands for the suite in a result's id, as in `dba::check::warehouse`.
    pub command: &'static str,
    pub jobs: usize,
    pub timeout: Option<Duration>,
    pub deny_skips: bool,
    /// The words of a command that runs with the same settings, but for the choice of servers.
    pub rerun: Vec<String>,
}

/// One server under one profile, built and ready to be started, as often as need be.
pub struct ServerContext<'a> {
    pub launcher: &'a Launcher<'a>,
    pub profile: &'a Profile,
    pub server: &'a Server,
    /// For one request.
    pub timeout: Duration,
    pub site: TestEnv<'a>,
}

impl<'a> ServerContext<'a> {
    pub fn new(
        launcher: &'a Launcher<'a>,
        target: &ServerTarget<'a>,
        timeout: Option<Duration>,
    ) -> Result<Self, CaseError> {
        let ServerTarget {
            profile, server, ..
        } = *target;
        Ok(Self {
            launcher,
            profile,
            server,
            timeout: launcher.request_timeout(timeout, server),
            site: TestEnv::new(launcher, profile, &[], Some(server))?,
        })
    }

    pub async fn endpoint(&self) -> Result<Endpoint, CaseError> {
        self.site
            .endpoint(self.server, self.site.scope(), json!({}))
            .await
    }

    /// Starts the server. Close the connection, or what it broke outside any call goes unreported.
    pub async fn connect(&self) -> Result<RunningServer<'a>, CaseError> {
        self.connect_to(&self.endpoint().await?).await
    }

    pub async fn with_connection<T>(
        &self,
        work: impl AsyncFnOnce(&RunningServer<'a>) -> Result<T, CaseError>,
    ) -> Result<T, CaseError> {
        let connection = self.connect().await?;
        let outcome = work(&connection).await;
        connection.close().await;
        outcome
    }

    pub async fn connect_to(&self, endpoint: &Endpoint) -> Result<RunningServer<'a>, CaseError> {
        let emitter = &self.launcher.emitter;
        let opened = RunningServer::open(
            endpoint,
            self.profile,
            self.server,
            None,
            emitter,
            self.timeout,
        )
        .await;
        opened.map_err(|case_error| {
            case_error.during(&format!("`{}` did not start", self.server.name))
        })
    }

    /// Returns the function that makes text fit to be committed: without secrets, and without
    /// anything of this machine or run.
    pub fn portable_text(&self) -> impl Fn(&str) -> String {
        let site = self.site.for_stored_text(self.site.scope());
        let has_distinct_root = self.has_distinct_root();
        move |text| {
            let root = has_distinct_root.then_some(&*site.root);
            PathRedactor {
                secrets: &site.secrets,
                tmp: &site.tmp,
                root,
                ports: &site.ports,
                bare_ports: false,
            }
            .text(text)
        }
    }

    /// Makes text as it stands in a file of format 1.
    pub fn format_1_text(&self, text: &str) -> String {
        let text = self.site.generalize(
            &self
                .launcher
                .emitter
                .secrets
                .mask_for(Masking::Format1, text),
        );
        if self.has_distinct_root() {
            text.replace(&*self.launcher.project.root.to_string_lossy(), "${root}")
        } else {
            text
        }
    }

    /// A root such as `/app` also starts paths that have nothing to do with it.
    fn has_distinct_root(&self) -> bool {
        self.launcher.project.root.iter().count() > 2
    }

    /// What a case gives as its `server`. One from the command line has no name there.
    pub fn server_key(&self) -> Option<&str> {
        Some(&*self.server.name).filter(|name| *name != AD_HOC)
    }

    pub fn title(&self) -> String {
        format!("{} ({})", self.server.name, self.profile.name)
    }

    /// A server that broke a rule must not be shown as passed.
    fn verdict(&self) -> Result<(), CaseError> {
        let broken = self
            .launcher
            .emitter
            .broken_rules(self.profile, self.server);
        if broken.is_empty() {
            return Ok(());
        }
        let message = format!(
            "`{}` breaks {}; see the findings",
            self.server.name,
            text::quoted_list(broken.iter().map(|rule| rule.id()))
        );
        Err(CaseError::new(
            CaseErrorKind::BrokeRule,
            vec![Diagnostic::new(message)],
        ))
    }

    /// Reports the violations that the server does not allow.
    pub fn report(&self, violations: impl IntoIterator<Item = Violation>) {
        self.launcher
            .emitter
            .findings(self.profile, self.server, None, violations);
    }
}

impl PerServerRunner {
    /// Does `work` on every target, side by side. An interrupt drops the work that is under way.
    pub async fn run<'a>(
        &self,
        launcher: &'a Launcher<'a>,
        targets: &[ServerTarget<'a>],
        interrupt: &CancellationToken,
        work: impl AsyncFn(&ServerContext<'a>) -> Result<(), CaseError>,
    ) {
        let mut profiles: Vec<_> = targets
            .iter()
            .map(|target| Arc::clone(&target.profile.name))
            .collect();
        profiles.dedup();
        launcher.emitter.emit(Event::Started {
            cases: targets.len(),
            cells: targets.len(),
            profiles,
        });
        let (locks, slots) = (
            Locks::default(),
            Semaphore::new(self.jobs.min(targets.len())),
        );
        let visit = async |target: &ServerTarget<'a>, began: &mut Option<Instant>| {
            launcher.build_server(target.server).await?;
            let _admitted = (
                locks
                    .take(target.server.locks.iter().cloned().collect())
                    .await,
                slots.acquire().await,
            );
            *began = Some(Instant::now());
            let visit = ServerContext::new(launcher, target, self.timeout)?;
            work(&visit).await?;
            visit.verdict()
        };
        let visits = targets.iter().enumerate().map(async |(index, target)| {
            let mut began = None;
            let outcome = match &target.skip {
                Some(skip) if self.deny_skips => {
                    let diagnostic =
                        Diagnostic::new(format!("{}, and `--deny-skips` is given", skip.reason));
                    self.failure(
                        launcher,
                        target,
                        CaseError::new(CaseErrorKind::Unmet, vec![diagnostic]),
                    )
                }
                Some(skip) => Outcome::Skip(skip.clone()),
                None => match unless(interrupt, visit(target, &mut began)).await.flatten() {
                    Ok(()) => Outcome::Pass,
                    Err(case_error) => self.failure(launcher, target, case_error),
                },
            };
            let duration = began.map_or(Duration::ZERO, |began| began.elapsed());
            launcher.emitter.emit(Event::Finished(Box::new(
                self.result(index, target, outcome, duration),
            )));
        });
        join_all(visits).await;
    }

    fn failure(
        &self,
        launcher: &Launcher,
        target: &ServerTarget,
        case_error: CaseError,
    ) -> Outcome {
        let mut explanation = *case_error.explanation;
        let server = (&*target.server.name != AD_HOC).then_some(["--server", &target.server.name]);
        let choice = ["--profile", &target.profile.name]
            .into_iter()
            .chain(server.into_iter().flatten());
        explanation.rerun = Some(shell::join(
            self.rerun.iter().map(String::as_str).chain(choice),
        ));
        match case_error.kind {
            CaseErrorKind::Unmet | CaseErrorKind::BrokeRule => {
                Outcome::Fail(launcher.emitter.explain(explanation))
            }
            CaseErrorKind::Error | CaseErrorKind::Lost(_) | CaseErrorKind::Excused => {
                Outcome::Error(launcher.emitter.explain(explanation))
            }
            CaseErrorKind::Stopped => Outcome::Skip(Skip {
                reason: "interrupted".to_owned(),
                cause: SkipCause::NotRun,
            }),
        }
    }

    fn result(
        &self,
        index: usize,
        ServerTarget {
            profile, server, ..
        }: &ServerTarget,
        outcome: Outcome,
        duration: Duration,
    ) -> CaseResult {
        CaseResult {
            index,
            profile: Arc::clone(&profile.name),
            suite: self.command.into(),
            name: server.name.to_string(),
            server: Some(Arc::clone(&server.name)),
            tool: None,
            file: Arc::clone(server.span.file()),
            line: server.span.line(),
            outcome,
            duration,
            attempts: 1,
            response_length: 0,
            warnings: Vec::new(),
        }
    }
}

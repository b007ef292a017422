//! This module lets a command such as `check` or `fuzz` start one server, without a suite.

use std::time::Duration;

use serde_json::json;

use super::{launcher::Launcher, server::RunningServer, test_env::TestEnv};
use crate::{
    client::Endpoint,
    config::{AD_HOC, Profile, Server},
    expect::portable::PathRedactor,
    plan::ServerTarget,
    protocol::rules::Violation,
    runner::error::{CaseError, CaseErrorKind},
    secrets::Masking,
    syntax::document::Diagnostic,
    util::text,
};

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
        let site = self.site.snapshot_context(self.site.scope());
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
    pub fn check_findings(&self) -> Result<(), CaseError> {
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

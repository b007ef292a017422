//! Profiles times servers: the plan of the commands that go without cases.

use std::sync::Arc;

use super::{CellScope, Filter, scope::skip_without, select::select_profiles};
use crate::{
    config::{AD_HOC, Profile, Project, Server},
    events::Skip,
    syntax::vars::Environment,
};

/// One server under one profile.
#[derive(Clone, Debug)]
pub struct ServerTarget<'p> {
    pub profile: &'p Profile,
    pub server: &'p Server,
    /// What `require-env` asks for.
    pub skip: Option<Skip>,
}

/// A server from the command line stands in for all that the files declare.
pub fn targets<'p>(
    project: &'p Project,
    filter: &Filter,
    environment: &Arc<Environment>,
) -> Vec<ServerTarget<'p>> {
    let mut targets = Vec::new();
    for profile in select_profiles(project, &filter.profiles) {
        let environment = CellScope::sketch(project, profile, &[], environment)
            .scope
            .environment;
        let ad_hoc = profile.servers.get(AD_HOC);
        let servers = profile
            .servers
            .values()
            .filter(|server| ad_hoc.is_none_or(|only| only.name == server.name));
        targets.extend(
            servers
                .filter(|server| filter.accepts_server(server))
                .map(|server| ServerTarget {
                    profile,
                    server,
                    skip: skip_without(
                        profile
                            .require_env
                            .iter()
                            .chain(&server.require_env)
                            .chain(required_beside(project, server)),
                        &environment,
                    ),
                }),
        );
    }
    targets
}

/// A server that a suite declares for itself is likely to need what that suite requires.
fn required_beside<'p>(project: &'p Project, server: &Server) -> impl Iterator<Item = &'p String> {
    let home = project
        .suites
        .iter()
        .find(|suite| project.shown(&suite.path) == **server.span.file());
    home.into_iter()
        .flat_map(|suite| &suite.group.options.require_env)
}

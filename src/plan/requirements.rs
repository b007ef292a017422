//! This module checks what a case requires of its servers and of the environment.

use std::sync::Arc;

use super::{Cell, CellScope, logins::skip_for_missing_login, scope::skip_for_missing_env};
use crate::{
    config::{Action, Case, Project, Server, Step, Watch},
    events::{Skip, SkipCause},
    syntax::{
        document::{Diagnostic, Span},
        vars::Environment,
    },
};

/// Fails if the case needs the process of a server that has only a `url`.
pub(super) fn check_processes(
    cell: &Cell,
    case: &Case,
    servers: &[&Server],
) -> Result<(), Diagnostic> {
    let Some(first_external) = servers.iter().find(|server| server.launch.is_none()) else {
        return Ok(());
    };
    let error = |span: &Span, requirement: &str, server: &Server| {
        let message = format!(
            "{requirement}, but under profile `{}` the server `{}` has only a `url`",
            cell.profile.name, server.name
        );
        Err(Diagnostic::at(span, message)
            .help("exclude the case from that profile with `exclude-profiles`"))
    };
    if let Some(span) = &case.options.isolated {
        return error(
            span,
            "`isolated` requires a separate server process",
            first_external,
        );
    }
    for (step, server) in
        steps_with_servers(cell, case, servers).filter(|(_, server)| server.launch.is_none())
    {
        let key = match &step.action {
            Action::Stop(_) => "`stop`",
            Action::Handshake if step.expect.checks_exit() => "`expect.exit`",
            action if matches!(action.watch(), Some(Watch::Stderr)) => "waiting for stderr",
            _ => continue,
        };
        return error(
            &step.span,
            &format!("{key} requires the server's process"),
            server,
        );
    }
    Ok(())
}

/// Returns the reason why the case cannot run in this cell, if there is one.
pub(super) fn find_skip(
    project: &Project,
    cell: &Cell,
    case: &Case,
    servers: &[&Server],
    environment: &Arc<Environment>,
) -> Option<Skip> {
    let wrong_transport = || {
        steps_with_servers(cell, case, servers)
            .find_map(|(step, server)| transport_mismatch(step, server))
    };
    if let Some(reason) = case.options.skip.clone().or_else(wrong_transport) {
        return Some(Skip {
            reason,
            cause: SkipCause::Requested,
        });
    }
    let required = (case
        .options
        .require_env
        .iter()
        .chain(&cell.profile.require_env))
    .chain(servers.iter().flat_map(|server| &server.require_env));
    skip_for_missing_env(required, environment).or_else(|| {
        let vars = &cell.suite.settings.vars;
        let scope = || CellScope::with_placeholders(project, cell.profile, vars, environment);
        (servers.iter()).find_map(|server| skip_for_missing_login(cell.profile, server, scope))
    })
}

fn transport_mismatch(step: &Step, server: &Server) -> Option<String> {
    let (key, needed, used) = match (&server.url, &step.action) {
        (Some(_), Action::Stop(None)) => ("`stop = \"stdin\"`", "stdio", "HTTP"),
        (None, _) if !step.request_options().headers.is_empty() => ("`headers`", "HTTP", "stdio"),
        (None, _) if step.request_options().omits_credentials => ("`auth`", "HTTP", "stdio"),
        (None, _) if step.reads_http() => ("checking `status` or `headers`", "HTTP", "stdio"),
        _ => return None,
    };
    Some(format!(
        "{key} needs {needed}, and `{}` uses {used}",
        server.name
    ))
}

/// Returns the steps of the case and of its hooks that use a server, each with the one among
/// `servers`.
fn steps_with_servers<'a>(
    cell: &'a Cell,
    case: &'a Case,
    servers: &'a [&Server],
) -> impl Iterator<Item = (&'a Step, &'a Server)> {
    case.steps
        .iter()
        .chain(cell.suite.all_hooks())
        .filter_map(|step| {
            let name = &cell.server_for(step)?.name;
            let server = servers.iter().find(|server| server.name == *name)?;
            Some((step.for_profile(&cell.profile.name), *server))
        })
}

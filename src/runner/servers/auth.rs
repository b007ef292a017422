//! This module gives a server's endpoint the source of its OAuth tokens.

use std::sync::Arc;

use super::launcher::Launcher;
use crate::{
    client::{
        HttpTarget,
        auth::{AuthSettings, Authorizer, Authorizers, StoredLogin},
    },
    config::Server,
    plan,
    syntax::{document::Diagnostic, vars::Scope},
    util::http_url,
};

/// Returns the authorizer for `target` among `authorizers`, if the server uses OAuth.
pub fn authorizer(
    launcher: &Launcher,
    authorizers: &Authorizers,
    server: &Server,
    target: &HttpTarget,
    scope: &Scope,
) -> Result<Option<Arc<Authorizer>>, Diagnostic> {
    let settings = match &server.auth {
        Some(auth) => auth.expand(scope, &launcher.project.root)?,
        None if plan::takes_login(server) && uses_login(target) => AuthSettings::default(),
        None => return Ok(None),
    };
    let secrets = &launcher.emitter.secrets;
    for secret in settings.client_secret.iter().chain(&settings.private_key) {
        secrets.learn_credential(secret);
    }
    let found = authorizers.get(target, settings, secrets);
    found
        .map(Some)
        .map_err(|message| Diagnostic::at(&server.span, message))
}

/// Returns whether `login --url` was run for a server from `--url` that has no other credentials.
fn uses_login(target: &HttpTarget) -> bool {
    let mut names = target.headers.iter().map(|(name, _)| name);
    !names.any(|name| name.eq_ignore_ascii_case("authorization"))
        && http_url::parse(&target.url).is_ok_and(|url| {
            url.password().is_none()
                && StoredLogin::locate(&url, &AuthSettings::default()).is_ok_and(|it| it.exists())
        })
}

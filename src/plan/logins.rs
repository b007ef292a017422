//! This module finds the stored login that a server needs, before anything runs.

use super::CellScope;
use crate::{
    client::auth::{Grant, StoredLogin},
    config::{AD_HOC, Profile, Server},
    events::{Skip, SkipCause},
    util::{http_url, shell},
};

/// The login of a server.
pub enum Login {
    /// The login is at this place, or will be after `login`.
    At(StoredLogin),
    /// The URL has a free port, so a token for it would be of no use in another run.
    Impossible,
}

/// The explanation of [`Login::Impossible`].
pub const NO_FIXED_URL: &str = "`cargo mcp-test login` needs a URL that does not change; use a \
    fixed port, `approve = \"redirect\"` or `grant = \"client-credentials\"`";

/// Returns whether `login` applies to the server. A server from `--url` has `auth = {}` for it.
pub fn takes_login(server: &Server) -> bool {
    match &server.auth {
        Some(auth) => auth.grant == Grant::Login,
        None => *server.name == *AD_HOC && server.url.is_some(),
    }
}

/// Locates the server's login. Returns `None` if it takes none, or if that needs a value that is
/// missing or not known yet.
pub fn find_login(server: &Server, cell_scope: impl FnOnce() -> CellScope) -> Option<Login> {
    if !takes_login(server) {
        return None;
    }
    let mut scope = cell_scope().scope;
    scope.define_defaults(&server.vars);
    let url = http_url::parse(&scope.text(server.url.as_ref()?).ok()?).ok()?;
    if url.port() == Some(0) {
        return Some(Login::Impossible);
    }
    let auth = server.auth.clone().unwrap_or_default();
    let stored = StoredLogin::locate(&url, &auth.identity(&scope).ok()?);
    stored.ok().map(Login::At)
}

/// Returns the skip for a server that needs a login, and has none.
pub(super) fn skip_for_missing_login(
    profile: &Profile,
    server: &Server,
    cell_scope: impl FnOnce() -> CellScope,
) -> Option<Skip> {
    server.auth.as_ref()?;
    let advice = match find_login(server, cell_scope)? {
        Login::At(stored) if stored.exists() => return None,
        Login::At(_) => {
            let flags = shell::join(["--profile", &profile.name, "--server", &server.name]);
            format!("run `cargo mcp-test login {flags}`")
        }
        Login::Impossible => NO_FIXED_URL.to_owned(),
    };
    Some(Skip {
        reason: format!("there is no login for `{}`; {advice}", server.name),
        cause: SkipCause::MissingLogin,
    })
}

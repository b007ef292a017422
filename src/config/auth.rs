//! This module reads a server's `auth` table.

use std::{fs, path::Path};

use serde_json::Value;

use super::{
    keys::{self, Key},
    value_schemas,
};
use crate::{
    client::auth::{AuthSettings, Grant},
    secrets::Secrets,
    syntax::{
        document::{Diagnostic, Diagnostics, Fields, Node},
        vars::{Scope, Text},
    },
    util::http_url,
};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    Key::new("grant", || value_schemas::choice(GRANTS), "How tokens are obtained. \"authorization-code\" by default."),
    Key::new("client-id", value_schemas::string, "A client that the authorization server knows. Without one, the client registers itself."),
    Key::new("client-secret", value_schemas::string, "The secret of that client."),
    Key::new("private-key", value_schemas::string, "The key of that client: PEM text, or the path of a PEM file."),
    Key::new("client-metadata-url", value_schemas::string, "The HTTPS URL of a client metadata document, to use as the client id."),
    Key::new("scopes", value_schemas::names, "The scopes to ask for, in place of those that the server advertises. They are never widened."),
    Key::new("approve", || value_schemas::choice(APPROVALS), "\"login\" uses what `cargo mcp-test login` stored. \"redirect\" follows the authorization URL without a browser."),
];

const GRANTS: &[(&str, Grant)] = &[
    ("authorization-code", Grant::Login),
    ("client-credentials", Grant::ClientCredentials),
];
const APPROVALS: &[(&str, Grant)] = &[("login", Grant::Login), ("redirect", Grant::Redirect)];
const PEM_START: &str = "-----BEGIN ";

/// The OAuth settings of a server.
#[derive(Clone, Debug, Default)]
pub struct Auth {
    pub grant: Grant,
    client_id: Option<Text>,
    client_secret: Option<Text>,
    private_key: Option<Text>,
    client_metadata_url: Option<Text>,
    scopes: Option<Vec<Text>>,
}

pub(super) fn schema() -> Value {
    keys::schema(&[KEYS])
}

impl Auth {
    /// Reads the `auth` key of a server, and reports the server's keys that contradict it.
    pub(super) fn read_in(server: &mut Fields) -> Option<Self> {
        if !server.has("url") {
            server.forbid(
                &["auth"],
                r#"requires `url`; a profile can remove it with `unset = ["auth"]`"#,
            );
        }
        let headers = server.node("headers").map(Node::entries_or_empty);
        let mut headers = headers.unwrap_or_default().iter();
        if headers.any(|header| header.key.eq_ignore_ascii_case("authorization")) {
            server.forbid(
                &["auth"],
                r#"cannot be used with the header `Authorization`; a profile can remove either, as in `unset = ["auth"]`"#,
            );
        }
        server.nested("auth", Self::read)
    }

    pub(super) fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<Self> {
        let mut fields = keys::open(node, "`auth`", &[KEYS], diagnostics)?;
        let grant = match fields.get("grant", |node| node.choice(GRANTS)) {
            Some(Grant::ClientCredentials) => {
                let reason = r#"cannot be used with `grant = "client-credentials"`"#;
                fields.forbid(&["approve"], reason);
                Some(Grant::ClientCredentials)
            }
            _ => fields.get("approve", |node| node.choice(APPROVALS)),
        };
        if fields.has("client-id") {
            fields.forbid(&["client-metadata-url"], "cannot be used with `client-id`");
        } else {
            fields.forbid(&["client-secret"], "requires `client-id`");
            if !fields.has("client-metadata-url") {
                let reason = "requires `client-id` or `client-metadata-url`";
                fields.forbid(&["private-key"], reason);
            }
        }
        if fields.has("client-secret") {
            fields.forbid(&["private-key"], "cannot be used with `client-secret`");
        }
        Some(Self {
            grant: grant.unwrap_or_default(),
            client_id: fields.get("client-id", Text::read),
            client_secret: fields.get("client-secret", Text::read),
            private_key: fields.get("private-key", Text::read),
            client_metadata_url: fields.get("client-metadata-url", read_metadata_url),
            scopes: fields.list("scopes", Text::read),
        })
    }

    /// Calls `visit` with every string that may contain variables.
    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        let client = [
            &self.client_id,
            &self.client_secret,
            &self.private_key,
            &self.client_metadata_url,
        ];
        let scopes = self.scopes.iter().flatten();
        client.into_iter().flatten().chain(scopes).for_each(visit);
    }

    /// Expands the keys that say who the client is, without its secret or key.
    pub fn identity(&self, scope: &Scope) -> Result<AuthSettings, Diagnostic> {
        let document = self.client_metadata_url.as_ref().map(|text| {
            let url = scope.text(text)?;
            check_metadata_url(&url, text).map(|()| url)
        });
        let scopes = self.scopes.as_ref().map(|texts| {
            let mut scopes = Vec::new();
            for text in texts {
                scopes.extend(scope.text(text)?.split_whitespace().map(str::to_owned));
            }
            Ok::<_, Diagnostic>(scopes)
        });
        let client_id = self.client_id.as_ref().map(|text| scope.text(text));
        Ok(AuthSettings {
            grant: self.grant,
            client_id: client_id.transpose()?,
            client_metadata_url: document.transpose()?,
            scopes: scopes.transpose()?,
            ..AuthSettings::default()
        })
    }

    /// Expands every key, and reads the private key if it is a path, which is relative to `root`.
    pub fn expand(&self, scope: &Scope, root: &Path) -> Result<AuthSettings, Diagnostic> {
        let secret = self.client_secret.as_ref().map(|text| scope.text(text));
        let key = self.private_key.as_ref().map(|text| {
            let value = scope.text(text)?;
            if value.contains(PEM_START) {
                // Variables of one line often have the line breaks escaped.
                return Ok(value.replace("\\n", "\n"));
            }
            // The value is not quoted, because it may be a key in another format.
            fs::read_to_string(root.join(value)).map_err(|error| {
                let message = format!("could not read the file of `private-key`: {error}");
                Diagnostic::at(&text.span, message).help("give PEM text, or the path of a PEM file")
            })
        });
        Ok(AuthSettings {
            client_secret: secret.transpose()?,
            private_key: key.transpose()?,
            ..self.identity(scope)?
        })
    }
}

/// Registers the secrets that are written out in an `auth` table.
pub(super) fn register_secrets(table: &Node, secrets: &Secrets) {
    let literal = |key| Some(Text::read(table.get(key)?).ok()?.as_literal()?.to_owned());
    if let Some(secret) = literal("client-secret") {
        secrets.learn("client-secret", &secret);
    }
    if let Some(key) = literal("private-key").filter(|key| key.contains(PEM_START)) {
        secrets.learn("private-key", &key);
    }
}

fn read_metadata_url(node: &Node) -> Result<Text, Diagnostic> {
    let text = Text::read(node)?;
    if let Some(url) = text.as_literal() {
        check_metadata_url(url, &text)?;
    }
    Ok(text)
}

fn check_metadata_url(url: &str, written: &Text) -> Result<(), Diagnostic> {
    if http_url::parse(url).is_ok_and(|url| url.scheme() == "https" && url.path() != "/") {
        return Ok(());
    }
    let message = "invalid `client-metadata-url`: expected an `https://` URL with a path";
    Err(Diagnostic::at(&written.span, message))
}

//! These types hold a server's `auth` table, after its variables were expanded.

/// The way in which the first token is obtained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Grant {
    /// An authorization code, which the user approved under `cargo mcp-test login`.
    #[default]
    Login,
    /// An authorization code, from an issuer that redirects without asking anyone.
    Redirect,
    ClientCredentials,
}

/// The identity that the client has for a server.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct AuthSettings {
    pub grant: Grant,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The key, as PEM text.
    pub private_key: Option<String>,
    pub client_metadata_url: Option<String>,
    /// The scopes to ask for. With `None`, the server chooses them.
    pub scopes: Option<Vec<String>>,
}

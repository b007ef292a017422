//! This module keeps logins in the user's state directory, with one file for each.

use std::{
    env,
    fs::{self, DirBuilder, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use url::Url;

use super::{AuthError, AuthSettings, FlowStep, credentials::Credentials};

const FORMAT: u64 = 1;

/// The place of the login for one URL, client and set of scopes. The file may not exist.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct StoredLogin {
    /// The file, in a directory that has all logins for the URL.
    path: PathBuf,
}

impl StoredLogin {
    pub fn locate(url: &Url, settings: &AuthSettings) -> Result<Self, AuthError> {
        let state = state_dir().ok_or_else(|| {
            let reason = "could not find the home directory; set HOME or XDG_STATE_HOME";
            AuthError::new(FlowStep::Login, reason)
        })?;
        let mut scopes = settings.scopes.clone();
        if let Some(scopes) = &mut scopes {
            scopes.sort();
        }
        let identity = json!([settings.client_id, settings.client_metadata_url, scopes]);
        let logins = state.join(env!("CARGO_PKG_NAME")).join("logins");
        let file = format!("{}.json", hash(&identity.to_string()));
        Ok(Self {
            path: logins.join(hash(url.as_str())).join(file),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.path.is_file()
    }

    /// Removes the login, and returns whether there was one.
    pub fn remove(&self) -> Result<bool, AuthError> {
        match fs::remove_file(&self.path) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(self.error("remove", &error)),
        }
    }

    /// Returns the logins for the same URL, whatever their client and scopes.
    pub fn with_same_url(&self) -> Vec<Self> {
        let entries = fs::read_dir(self.dir()).into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        paths
            .filter(|path| path.extension().is_some_and(|it| it == "json"))
            .map(|path| Self { path })
            .collect()
    }

    pub(super) fn load(&self) -> Result<Credentials, AuthError> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(AuthError::new(FlowStep::Login, "there is no login"));
            }
            read => read.map_err(|error| self.error("read", &error))?,
        };
        // The parser's errors are not shown, because they may quote a token.
        let file: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if let Some(format) = file["format"].as_u64().filter(|format| *format != FORMAT) {
            let reason = format!("it has format {format}, and this version reads format {FORMAT}");
            return Err(self.error("read", &reason));
        }
        serde_json::from_value(file).map_err(|_| self.error("read", &"it is not a valid login"))
    }

    pub(super) fn save(&self, url: &Url, credentials: &Credentials) -> Result<(), AuthError> {
        let mut contents = json!(credentials);
        contents["format"] = FORMAT.into();
        // This is only for a person who looks at the file. The rest of a URL may have secrets.
        contents["server"] = format!("{}{}", url.origin().ascii_serialization(), url.path()).into();
        let write = || {
            self.create_dir()?;
            // Only its owner can read a temporary file.
            let mut file = tempfile::NamedTempFile::new_in(self.dir())?;
            writeln!(file, "{contents:#}")?;
            file.persist(&self.path)?;
            io::Result::Ok(())
        };
        write().map_err(|error| self.error("write", &error))
    }

    /// Keeps other processes from refreshing the login until the file is dropped, because a refresh
    /// token may be valid only once.
    pub(super) async fn lock(&self) -> Result<File, AuthError> {
        let failed = |error: io::Error| self.error("lock", &error);
        self.create_dir().map_err(failed)?;
        let file = File::create(self.dir().join("lock")).map_err(failed)?;
        let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
        locked
            .await
            .map_err(io::Error::from)
            .flatten()
            .map_err(failed)
    }

    fn dir(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn create_dir(&self) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(self.dir())
    }

    fn error(&self, verb: &str, cause: &dyn std::fmt::Display) -> AuthError {
        let reason = format!("could not {verb} {}: {cause}", self.path.display());
        AuthError::new(FlowStep::Login, reason)
    }
}

/// Returns the user's state directory. Only the process's variables count, so that a project's
/// `.env` cannot move the logins.
fn state_dir() -> Option<PathBuf> {
    let absolute = |path: PathBuf| path.is_absolute().then_some(path);
    let variable = |name| absolute(env::var_os(name)?.into());
    variable("XDG_STATE_HOME")
        .or_else(|| variable("LOCALAPPDATA").filter(|_| cfg!(windows)))
        .or_else(|| Some(absolute(env::home_dir()?)?.join(".local/state")))
}

fn hash(text: &str) -> String {
    let hash = digest(&SHA256, text.as_bytes());
    let start = &hash.as_ref()[..16];
    start.iter().map(|byte| format!("{byte:02x}")).collect()
}

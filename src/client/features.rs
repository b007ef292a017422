//! This module holds the capabilities and the roots that the client offers a server.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use url::Url;

/// The capabilities and roots that the client offers a server.
pub struct ClientFeatures {
    pub capabilities: Value,
    /// The result of `roots/list`.
    pub roots: Value,
}

impl ClientFeatures {
    pub fn new(capabilities: &Value, roots: &[PathBuf]) -> Self {
        Self {
            capabilities: capabilities.as_object().cloned().unwrap_or_default().into(),
            roots: json!({ "roots": Vec::from_iter(roots.iter().filter_map(|path| root(path))) }),
        }
    }
}

fn root(path: &Path) -> Option<Value> {
    let uri = Url::from_file_path(path).ok()?;
    let name = path.file_name().unwrap_or(path.as_os_str());
    Some(json!({ "uri": uri.as_str(), "name": name.to_string_lossy() }))
}

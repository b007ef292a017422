//! This module reads a source file from disk.

use std::{fs::File, io::Read, path::Path, sync::Arc};

use super::{Diagnostic, Source};

pub const MAX_FILE_MIB: u64 = 64;

/// Reads a file, unless it exceeds the size limit. Messages refer to it as `name`.
pub fn read_bytes(path: &Path, name: &str) -> Result<Vec<u8>, Diagnostic> {
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::new(format!("failed to read {name}: {error}")))?;
    if bytes.len() as u64 > limit {
        return Err(Diagnostic::new(format!(
            "{name} exceeds the file size limit of {MAX_FILE_MIB} MiB"
        )));
    }
    Ok(bytes)
}

impl Source {
    /// Reads a UTF-8 file. Messages refer to it as `name`.
    pub fn read(path: &Path, name: &str) -> Result<Arc<Self>, Diagnostic> {
        let text = String::from_utf8(read_bytes(path, name)?).map_err(|error| {
            Diagnostic::new(format!("{name} is not UTF-8: {}", error.utf8_error()))
                .help("save it as UTF-8")
        })?;
        Ok(Self::new(name, &text))
    }
}

//! This module removes reports that are out of date.

use std::{fs, path::Path};

use super::settings::Settings;

/// Removes the JUnit and Markdown reports, so that CI does not show an earlier run's results.
pub fn discard_reports(settings: &Settings) {
    discard(&settings.junit_path());
    if let Some(path) = &settings.markdown {
        discard(path);
    }
}

/// Returns whether the path is a pipe, a device or anything else that cannot be rewritten.
pub fn is_stream(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub fn discard(path: &Path) {
    // The run is already ending with an error, which a second one would only obscure.
    let _ = match path.symlink_metadata() {
        Ok(found) if found.is_file() => fs::remove_file(path),
        Ok(_) if path.is_file() => fs::write(path, ""),
        _ => Ok(()),
    };
}

//! This module removes reports that are out of date.

use std::{fs, path::Path};

use super::Settings;

/// Keeps CI from showing an earlier run's results as this one's.
pub fn discard_reports(settings: &Settings) {
    discard(&settings.junit_path());
    if let Some(path) = &settings.markdown {
        discard(path);
    }
}

/// Whether what is written there cannot be taken back, as with a pipe or a device.
pub fn is_stream(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub fn discard(path: &Path) {
    // The run is ending with an error of its own, which a failure here would only bury.
    let _ = match path.symlink_metadata() {
        Ok(found) if found.is_file() => fs::remove_file(path),
        Ok(_) if path.is_file() => fs::write(path, ""),
        _ => Ok(()),
    };
}

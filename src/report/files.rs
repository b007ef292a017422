//! Writing a report so that its reader never sees half of it.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

use super::Settings;

pub type Sink<'a> = BufWriter<&'a File>;

pub fn write_atomically(
    path: &Path,
    contents: impl FnOnce(&mut Sink) -> io::Result<()>,
) -> io::Result<()> {
    let fill = |file: &File| {
        let mut sink = BufWriter::with_capacity(1 << 16, file);
        contents(&mut sink)?;
        sink.flush()
    };
    // A rename would replace a link, a pipe or `/dev/null` itself.
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return fill(&File::create(path)?);
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // Opened here, since tempfile's own files can be read by their owner alone.
    let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    fill(draft.as_file())?;
    draft.persist(path)?;
    Ok(())
}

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

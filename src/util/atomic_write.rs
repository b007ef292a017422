//! This module writes a file so that a reader never sees half of it.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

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

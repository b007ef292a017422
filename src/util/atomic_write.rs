//! This module writes files atomically, so that a reader never sees a partial file.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

/// The writer that receives the contents of the file.
pub type BufferedFile<'a> = BufWriter<&'a File>;

pub fn write_atomically(
    path: &Path,
    contents: impl FnOnce(&mut BufferedFile) -> io::Result<()>,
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
    let dir = path.parent().unwrap_or(path);
    fs::create_dir_all(dir)?;
    // The file is created here, because tempfile's own files are readable only by their owner.
    let temp_file = tempfile::Builder::new().make_in(dir, |path| File::create_new(path))?;
    fill(temp_file.as_file())?;
    temp_file.persist(path)?;
    Ok(())
}

//! The files that are a project's own.

use std::path::Path;

use ignore::WalkBuilder;

/// Passes over what git ignores, other repositories, build folders and installed packages.
pub fn walk(root: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(root);
    walk.git_global(false)
        .require_git(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| !is_foreign(entry.path()));
    walk
}

fn is_foreign(path: &Path) -> bool {
    let is_marked = || {
        [".git", "CACHEDIR.TAG", "pyvenv.cfg"]
            .iter()
            .any(|mark| path.join(mark).exists())
    };
    [".git", "node_modules", "__pycache__"]
        .iter()
        .any(|name| path.ends_with(name))
        || (path.is_dir() && is_marked())
}

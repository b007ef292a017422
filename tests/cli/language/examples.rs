//! This test loads the TOML examples in the docs. Each block is a whole file, and its first line
//! gives the path.

use std::{fs, path::PathBuf};

use crate::support::{Project, REPOSITORY};

/// Returns each page that has examples, with the path and contents of each example.
pub fn pages() -> Vec<(PathBuf, Vec<(String, String)>)> {
    let docs = fs::read_dir(format!("{REPOSITORY}/docs"))
        .unwrap()
        .map(|page| page.unwrap().path());
    let read = |page: PathBuf| {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```toml\n").skip(1).map(|rest| {
            let block = rest.split_once("```").unwrap().0;
            let path = block
                .lines()
                .next()
                .and_then(|line| line.strip_prefix("# "));
            (
                path.unwrap_or_else(|| panic!("{page:?}: no path in\n{block}"))
                    .to_owned(),
                block.to_owned(),
            )
        });
        (page.clone(), Vec::from_iter(blocks))
    };
    let pages = docs
        .chain([format!("{REPOSITORY}/README.md").into()])
        .map(read);
    pages.filter(|(_, files)| !files.is_empty()).collect()
}

#[test]
fn the_examples_of_each_page_load_together() {
    let pages = pages();
    assert!(pages.len() > 3);
    for (page, files) in pages {
        let project = Project::empty();
        for (path, text) in files {
            assert!(!project.has(&path), "{page:?} has two {path}");
            project.write(path, text);
        }
        let run = project.run(&[
            "list",
            "--root",
            ".",
            "--manifest-path",
            &format!("{REPOSITORY}/Cargo.toml"),
        ]);
        assert_eq!(run.code, Some(0), "{page:?}\n{run}");
    }
}

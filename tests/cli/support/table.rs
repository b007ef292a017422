//! This module runs a table of cases as one suite, and checks the result of each row.

use super::{Project, Run, case, on_both_transports};

pub const ERAS: [&str; 2] = ["2025-11-25", "2026-07-28"];

/// A case and its result. In the case, ` | ` begins a `[[case.step]]`. The result is a status, which
/// may be followed by a part of the explanation, as in `FAIL expected 2`.
pub type Row<'a> = (&'a str, &'a str);

/// Returns the cases of `rows`, named `1`, `2` and so on.
pub fn suite(rows: &[Row]) -> String {
    let cases = (1..).zip(rows).map(|(number, (body, _))| {
        case(
            &format!("{number}"),
            &body.replace("| ", "\n[[case.step]]\n"),
        )
    });
    cases.collect()
}

/// Asserts that each row has its result.
#[track_caller]
pub fn assert_results(run: &Run, rows: &[Row]) {
    let results = run.report["results"].as_array();
    let results = results.filter(|results| results.len() == rows.len());
    let results = results.unwrap_or_else(|| panic!("expected {} results\n{run}", rows.len()));
    let mut wrong = String::new();
    for ((body, expected), result) in rows.iter().zip(results) {
        let (status, part) = expected.split_once(' ').unwrap_or((expected, ""));
        let said = ["explanation", "reason"].map(|key| result[key].as_str().unwrap_or_default());
        let said = without_excerpts(&said.concat()) + &result["warnings"].to_string();
        if result["status"] != status || !said.contains(part) {
            let found = &result["status"];
            wrong += &format!("{body}\nexpected {expected}\nfound {found} {said}\n\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Checks `rows` in both eras.
#[track_caller]
pub fn check(project: &Project, rows: &[Row]) {
    project.write("suites/suite.toml", suite(rows));
    for era in ERAS {
        assert_results(&project.run(&["--protocol", era]), rows);
    }
}

/// Returns a project that uses stdio and one that uses HTTP. Their server is in extended mode, and
/// their suite has `hooks`.
pub fn projects(hooks: &str) -> [Project; 2] {
    let projects = on_both_transports(&["--extended"], "");
    for project in &projects {
        project.configure_server(&hooks.replace("; ", "\n"));
    }
    projects
}

/// Checks `rows` in both eras, over stdio and HTTP.
#[track_caller]
pub fn check_everywhere(hooks: &str, rows: &[Row]) {
    for project in projects(hooks) {
        check(&project, rows);
    }
}

/// Asserts that each case is refused when it is loaded, with the text beside it.
#[track_caller]
pub fn assert_refused(project: &Project, rows: &[Row]) {
    for row in rows {
        project.write("suites/suite.toml", suite(&[*row]));
        let run = project.run(&["list"]);
        let said = without_excerpts(&run.exits(2).stderr);
        assert!(said.contains(row.1), "expected {}\n{run}", row.1);
    }
}

/// Removes the quoted lines of the suite, which could otherwise supply the expected text.
fn without_excerpts(output: &str) -> String {
    let lines = output.split_inclusive('\n');
    lines.filter(|line| !line.contains(" │ ")).collect()
}

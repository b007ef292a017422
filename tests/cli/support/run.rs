//! This module provides assertions on one run of the binary.

use std::{collections::BTreeSet, fmt, fs, path::Path, process::Output};

use serde_json::Value;

/// A run holds the exit code, output and reports of one invocation of the binary.
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// The newest JSON report at the default path, or null if there is none.
    pub report: Value,
    /// The JUnit file at the default path, or an empty string if there is none.
    pub junit: String,
}

impl Run {
    pub fn new(output: Output, root: &Path) -> Self {
        let dir = root.join("target/mcp-test");
        let reports = fs::read_dir(dir.join("reports")).into_iter().flatten();
        let newest = reports.map(|entry| entry.unwrap().path()).max();
        let run = Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            report: newest.map_or(Value::Null, |path| {
                serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
            }),
            junit: fs::read_to_string(dir.join("junit.xml")).unwrap_or_default(),
        };
        if !run.junit.is_empty() {
            assert_totals_match(&run.junit);
        }
        run
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that stderr contains `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stderr.contains(text),
            "{text:?} is not in stderr\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn says_all(&self, texts: &[&str]) -> &Self {
        texts.iter().fold(self, |run, text| run.says(text))
    }

    /// Asserts every status in plan order, as in `PASS FAIL SKIP`.
    #[track_caller]
    pub fn statuses(&self, expected: &str) -> &Self {
        assert_eq!(
            self.column("results", "status").join(" "),
            expected,
            "{self}"
        );
        self
    }

    /// Asserts the rules that the findings name, each once and in alphabetical order.
    #[track_caller]
    pub fn finds(&self, expected: &[&str]) -> &Self {
        let rules = BTreeSet::from_iter(self.column("findings", "rule"));
        assert_eq!(Vec::from_iter(rules), expected, "{self}");
        self
    }

    /// Asserts the rule of each warning that is not a finding, in the report's order.
    #[track_caller]
    pub fn warns(&self, expected: &[&str]) -> &Self {
        let warnings = self.report["warnings"].as_array().unwrap();
        assert_eq!(warnings.len(), expected.len(), "{self}");
        for (warning, rule) in warnings.iter().zip(expected) {
            assert!(
                warning.as_str().unwrap().contains(&format!("{rule}: ")),
                "{rule}\n{self}"
            );
        }
        self
    }

    /// Asserts that every report shows success if and only if the exit code is 0.
    #[track_caller]
    pub fn agrees_with(&self, markdown: &str) -> &Self {
        let succeeded = self.code == Some(0);
        let junit_failed = self.junit.is_empty()
            || self.junit.contains("<failure")
            || self.junit.contains("<error");
        assert_eq!(self.report["success"], succeeded, "{self}");
        assert_eq!(junit_failed, !succeeded, "{self}");
        assert_eq!(
            markdown.starts_with("## MCP tests passed"),
            succeeded,
            "{self}"
        );
        assert_eq!(self.stderr.contains('×'), !succeeded, "{self}");
        self
    }

    /// Returns one field of each entry in one of the report's arrays.
    pub fn column(&self, array: &str, field: &str) -> Vec<&str> {
        let entries = self.report[array].as_array().into_iter().flatten();
        entries.filter_map(|entry| entry[field].as_str()).collect()
    }

    /// Returns all the text in the JUnit file, unescaped.
    pub fn junit_text(&self) -> String {
        let document = roxmltree::Document::parse(&self.junit).unwrap();
        document
            .descendants()
            .filter(|node| node.is_text())
            .filter_map(|node| node.text())
            .collect()
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(
            !self.stderr.contains(text) && !self.stdout.contains(text),
            "{text:?} is in the output\n{self}"
        );
        self
    }

    /// Asserts every result in plan order, each as in `PASS default::suite::name`.
    #[track_caller]
    pub fn results(&self, expected: &[&str]) -> &Self {
        let line = |result: &Value| {
            format!(
                "{} {}",
                result["status"].as_str().unwrap(),
                result["id"].as_str().unwrap()
            )
        };
        let results: Vec<_> = self.report["results"]
            .as_array()
            .into_iter()
            .flatten()
            .map(line)
            .collect();
        assert_eq!(results, expected, "{self}");
        self
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}

/// Checks a JUnit file's totals, using a parser that is independent of the writer.
fn assert_totals_match(junit: &str) {
    let document = roxmltree::Document::parse(junit).unwrap();
    let groups = document
        .descendants()
        .filter(|node| node.has_tag_name("testsuites") || node.has_tag_name("testsuite"));
    for group in groups {
        for (total, tag) in [
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ] {
            if total == "skipped" && group.has_tag_name("testsuites") {
                continue;
            }
            let found = group
                .descendants()
                .filter(|node| node.has_tag_name(tag))
                .count();
            assert_eq!(
                group.attribute(total),
                Some(&*found.to_string()),
                "{total} in\n{junit}"
            );
        }
    }
}

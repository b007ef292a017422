//! This module writes the JSON report.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    events::{CaseResult, Outcome},
    report::{
        console::render::FailureRenderer,
        counts::{explanation_of, status_word},
        run_record::RunRecord,
    },
};

/// Returns the report's file name. It includes milliseconds, so that quick runs do not overwrite
/// each other.
pub fn file_name(record: &RunRecord) -> String {
    let time = humantime::format_rfc3339_millis(record.started).to_string();
    let time = time.replace(['-', ':', 'Z'], "").replace(['T', '.'], "_");
    format!("test_report_{time}.json")
}

#[derive(Serialize)]
struct JsonReport<'a> {
    version: u32,
    timestamp: String,
    success: bool,
    duration: f64,
    summary: Value,
    results: Vec<JsonCase<'a>>,
    findings: Vec<Value>,
    coverage: Vec<Value>,
    left_out: Vec<Value>,
    warnings: Vec<String>,
    run_errors: Vec<Value>,
}

#[derive(Serialize)]
struct JsonCase<'a> {
    id: String,
    profile: &'a str,
    server: Option<&'a str>,
    suite: &'a str,
    tool: Option<&'a str>,
    test: &'a str,
    status: &'static str,
    duration: f64,
    response_length: usize,
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rerun: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    attempts: usize,
    file: &'a str,
    line: usize,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
}

pub fn write(record: &RunRecord, sink: &mut impl Write) -> io::Result<()> {
    let mut renderer = FailureRenderer::new();
    let results = record.cases.iter().map(|case| entry(case, &mut renderer));
    let findings = record.findings.iter().map(|finding| {
        let mut entry = json!({
            "rule": finding.rule.id(),
            "level": finding.level.to_string(),
            "profile": *finding.profile,
            "server": *finding.server,
            "subject": finding.subject,
            "message": finding.message,
            "help": finding.rule.advice(),
        });
        if let Some(case) = &finding.case {
            entry["case"] = case.as_str().into();
        }
        entry
    });
    let coverage = record.tools.iter().map(|((profile, server), tools)| {
        json!({
            "profile": **profile,
            "server": **server,
            "tested": tools.tested(),
            "untested": tools.untested(),
        })
    });
    let run_errors = record.run_errors.iter();
    let run_errors = run_errors.map(|each| json!({ "name": each.name, "message": each.message }));
    let report = JsonReport {
        version: 1,
        timestamp: humantime::format_rfc3339_seconds(record.started).to_string(),
        success: record.succeeded(),
        duration: seconds(record.elapsed),
        summary: json!({
            "total": record.counts.total(),
            "passed": record.counts.passed,
            "failed": record.counts.failed,
            "errors": record.counts.errors,
            "skipped": record.counts.skipped,
            "warnings": record.warning_count(),
        }),
        results: results.collect(),
        findings: findings.collect(),
        coverage: coverage.collect(),
        left_out: Vec::from_iter(
            record
                .left_out
                .iter()
                .map(|(profile, cases)| json!({ "profile": **profile, "cases": cases })),
        ),
        warnings: record.warning_lines().collect(),
        run_errors: run_errors.collect(),
    };
    serde_json::to_writer_pretty(&mut *sink, &report)?;
    writeln!(sink)
}

fn entry<'a>(case: &'a CaseResult, renderer: &mut FailureRenderer) -> JsonCase<'a> {
    let explanation = explanation_of(case);
    JsonCase {
        id: case.id(),
        profile: &case.profile,
        server: case.server.as_deref(),
        suite: &case.suite,
        tool: case.tool.as_deref(),
        test: &case.name,
        status: status_word(&case.outcome),
        duration: seconds(case.duration),
        response_length: case.response_length,
        error: explanation.map(|explanation| {
            let messages = explanation.diagnostics.iter().map(|each| &*each.message);
            Vec::from_iter(messages).join("\n")
        }),
        explanation: explanation.map(|explanation| renderer.explain(explanation)),
        rerun: explanation.and_then(|explanation| explanation.rerun.as_deref()),
        reason: match &case.outcome {
            Outcome::Skip(skip) => Some(&skip.reason),
            _ => None,
        },
        attempts: case.attempts,
        file: &case.file,
        line: case.line,
        warnings: &case.warnings,
    }
}

fn seconds(duration: std::time::Duration) -> f64 {
    duration.as_micros() as f64 / 1e6
}

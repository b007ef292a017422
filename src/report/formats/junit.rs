//! This module writes the JUnit report, which shows a failure whenever the run fails.

use std::io::{self, Write};

use indexmap::IndexMap;
use junit_report::{Duration, Report, TestCase, TestResult, TestSuite};
use quick_xml::{
    Reader, Writer,
    events::{BytesStart, Event},
};

use crate::{
    events::{CaseResult, Outcome},
    protocol::rules::Level,
    report::{
        console::{
            render::{self, FailureRenderer},
            terminal::plain,
        },
        counts::is_flaky,
        escape::{one_line, printable},
        findings,
        run_record::RunRecord,
        settings::Settings,
    },
    util::text::abbreviate,
};

/// The maximum length of a `message` attribute, in characters. The body has the full text.
const MAX_MESSAGE: usize = 500;
/// The maximum number of occurrences listed for one rule.
const MAX_LISTED: usize = 1_000;

/// A test case, with the name of its suite and its line.
type JunitCase = (String, TestCase, Option<usize>);

pub fn write(record: &RunRecord, settings: &Settings, sink: &mut impl Write) -> io::Result<()> {
    let mut renderer = FailureRenderer::new();
    let cases = record
        .cases
        .iter()
        .map(|case| convert_case(case, &mut renderer));
    let entries = cases
        .chain(convert_findings(record, settings))
        .chain(convert_run_errors(record));

    let mut suites: IndexMap<String, (TestSuite, Vec<Option<usize>>)> = IndexMap::new();
    for (name, mut case, line) in entries {
        let (suite, lines) = suites.entry(name).or_insert_with_key(|name| {
            let mut suite = TestSuite::new(&one_line(name));
            suite.set_timestamp(record.started.into());
            (suite, Vec::new())
        });
        case.set_classname(&suite.name);
        suite.add_testcase(case);
        lines.push(line);
    }
    let (suites, lines): (Vec<_>, Vec<_>) = suites.into_values().unzip();
    let mut report = Report::new();
    report.add_testsuites(suites);
    let mut draft = Vec::new();
    report.write_xml(&mut draft).map_err(io::Error::other)?;
    write_with_attributes(&draft, &report, lines.into_iter().flatten(), record, sink)
}

fn convert_case(case: &CaseResult, renderer: &mut FailureRenderer) -> JunitCase {
    let name = one_line(&case.name);
    let time = Duration::milliseconds((case.duration.as_secs_f64() * 1e3).round() as i64);
    let mut test = TestCase::success(&name, time);
    test.result = match &case.outcome {
        Outcome::Pass => TestResult::Success,
        Outcome::Fail(explanation) => failure(
            "failure",
            render::headline(explanation),
            &renderer.explain(explanation),
        ),
        Outcome::Error(explanation) => error(
            "error",
            render::headline(explanation),
            &renderer.explain(explanation),
        ),
        Outcome::Skip(skip) => TestResult::SkippedWithCause {
            type_: "skipped".to_owned(),
            message: attribute(&skip.reason),
            cause: None,
        },
    };
    test.set_filepath(&one_line(&case.file));
    let flaky = is_flaky(case).then(|| format!("flaky: passed on attempt {}\n", case.attempts));
    let warnings = case
        .warnings
        .iter()
        .map(|text| format!("warning: {text}\n"));
    let notes: String = flaky.into_iter().chain(warnings).collect();
    test.system_out = (!notes.is_empty()).then(|| cdata(&notes));
    let suite = format!("{}::{}", case.profile, case.suite);
    (suite, test, Some(case.line))
}

fn convert_findings(record: &RunRecord, settings: &Settings) -> Vec<JunitCase> {
    // Each rule becomes one test case regardless of level, because GitLab drops duplicate names.
    let mut broken: IndexMap<_, Vec<_>> = IndexMap::new();
    for finding in &record.findings {
        if finding.level == Level::Error || settings.deny_warnings {
            let key = (&finding.profile, &finding.server, finding.rule);
            broken.entry(key).or_default().push(finding);
        }
    }
    let entries = broken.into_iter().map(|((profile, server, rule), found)| {
        let message = &found[0].message;
        let body: String = findings::group(found)
            .iter()
            .map(|group| render::diagnostic(&group.diagnostic(MAX_LISTED), group.level))
            .collect();
        let mut test = TestCase::success(rule.id(), Duration::ZERO);
        test.result = failure("rule", message, &plain(&body));
        (format!("{profile}::rules @{server}"), test, None)
    });
    entries.collect()
}

fn convert_run_errors(record: &RunRecord) -> impl Iterator<Item = JunitCase> {
    record.run_errors.iter().map(|run_error| {
        let (name, message) = (run_error.name, &run_error.message);
        let body = format!("{message}\n{}", run_error.details);
        let mut test = TestCase::success(name, Duration::ZERO);
        test.result = if run_error.unfinished {
            error("run", message, &body)
        } else {
            failure("run", message, &body)
        };
        ("mcp-test".to_owned(), test, None)
    })
}

fn failure(kind: &str, message: &str, body: &str) -> TestResult {
    TestResult::Failure {
        type_: kind.to_owned(),
        message: attribute(message),
        cause: Some(cdata(body)),
    }
}

fn error(kind: &str, message: &str, body: &str) -> TestResult {
    TestResult::Error {
        type_: kind.to_owned(),
        message: attribute(message),
        cause: Some(cdata(body)),
    }
}

fn attribute(text: &str) -> String {
    let first_line = text.lines().next().unwrap_or_default();
    one_line(&abbreviate(first_line, MAX_MESSAGE)).into_owned()
}

/// Escapes a body, which junit-report writes verbatim into a CDATA section.
fn cdata(text: &str) -> String {
    printable(text).replace("]]>", "]]]]><![CDATA[>")
}

/// Writes the XML with the attributes that junit-report omits: root totals, skip counts and line
/// numbers.
fn write_with_attributes(
    draft: &[u8],
    report: &Report,
    mut lines: impl Iterator<Item = Option<usize>>,
    record: &RunRecord,
    sink: &mut impl Write,
) -> io::Result<()> {
    let all = report.testsuites();
    let sum = |count: fn(&TestSuite) -> usize| all.iter().map(count).sum::<usize>();
    let mut suites = all.iter();
    let mut reader = Reader::from_reader(draft);
    let mut writer = Writer::new_with_indent(&mut *sink, b' ', 2);
    loop {
        let mut event = reader.read_event().map_err(io::Error::other)?;
        if let Event::Start(tag) | Event::Empty(tag) = &mut event {
            round_time(tag);
        }
        match &mut event {
            Event::Eof => break,
            Event::Start(tag) | Event::Empty(tag) => match tag.name().as_ref() {
                // Omit `skipped`, which the schema of Jenkins's xUnit plugin rejects on this
                // element.
                b"testsuites" => {
                    set(tag, "name", "mcp-test");
                    set(tag, "tests", sum(TestSuite::tests));
                    set(tag, "failures", sum(TestSuite::failures));
                    set(tag, "errors", sum(TestSuite::errors));

                    set(tag, "time", format!("{:.3}", record.elapsed.as_secs_f64()));
                }
                b"testsuite" => set(tag, "skipped", suites.next().map_or(0, TestSuite::skipped)),
                b"testcase" => {
                    if let Some(line) = lines.next().flatten() {
                        set(tag, "line", line);
                    }
                }
                _ => {}
            },
            _ => {}
        }
        writer.write_event(event)?;
    }
    writeln!(sink)
}

/// Rounds `time` to the three decimals that common schemas allow. junit-report prints 1.118 as
/// 1.1179999999999999.
fn round_time(tag: &mut BytesStart) {
    let time = tag.try_get_attribute("time").ok().flatten();
    let too_long = time.filter(|time| time.value.len() > "0.000".len());
    let seconds = too_long.and_then(|time| str::from_utf8(&time.value).ok()?.parse::<f64>().ok());
    if let Some(seconds) = seconds {
        let old = tag.clone();
        let attributes = old.attributes().flatten();
        let others = attributes.filter(|attribute| attribute.key.as_ref() != b"time");
        tag.clear_attributes().extend_attributes(others);
        set(tag, "time", format!("{seconds:.3}"));
    }
}

fn set(tag: &mut BytesStart, name: &str, value: impl ToString) {
    tag.push_attribute((name, value.to_string().as_str()));
}

//! This module collects a run's events and writes every report when it ends.

use std::{
    collections::{BTreeSet, HashMap},
    env,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use super::{
    console::{printer::ConsolePrinter, summary, terminal::write_out},
    escape::{printable, without_workflow_commands},
    formats::{failed, github, json, junit, markdown, transcripts},
    handler::EventHandler,
    run_errors,
    run_record::RunRecord,
    settings::{Format, Settings},
    stale_reports, truncate,
};
use crate::{
    events::{CaseResult, Event, Explanation, Outcome},
    protocol::rules::Level,
    syntax::document::Diagnostic,
    util::atomic_write::{BufferedFile, write_atomically},
};

/// The overall result of a run, which determines the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunStatus {
    /// Whether a case, a rule, `--deny-warnings` or `--min-coverage` failed, or the run ended
    /// early.
    pub failed: bool,
    /// Whether no case ran because tools were missing.
    pub only_missing_tools: bool,
    /// Whether the command found nothing to do. This has already been reported.
    pub is_unmatched: bool,
    /// Whether a report could not be written. This has already been reported.
    pub unwritten: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum ReportKind {
    Junit,
    Json,
    Markdown,
}

impl ReportKind {
    fn name(self) -> &'static str {
        match self {
            Self::Junit => "JUnit",
            Self::Json => "JSON",
            Self::Markdown => "Markdown",
        }
    }
}

/// An event handler that prints progress and writes the report files.
pub struct Reporter {
    settings: Settings,
    console: ConsolePrinter,
    record: RunRecord,
    start_time: Instant,
    /// The latest explanation of each shared cause, both original and truncated.
    shared: HashMap<String, (Arc<Explanation>, Arc<Explanation>)>,
    unmatched: Option<String>,
    root_in_repository: PathBuf,
    /// An error message for each failed write.
    unwritten: Vec<String>,
}

impl Reporter {
    pub fn new(settings: Settings) -> Self {
        Self::with_console(ConsolePrinter::on_stderr(settings.verbosity), settings)
    }

    pub fn with_console(console: ConsolePrinter, settings: Settings) -> Self {
        Self {
            console,
            settings,
            record: RunRecord::new(),
            start_time: Instant::now(),
            shared: HashMap::new(),
            root_in_repository: PathBuf::new(),
            unmatched: None,
            unwritten: Vec::new(),
        }
    }

    /// Sets the project root, so that annotations have correct paths if it is a subdirectory of the
    /// repository.
    pub fn with_root(mut self, root: &Path) -> Self {
        let repository = env::var_os("GITHUB_WORKSPACE");
        let inside = repository.and_then(|repository| root.strip_prefix(repository).ok());
        self.root_in_repository = inside.map(Path::to_owned).unwrap_or_default();
        self
    }

    /// Prints and stores a result. It is truncated to what the reports show, since all results stay
    /// in memory.
    fn record_case(&mut self, mut case: CaseResult) {
        case.outcome = match case.outcome.clone() {
            Outcome::Pass => Outcome::Pass,
            Outcome::Fail(original) => Outcome::Fail(self.truncate_explanation(&case, original)),
            Outcome::Error(original) => Outcome::Error(self.truncate_explanation(&case, original)),
            Outcome::Skip(mut skip) => {
                skip.reason = truncate::value(&skip.reason);
                Outcome::Skip(skip)
            }
        };
        for warning in &mut case.warnings {
            *warning = truncate::message(warning);
        }
        self.console.case(&case);
        self.record.counts.add(&case);
        self.record.cases.push(case);
    }

    fn truncate_explanation(
        &mut self,
        case: &CaseResult,
        original: Arc<Explanation>,
    ) -> Arc<Explanation> {
        if let Some(cause) = &original.shared_cause
            && let Some((seen, truncated)) = self.shared.get(cause)
            && Arc::ptr_eq(seen, &original)
        {
            return Arc::clone(truncated);
        }
        let mut truncated = truncate::explanation(&original);
        if !original.transcript.is_empty() {
            let path = transcripts::path(&self.settings.transcript_dir(), case);
            match transcripts::save(&path, &original.transcript) {
                Ok(()) => truncated.facts.push(("transcript", display_path(&path))),
                Err(_) if !self.unwritten.is_empty() => {}
                failed => self.check_write(&path, failed),
            }
        }
        let truncated = Arc::new(truncated);
        if let Some(cause) = original.shared_cause.clone() {
            self.shared
                .insert(cause, (original, Arc::clone(&truncated)));
        }
        truncated
    }

    /// Writes every report. `before_printing` is called once the files are written, since a reader
    /// of stdout or stderr may block the rest indefinitely.
    pub fn finish(
        mut self,
        interrupted: bool,
        before_printing: impl FnOnce(RunStatus),
    ) -> RunStatus {
        let record = &mut self.record;
        record.elapsed = self.start_time.elapsed();
        record.cases.sort_unstable_by_key(|case| case.index);
        let run_errors = run_errors::collect(record, &self.settings, interrupted);
        record.run_errors.splice(..0, run_errors);
        let mut run_summary = RunStatus {
            failed: !record.succeeded(),
            only_missing_tools: record.has_only_missing_tools(),
            is_unmatched: self.unmatched.is_some(),
            unwritten: false,
        };
        let no_tools = "every case was skipped because its server does not list the tool";
        let unmatched = self
            .unmatched
            .take()
            .or(run_summary.only_missing_tools.then(|| no_tools.to_owned()));
        record
            .run_errors
            .extend(unmatched.map(run_errors::unmatched));
        self.console.remove_bar();
        if self.settings.command.is_none() && !self.record.cases.is_empty() {
            let remembered = failed::save(&self.settings, &self.record);
            self.check_write(&failed::path(&self.settings.output_dir), remembered);
        }

        let mut reports = self.reports();
        if run_summary.only_missing_tools && !run_summary.failed {
            reports.retain(|(kind, _)| *kind != ReportKind::Junit);
            stale_reports::discard(&self.settings.junit_path());
        }
        let (mut streams, mut files): (Vec<_>, Vec<_>) = reports
            .into_iter()
            .partition(|(_, path)| stale_reports::is_stream(path));
        self.record_write_error();
        self.write_all(&mut files);
        self.rewrite_after_write_error(&mut files);
        run_summary.unwritten = !self.unwritten.is_empty();
        before_printing(run_summary);

        self.write_all(&mut streams);
        self.rewrite_after_write_error(&mut files);
        self.console
            .show(&summary::render(&self.record, self.settings.verbosity));
        for (kind, path) in files.iter().chain(&streams) {
            self.console.note(kind.name(), &display_path(path));
        }
        self.console.drain();
        let printed = self.print_to_stdout();
        self.check_write(Path::new("stdout"), printed);
        self.rewrite_after_write_error(&mut files);
        self.console.drain();
        RunStatus {
            unwritten: !self.unwritten.is_empty(),
            ..run_summary
        }
    }

    fn reports(&self) -> Vec<(ReportKind, PathBuf)> {
        let json = self.settings.json_dir().join(json::file_name(&self.record));
        let mut reports = vec![
            (ReportKind::Junit, self.settings.junit_path()),
            (ReportKind::Json, json),
        ];
        reports.extend(
            self.settings
                .markdown
                .clone()
                .map(|path| (ReportKind::Markdown, path)),
        );
        reports
    }

    /// Writes the reports. Any that fails is removed from the list, and its earlier version is
    /// discarded.
    fn write_all(&mut self, reports: &mut Vec<(ReportKind, PathBuf)>) {
        reports.retain(|(kind, path)| {
            let result = write_atomically(path, |sink| self.write(*kind, sink));
            let is_written = result.is_ok();
            if !is_written {
                stale_reports::discard(path);
            }
            self.check_write(path, result);
            is_written
        });
    }

    fn write(&self, kind: ReportKind, sink: &mut BufferedFile) -> io::Result<()> {
        match kind {
            ReportKind::Junit => junit::write(&self.record, &self.settings, sink),
            ReportKind::Json => json::write(&self.record, sink),
            ReportKind::Markdown => sink.write_all(markdown::render(&self.record).as_bytes()),
        }
    }

    /// Records a run error if any write has failed. Returns whether the error is new.
    fn record_write_error(&mut self) -> bool {
        let run_error = run_errors::unwritten(self.unwritten.join("\n"));
        let is_new = !self.unwritten.is_empty()
            && self
                .record
                .run_errors
                .iter()
                .all(|known| known.name != run_error.name);
        self.record.run_errors.extend(is_new.then_some(run_error));
        is_new
    }

    /// Rewrites the report files after a failed write, so that they do not claim success.
    fn rewrite_after_write_error(&mut self, files: &mut Vec<(ReportKind, PathBuf)>) {
        if self.record_write_error() {
            self.write_all(files);
        }
    }

    fn print_to_stdout(&self) -> io::Result<()> {
        let annotations = if self.settings.github {
            github::annotations(&self.record, &self.root_in_repository)
        } else {
            String::new()
        };
        if self.settings.format == Format::Human {
            let cases = BTreeSet::from_iter(
                self.record
                    .findings
                    .iter()
                    .filter_map(|finding| finding.case.as_deref()),
            );
            let cases: String = cases.into_iter().map(|case| format!("\n{case}")).collect();
            return write_out(&(without_workflow_commands(&cases) + &annotations));
        }
        // The Actions runner reads both streams, and stdout must remain valid JSON.
        let _ = io::stderr().write_all(annotations.as_bytes());
        let mut report = Vec::new();
        json::write(&self.record, &mut report)?;
        let report = String::from_utf8_lossy(&report);
        write_out(&without_workflow_commands(&printable(&report)))
    }

    fn check_write(&mut self, path: &Path, written: io::Result<()>) {
        if let Err(error) = written {
            let diagnostic =
                Diagnostic::new(format!("failed to write {}: {error}", display_path(path)));
            self.console.diagnostic(&diagnostic, Level::Error);
            self.unwritten.push(diagnostic.message);
        }
    }
}

impl EventHandler for Reporter {
    fn handle(&mut self, event: Event) {
        match event {
            Event::Started {
                cases,
                cells,
                profiles,
            } => {
                self.record.planned = cases;
                self.console.started(cases, cells, &profiles);
                if cases > 0 {
                    let dir = self.settings.transcript_dir();
                    self.check_write(&dir, transcripts::clear(&dir));
                }
            }
            Event::Cargo(line) => self.console.cargo(&line),
            Event::Traffic { server, line } => self.console.traffic(&server, &line),
            Event::Finished(case) => self.record_case(*case),
            Event::Finding(mut finding) => {
                finding.message = truncate::message(&finding.message);
                self.record.findings.insert(finding);
            }
            Event::SuiteFinding {
                profile,
                suite,
                level,
            } => {
                if level == Level::Error || self.settings.deny_warnings {
                    self.record.failing_suites.insert((profile, suite));
                }
            }
            Event::LeftOut { profile, cases } => drop(self.record.left_out.insert(profile, cases)),
            Event::Coverage(coverage) => {
                let key = (Arc::clone(&coverage.profile), Arc::clone(&coverage.server));
                self.record.tools.entry(key).or_default().add(coverage);
            }
            Event::Warning(diagnostic) => {
                let diagnostic = truncate::diagnostic(&diagnostic);
                if self.record.warnings.insert(diagnostic.clone()) {
                    self.console.diagnostic(&diagnostic, Level::Warning);
                }
            }
            Event::UnwrittenRecording(message) => {
                self.console
                    .diagnostic(&Diagnostic::new(&message), Level::Error);
                self.record
                    .run_errors
                    .push(run_errors::unwritten_recording(message));
            }
            Event::Unmatched(message) => self.unmatched = Some(message),
            Event::Note { word, text } => self.console.note(word, &text),
        }
    }

    fn flush(&mut self) {
        self.console.advance(&self.record.counts);
        self.console.flush();
    }
}

/// Formats a path relative to the current directory, if it is inside it.
fn display_path(path: &Path) -> String {
    let current = env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(current).unwrap_or(path);
    path.display().to_string()
}

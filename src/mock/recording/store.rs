//! This module reads and writes the files of recordings.

use std::{
    collections::{BTreeMap, HashSet},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::credentials;
use crate::{
    config::{Mock, RECORDINGS},
    secrets::Secrets,
    syntax::document::{MAX_FILE_MIB, Source},
    util::{atomic_write::write_atomically, text},
};

const FORMAT: u64 = 1;
/// The maximum length of the readable part of a file name.
const MAX_STEM: usize = 90;

/// The cell that a recording belongs to.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordingKey {
    pub suite_file: PathBuf,
    pub profile: Arc<str>,
    pub server: Option<Arc<str>>,
}

/// A request, and the response of the real API.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    /// The case during which the request came, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    pub request: Value,
    pub response: Value,
}

#[derive(Serialize, Deserialize)]
struct RecordingFile {
    format: u64,
    exchanges: Vec<Exchange>,
}

/// The recording of one mock in one cell.
pub struct Recording {
    key: RecordingKey,
    /// The path as messages show it.
    pub name: String,
    /// The exchanges that the file had at the start of the run.
    pub exchanges: Vec<Exchange>,
    new: Mutex<NewExchanges>,
}

#[derive(Default)]
struct NewExchanges {
    by_case: BTreeMap<String, Vec<Exchange>>,
    outside_cases: Vec<Exchange>,
    has_passed_case: bool,
}

/// The recordings that a run has opened.
#[derive(Default)]
pub struct Recordings {
    is_recording: AtomicBool,
    is_used: AtomicBool,
    opened: Mutex<BTreeMap<PathBuf, Arc<Recording>>>,
    /// Each path of a mock's `redact`, with whether it has selected a value under `--record`.
    redactions: Mutex<BTreeMap<(Arc<str>, String), bool>>,
}

/// A recording that has changed.
pub struct SavedRecording {
    pub name: String,
    pub outcome: io::Result<()>,
    pub has_ordinary_secret: bool,
    /// Whether a response that all cases share has changed, although only some were recorded.
    pub may_break_cases: bool,
}

impl RecordingKey {
    /// Returns the path of the recording. The hash distinguishes keys whose names look the same.
    fn file(&self, mock: &str) -> PathBuf {
        let suite = self
            .suite_file
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let labels = [
            &suite,
            &*self.profile,
            self.server.as_deref().unwrap_or_default(),
            mock,
        ];
        let slugs = labels
            .iter()
            .map(|label| text::slug(label))
            .filter(|slug| !slug.is_empty());
        let mut stem = Vec::from_iter(slugs).join("_");
        stem.truncate(MAX_STEM);
        let hash = text::stable_hash(&labels.join("\0")) as u32;
        self.suite_file
            .with_file_name(RECORDINGS)
            .join(format!("{stem}_{hash:08x}.json"))
    }
}

impl Recordings {
    /// Makes the mocks forward requests and record them, instead of replaying. Call it before any starts.
    pub fn start_recording(&self) {
        self.is_recording.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_recording(&self) -> bool {
        self.is_recording.load(Ordering::Relaxed)
    }

    /// Returns whether any mock with `record` was needed.
    pub fn are_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }

    pub(super) fn note_redaction(&self, mock: &Arc<str>, path: String, was_used: bool) {
        let mut known = self.redactions.lock();
        *known.entry((Arc::clone(mock), path)).or_default() |= was_used;
    }

    /// Returns each path of a `redact` that has selected nothing, after the name of its mock.
    pub fn unused_redactions(&self) -> Vec<(Arc<str>, String)> {
        let known = self.redactions.lock();
        let unused = known.iter().filter(|(_, was_used)| !**was_used);
        unused.map(|(key, _)| key.clone()).collect()
    }

    /// Returns the recording of `mock` for `key`, which is empty if there is no file.
    pub(super) fn open(
        &self,
        key: &RecordingKey,
        mock: &Mock,
        root: &Path,
    ) -> Result<Arc<Recording>, String> {
        self.is_used.store(true, Ordering::Relaxed);
        let (path, mut opened) = (key.file(&mock.name), self.opened.lock());
        if let Some(known) = opened.get(&path) {
            return Ok(Arc::clone(known));
        }
        let name = path
            .strip_prefix(root)
            .unwrap_or(&path)
            .display()
            .to_string();
        let exchanges = if path.exists() {
            read(&path, &name)?
        } else {
            Vec::new()
        };
        let recording = Arc::new(Recording {
            key: key.clone(),
            name,
            exchanges,
            new: Mutex::default(),
        });
        opened.insert(path, Arc::clone(&recording));
        Ok(recording)
    }

    /// Writes the recordings that have changed. `all_cases` returns the names of a cell's cases, if
    /// the run knows all of them; the exchanges of other cases are then removed.
    pub fn save<'a>(
        &self,
        secrets: &Secrets,
        all_cases: impl Fn(&RecordingKey) -> Option<Vec<&'a str>>,
    ) -> Vec<SavedRecording> {
        let opened = self.opened.lock();
        let saved = opened.iter().filter_map(|(path, recording)| {
            let all_cases = all_cases(&recording.key);
            let exchanges = recording.merged(secrets, all_cases.as_deref());
            let was_replaced = |old: &Exchange| old.case.is_none() && !exchanges.contains(old);
            let may_break_cases =
                all_cases.is_none() && recording.exchanges.iter().any(was_replaced);

            (exchanges != recording.exchanges).then(|| {
                let text = serde_json::to_string_pretty(&RecordingFile {
                    format: FORMAT,
                    exchanges,
                })
                .unwrap_or_default();
                SavedRecording {
                    name: recording.name.clone(),
                    has_ordinary_secret: secrets.has_ordinary_secret(&text),
                    may_break_cases,
                    outcome: write(path, &text),
                }
            })
        });
        saved.collect()
    }
}

impl Recording {
    pub(super) fn add_outside_cases(&self, exchange: Exchange) {
        let known = &mut self.new.lock().outside_cases;
        // Each process of a server repeats the requests of its startup.
        if !known.contains(&exchange) {
            known.push(exchange);
        }
    }

    /// Sets the exchanges of a case. Those of a failed case replace no earlier ones, since the cause
    /// may be a wrong credential or an outage.
    pub(super) fn replace_case(&self, case: &str, exchanges: Vec<Exchange>, has_passed: bool) {
        let mut new = self.new.lock();
        new.has_passed_case |= has_passed;
        if has_passed
            || self
                .exchanges
                .iter()
                .all(|old| old.case.as_deref() != Some(case))
        {
            new.by_case.insert(case.to_owned(), exchanges);
        }
    }

    /// Returns the new exchanges and the old ones that they do not replace, in an order that does not
    /// depend on timing.
    fn merged(&self, secrets: &Secrets, all_cases: Option<&[&str]>) -> Vec<Exchange> {
        let mut new = std::mem::take(&mut *self.new.lock());
        if !new.has_passed_case && self.exchanges.iter().any(|old| old.case.is_none()) {
            new.outside_cases.clear();
        }
        let added = new
            .by_case
            .values_mut()
            .flatten()
            .chain(&mut new.outside_cases);
        let mut messages = Vec::from_iter(added.flat_map(|it| [&mut it.request, &mut it.response]));
        let mut paging_tokens = HashSet::new();
        for message in &mut messages {
            credentials::find_paging_tokens(message, secrets, &mut paging_tokens);
        }
        for message in messages {
            credentials::mask(message, secrets, &paging_tokens);
        }
        let is_kept = |old: &&Exchange| match &old.case {
            Some(case) => {
                !new.by_case.contains_key(case)
                    && all_cases.is_none_or(|all| all.contains(&case.as_str()))
            }
            None if all_cases.is_some() && new.has_passed_case => false,
            None => new
                .outside_cases
                .iter()
                .all(|exchange| exchange.request != old.request),
        };
        let mut merged = Vec::from_iter(self.exchanges.iter().filter(is_kept).cloned());
        for exchange in new.outside_cases {
            // Masking may have made two of them the same.
            if !merged.contains(&exchange) {
                merged.push(exchange);
            }
        }
        merged.extend(new.by_case.into_values().flatten());
        merged.sort_by_cached_key(|exchange| (exchange.case.clone(), exchange.request.to_string()));
        merged
    }
}

fn read(path: &Path, name: &str) -> Result<Vec<Exchange>, String> {
    let invalid = |error| {
        format!(
            "{name} is not a valid recording: {error}; restore it, or remove it and record again"
        )
    };
    let source = Source::read(path, name).map_err(|diagnostic| diagnostic.message)?;
    let file: Value = serde_json::from_str(&source.text).map_err(invalid)?;
    if let Some(format) = file["format"].as_u64().filter(|format| *format > FORMAT) {
        return Err(format!(
            "{name} has format {format}, but this release reads only format {FORMAT}; update cargo-mcp-test"
        ));
    }
    RecordingFile::deserialize(file)
        .map(|file| file.exchanges)
        .map_err(invalid)
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    if text.len() as u64 >= MAX_FILE_MIB << 20 {
        return Err(io::Error::other(format!(
            "it would exceed the file size limit of {MAX_FILE_MIB} MiB"
        )));
    }
    write_atomically(path, |file| writeln!(file, "{text}"))
}

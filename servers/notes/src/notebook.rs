//! This module stores the notes. It does not depend on MCP.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

/// A notebook holds the notes in memory.
#[derive(Default, Deserialize, Serialize)]
pub struct Notebook {
    notes: Vec<Note>,
    added: u64,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Draft {
    /// Must not be blank.
    pub title: String,
    /// In Markdown.
    #[serde(default)]
    pub body: String,
    /// Words to find the note by.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Forget the note after this many milliseconds. 0 keeps it.
    #[serde(default)]
    #[schemars(transform = without_format)]
    pub expires_in_ms: u32,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Note {
    /// Such as `n1`. Never used twice.
    pub id: String,
    /// One line.
    pub title: String,
    /// In Markdown.
    pub body: String,
    /// Words to find the note by.
    pub tags: Vec<String>,
    #[serde(skip)]
    expires: Option<Instant>,
}

/// Removes the format `uint32`, which schemars adds for a `u32` but JSON Schema does not define.
fn without_format(schema: &mut Schema) {
    schema.remove("format");
}

impl Notebook {
    /// Reads a saved notebook. A missing file is an empty one.
    pub fn load(file: &Path) -> io::Result<Self> {
        match fs::read(file) {
            Ok(json) => Ok(serde_json::from_slice(&json)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error),
        }
    }

    /// Forgets the notes that would expire, and writes the others to a file.
    pub fn save(&mut self, file: &Path) -> io::Result<()> {
        self.notes.retain(|note| note.expires.is_none());
        fs::write(file, serde_json::to_vec_pretty(self)?)
    }

    pub fn add(&mut self, draft: Draft) -> Result<Note, String> {
        if draft.title.trim().is_empty() {
            return Err("a note needs a title".to_owned());
        }
        self.added += 1;
        let lifetime = Duration::from_millis(draft.expires_in_ms.into());
        let note = Note {
            id: format!("n{}", self.added),
            title: draft.title,
            body: draft.body,
            tags: draft.tags,
            expires: (!lifetime.is_zero()).then(|| Instant::now() + lifetime),
        };
        self.notes.push(note.clone());
        Ok(note)
    }

    /// Returns the notes that have not expired, oldest first.
    pub fn notes(&self) -> impl Iterator<Item = &Note> {
        let now = Instant::now();
        self.notes
            .iter()
            .filter(move |note| note.expires.is_none_or(|end| now < end))
    }

    pub fn get(&self, id: &str) -> Result<Note, String> {
        let note = self.notes().find(|note| note.id == id);
        note.cloned()
            .ok_or_else(|| format!("there is no note {id}"))
    }

    pub fn search(&self, query: &str) -> impl Iterator<Item = &Note> {
        let query = query.to_lowercase();
        let mentions = move |note: &&Note| {
            let mut texts = [&note.title, &note.body].into_iter().chain(&note.tags);
            texts.any(|text| text.to_lowercase().contains(&query))
        };
        self.notes().filter(mentions)
    }

    pub fn tags(&self) -> BTreeSet<String> {
        self.notes().flat_map(|note| note.tags.clone()).collect()
    }

    pub fn remove(&mut self, id: &str) {
        self.notes.retain(|note| note.id != id);
    }
}

impl Note {
    pub fn to_markdown(&self) -> String {
        format!("# {}\n\n{}\n", self.title, self.body)
    }
}

//! This module exposes the notebook as resources: an index, and each note in Markdown.

use rmcp::ErrorData;
use rmcp::model::{
    ListResourceTemplatesResult, ListResourcesResult, ReadResourceResult, Resource,
    ResourceContents, ResourceTemplate,
};
use serde_json::{Value, json};

use crate::notebook::{Note, Notebook};

pub const INDEX: &str = "notes://index";
const NOTE_PREFIX: &str = "notes://note/";
const JSON: &str = "application/json";
const MARKDOWN: &str = "text/markdown";

pub fn list(notebook: &Notebook) -> ListResourcesResult {
    let index = Resource::new(INDEX, "index")
        .with_description("The title and URI of every note.")
        .with_mime_type(JSON);
    let notes = notebook.notes().map(|note| {
        Resource::new(uri_of(note), &note.id)
            .with_title(&note.title)
            .with_mime_type(MARKDOWN)
    });
    ListResourcesResult::with_all_items([index].into_iter().chain(notes).collect())
}

pub fn templates() -> ListResourceTemplatesResult {
    let note = ResourceTemplate::new(format!("{NOTE_PREFIX}{{id}}"), "note")
        .with_description("One note.")
        .with_mime_type(MARKDOWN);
    ListResourceTemplatesResult::with_all_items(vec![note])
}

pub fn read(notebook: &Notebook, uri: &str) -> Result<ReadResourceResult, ErrorData> {
    let not_found = |message| ErrorData::resource_not_found(message, Some(json!({ "uri": uri })));
    let (text, mime_type) = match uri.strip_prefix(NOTE_PREFIX) {
        Some(id) => (notebook.get(id).map_err(not_found)?.to_markdown(), MARKDOWN),
        None if uri == INDEX => (index(notebook).to_string(), JSON),
        None => return Err(not_found(format!("there is no resource {uri}"))),
    };
    let contents = ResourceContents::text(text, uri).with_mime_type(mime_type);
    Ok(ReadResourceResult::new(vec![contents]))
}

fn index(notebook: &Notebook) -> Value {
    let entry = |note: &Note| json!({ "title": note.title, "uri": uri_of(note) });
    notebook.notes().map(entry).collect()
}

pub fn uri_of(note: &Note) -> String {
    format!("{NOTE_PREFIX}{}", note.id)
}

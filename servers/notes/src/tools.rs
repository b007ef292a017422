//! This module implements the tools. An `Err` becomes a tool error, which the model can read.

use rmcp::handler::server::tool::InputResponses;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, ProgressNotificationParam};
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::confirm::{Confirmation, confirm};
use crate::notebook::{Draft, Note};
use crate::server::{Context, Notes};

#[derive(Deserialize, JsonSchema)]
struct Id {
    /// The id that `add_note` gave.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    /// Text to look for in titles, bodies and tags, in any case.
    query: String,
    /// The `next_cursor` of the previous page.
    #[serde(default)]
    cursor: String,
}

#[derive(Deserialize, JsonSchema)]
struct Document {
    /// Each `# Heading` starts a note.
    markdown: String,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    /// Oldest first.
    notes: Vec<Note>,
}

#[derive(Serialize, JsonSchema)]
struct Page {
    /// Oldest first.
    notes: Vec<Note>,
    /// Empty on the last page.
    next_cursor: String,
}

#[tool_router(vis = "pub")]
impl Notes {
    /// Adds a note, and returns it with its id.
    #[tool(annotations(destructive_hint = false))]
    fn add_note(&self, Parameters(draft): Parameters<Draft>) -> Result<Json<Note>, String> {
        self.add(draft).map(Json)
    }

    /// Returns one note.
    #[tool(annotations(read_only_hint = true))]
    fn get_note(&self, Parameters(Id { id }): Parameters<Id>) -> Result<Json<Note>, String> {
        self.notebook().get(&id).map(Json)
    }

    /// Finds the notes that mention some text, a page at a time.
    #[tool(annotations(read_only_hint = true))]
    fn search_notes(
        &self,
        Parameters(Query { query, cursor }): Parameters<Query>,
    ) -> Result<Json<Page>, String> {
        let notebook = self.notebook();
        // A cursor is the id of the first note of its page.
        let mut found = notebook
            .search(&query)
            .skip_while(|note| !cursor.is_empty() && note.id != cursor);
        let notes: Vec<Note> = found.by_ref().take(self.page_size).cloned().collect();
        if notes.is_empty() && !cursor.is_empty() {
            return Err(format!("invalid cursor {cursor}: search again without it"));
        }
        let next_cursor = found.next().map(|note| note.id.clone()).unwrap_or_default();
        Ok(Json(Page { notes, next_cursor }))
    }

    /// Adds a note for each section of a Markdown document, and reports its progress.
    #[tool(annotations(destructive_hint = false))]
    async fn import_notes(
        &self,
        Parameters(Document { markdown }): Parameters<Document>,
        context: Context,
    ) -> Result<Json<Found>, String> {
        let drafts = sections(&markdown);
        let total = drafts.len() as f64;
        let mut notes = Vec::new();
        for draft in drafts {
            notes.push(self.add(draft)?);
            if let Some(token) = context.meta.get_progress_token() {
                let progress = ProgressNotificationParam::new(token, notes.len() as f64);
                // Await the notification so that it precedes the reply. A failure is harmless.
                let _ = context
                    .peer
                    .notify_progress(progress.with_total(total))
                    .await;
            }
        }
        Ok(Json(Found { notes }))
    }

    /// Deletes a note, once the user has confirmed it.
    #[tool(annotations(destructive_hint = true))]
    async fn delete_note(
        &self,
        Parameters(Id { id }): Parameters<Id>,
        responses: InputResponses,
        context: Context,
    ) -> Result<CallToolResponse, String> {
        let note = self.notebook().get(&id)?;
        let question = format!("Delete \"{}\"?", note.title);
        let outcome = match confirm(question, &context, responses).await? {
            Confirmation::Pending(question) => return Ok(question.into()),
            Confirmation::Refused => format!("kept {id}"),
            Confirmation::Given => {
                self.remove(&note);
                format!("deleted {id}")
            }
        };
        Ok(CallToolResult::success(vec![ContentBlock::text(outcome)]).into())
    }
}

fn sections(markdown: &str) -> Vec<Draft> {
    let draft = |section: &str| {
        let (title, body) = section.split_once('\n').unwrap_or((section, ""));
        Draft {
            title: title.trim().to_owned(),
            body: body.trim().to_owned(),
            ..Draft::default()
        }
    };
    format!("\n{markdown}")
        .split("\n# ")
        .skip(1)
        .map(draft)
        .collect()
}

//! This module builds prompts from the notebook.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{PromptMessage, Role};
use rmcp::{ErrorData, prompt, prompt_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::notebook::Note;
use crate::server::Notes;

#[derive(Deserialize, JsonSchema)]
struct Topic {
    /// The tag of the notes to summarize.
    tag: String,
}

#[prompt_router(vis = "pub")]
impl Notes {
    /// Asks for a summary of the notes that have a tag.
    #[prompt]
    async fn summarize(
        &self,
        Parameters(Topic { tag }): Parameters<Topic>,
    ) -> Result<Vec<PromptMessage>, ErrorData> {
        let notebook = self.notebook();
        let tagged = notebook.notes().filter(|note| note.tags.contains(&tag));
        let pages: Vec<String> = tagged.map(Note::to_markdown).collect();
        if pages.is_empty() {
            return Err(ErrorData::invalid_params(
                format!("no note has the tag {tag}"),
                None,
            ));
        }
        let text = format!(
            "Summarize these notes in three sentences.\n\n{}",
            pages.join("\n")
        );
        Ok(vec![PromptMessage::new_text(Role::User, text)])
    }
}

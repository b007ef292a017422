//! This module implements the tools with the mistakes that are common in a first version.

use rmcp::{ServerHandler, handler::server::wrapper::Parameters, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

pub struct Server;

#[derive(Deserialize, JsonSchema)]
struct Preview {
    text: String,
    ellipsis: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Terms {
    a: i32,
    b: i32,
}

#[derive(Deserialize, JsonSchema)]
struct Note {
    payload: serde_json::Value,
    #[serde(flatten)]
    target: Target,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
pub enum Target {
    Everyone,
    Owner,
}

#[tool_router]
impl Server {
    /// Returns the start of a text.
    #[tool(annotations(read_only_hint = true))]
    fn preview(&self, Parameters(Preview { text, ellipsis }): Parameters<Preview>) -> String {
        format!(
            "{}{}",
            &text[..text.len().min(10)],
            ellipsis.unwrap_or_default()
        )
    }

    /// Adds two numbers.
    #[tool(annotations(read_only_hint = true))]
    fn add(&self, Parameters(Terms { a, b }): Parameters<Terms>) -> String {
        (a + b).to_string()
    }

    #[tool(name = "notes.send")]
    fn send(&self, Parameters(Note { payload, target }): Parameters<Note>) -> String {
        format!("sent {payload} to {target:?}")
    }
}

#[tool_handler]
impl ServerHandler for Server {}

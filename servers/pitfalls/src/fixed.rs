//! This module implements the same tools with the exact fixes that the findings suggest.

use std::collections::BTreeMap;

use rmcp::{ServerHandler, handler::server::wrapper::Parameters, tool, tool_handler, tool_router};
use schemars::{JsonSchema, Schema, transform::RecursiveTransform};
use serde::Deserialize;

use crate::buggy::Target;

pub struct Server;

#[derive(Deserialize, JsonSchema)]
struct Preview {
    text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    ellipsis: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = RecursiveTransform(|s: &mut Schema| drop(s.remove("format"))))]
struct Terms {
    a: i32,
    #[schemars(range(max = 1000))]
    b: i32,
}

#[derive(Deserialize, JsonSchema)]
struct Note {
    payload: BTreeMap<String, serde_json::Value>,
    target: Target,
    route: Route,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
struct Route {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

#[tool_router]
impl Server {
    /// Returns the start of a text.
    #[tool(annotations(read_only_hint = true))]
    fn preview(&self, Parameters(Preview { text, ellipsis }): Parameters<Preview>) -> String {
        format!(
            "{}{}",
            &text[..text.floor_char_boundary(10)],
            ellipsis.unwrap_or_default()
        )
    }

    /// Adds two numbers.
    #[tool(annotations(read_only_hint = true))]
    fn add(&self, Parameters(Terms { a, b }): Parameters<Terms>) -> Result<String, String> {
        Ok(a.checked_add(b).ok_or("the sum is too large")?.to_string())
    }

    /// Sends a note.
    #[tool(name = "notes_send")]
    fn send(
        &self,
        Parameters(Note {
            payload,
            target,
            route,
        }): Parameters<Note>,
    ) -> String {
        format!("sent {payload:?} to {target:?} in {}", route.region)
    }
}

#[tool_handler]
impl ServerHandler for Server {}

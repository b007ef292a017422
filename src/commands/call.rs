//! This module implements `call`, which calls one tool on the server that provides it.

use std::{cell::RefCell, collections::BTreeSet};

use serde_json::{Value, json};

use super::draft;
use crate::{
    client::Call,
    events::Event,
    expect::{Response, ResponseKind},
    plan::ServerTarget,
    protocol::{ListKind, Reply, is_read_only},
    runner::{CaseError, RunningServer, StandaloneServer},
    secrets::Secrets,
    syntax::{document::Diagnostic, toml_writer, vars::Template},
    util::text,
};

/// A search for the servers that list a tool.
pub struct ToolLookup<'a> {
    tool: &'a str,
    /// The profile and server of each match, and whether the tool is read-only there.
    matches: RefCell<Vec<(String, String, bool)>>,
    other_tools: RefCell<BTreeSet<String>>,
}

impl<'a> ToolLookup<'a> {
    pub fn new(tool: &'a str) -> Self {
        Self {
            tool,
            matches: RefCell::default(),
            other_tools: RefCell::default(),
        }
    }

    /// Lists one server's tools, and records whether the tool is among them.
    pub async fn search(&self, context: &StandaloneServer<'_>) -> Result<(), CaseError> {
        let tools = context
            .with_connection(async |connection| connection.list(ListKind::Tools).await)
            .await?;
        for tool in tools.iter().flatten() {
            match tool["name"].as_str() {
                Some(name) if name == self.tool => self.matches.borrow_mut().push((
                    context.profile.name.to_string(),
                    context.server.name.to_string(),
                    is_read_only(tool),
                )),
                other => self
                    .other_tools
                    .borrow_mut()
                    .extend(other.map(str::to_owned)),
            }
        }
        Ok(())
    }

    pub fn is_found(&self) -> bool {
        !self.matches.borrow().is_empty()
    }

    /// Selects the server to call. If one server matches under several profiles, the first is used,
    /// provided that the tool is read-only in all of them.
    pub fn choose<'t, 'p>(
        self,
        targets: &'t [ServerTarget<'p>],
    ) -> Result<&'t ServerTarget<'p>, Diagnostic> {
        let mut matches = self.matches.into_inner();
        matches.sort();
        let Some((profile, server, _)) = matches.first() else {
            return Err(unknown_tool(
                "no server lists",
                self.tool,
                &self.other_tools.into_inner(),
            ));
        };
        if matches.len() > 1
            && matches
                .iter()
                .any(|(_, other, is_read_only)| other != server || !is_read_only)
        {
            let choices = matches
                .iter()
                .map(|(profile, server, _)| format!("-s {server} -P {profile}"));
            let message = format!(
                "the tool `{}` is offered by more than one server or profile",
                self.tool
            );
            return Err(Diagnostic::new(message)
                .help(format!("choose from {}", text::quoted_list(choices))));
        }
        let is_match = |target: &&ServerTarget| {
            *target.profile.name == **profile && *target.server.name == **server
        };
        Ok(targets
            .iter()
            .find(is_match)
            .expect("every match comes from a target"))
    }
}

fn unknown_tool<'a>(
    prefix: &str,
    tool: &str,
    other_tools: impl IntoIterator<Item = &'a String>,
) -> Diagnostic {
    Diagnostic::new(format!("{prefix} the tool `{tool}`")).help(text::suggest(
        tool,
        other_tools.into_iter().map(String::as_str),
    ))
}

/// The reply to a call, with secrets masked.
pub struct CallOutput {
    pub reply: Reply,
    server_key: Option<String>,
    is_masked: bool,
}

/// Expands the variables in `arguments` and calls the tool.
pub async fn perform(
    context: &StandaloneServer<'_>,
    tool: &str,
    arguments: &Template,
) -> Result<CallOutput, CaseError> {
    let secrets: &Secrets = &context.launcher.emitter.secrets;
    let arguments = context.test_env.scope().value(arguments)?;
    secrets.learn_value("", &arguments);
    let reply = context
        .with_connection(async |connection| {
            call_listed(context, connection, tool, &arguments).await
        })
        .await?;
    let mut masked = reply.clone();
    let (Reply::Result(raw) | Reply::Error(raw)) = &mut masked;
    secrets.mask_value(raw);
    Ok(CallOutput {
        is_masked: masked != reply,
        reply: masked,
        server_key: context.server_key().map(str::to_owned),
    })
}

async fn call_listed(
    context: &StandaloneServer<'_>,
    connection: &RunningServer<'_>,
    tool: &str,
    arguments: &Value,
) -> Result<Reply, CaseError> {
    connection.list_tools().await?;
    let tools = connection.tools()?;
    if !tools.contains_key(tool) {
        return Err(unknown_tool(
            &format!("`{}` does not list", context.server.name),
            tool,
            tools.keys(),
        )
        .into());
    }
    context.launcher.emitter.emit(Event::Note {
        word: "Calling",
        text: format!("`{tool}` of {}", context.title()),
    });
    connection
        .call_tool(Call::tool(tool, arguments, context.timeout))
        .await
}

impl CallOutput {
    pub fn response(&self) -> Response {
        Response::from_reply(
            ResponseKind::Tool,
            self.reply.clone(),
            Vec::new(),
            Default::default(),
        )
    }

    /// Returns machine-readable output: the result as it was sent, or the error under `error`.
    pub fn raw(&self) -> Value {
        match &self.reply {
            Reply::Result(result) => result.clone(),
            Reply::Error(error) => json!({ "error": error }),
        }
    }

    /// Returns human-readable output: the JSON or else the text, and a line for each other content
    /// block.
    pub fn readable(&self) -> String {
        let response = self.response();
        let mut lines = Vec::from_iter(
            response
                .json()
                .map(|json| format!("{json:#}"))
                .or(response.text().map(str::to_owned)),
        );
        match &self.reply {
            Reply::Error(error) => lines.push(format!(
                "error {}: {}",
                error["code"],
                error["message"].as_str().unwrap_or_default()
            )),
            Reply::Result(result) => {
                let parts = crate::protocol::json_schema::items(&result["content"]).iter();
                for part in parts.filter(|part| {
                    !part["text"].is_string() && !part["resource"]["text"].is_string()
                }) {
                    let words = [
                        &part["type"],
                        &part["mimeType"],
                        &part["uri"],
                        &part["resource"]["uri"],
                    ];
                    lines.push(format!(
                        "[{}]",
                        Vec::from_iter(words.into_iter().filter_map(Value::as_str)).join(" ")
                    ));
                }
            }
        }
        lines.join("\n")
    }

    /// Drafts a case that expects exactly this response. `raw_arguments` has its variables
    /// unexpanded.
    pub fn as_case(&self, tool: &str, raw_arguments: &Value) -> String {
        let response = self.response();
        let exact = match (response.json(), response.text()) {
            _ if response.is_error() => Some("expect.error = true\n".to_owned()),
            _ if self.is_masked => None,
            (Some(json), _) if toml_writer::fits(json) => Some(format!(
                "expect.json.equals = {}\n",
                toml_writer::data(json)
            )),
            (_, text) => {
                text.map(|text| format!("expect.text = {}\n", toml_writer::data(&text.into())))
            }
        };
        let head = draft::tool_case(
            &format!("calls {tool}"),
            self.server_key.as_deref(),
            tool,
            raw_arguments,
        );
        head + &exact.unwrap_or_else(|| draft::loose_expectation(&response).to_owned())
    }
}

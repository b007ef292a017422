//! This module collects what a server offers, and tries its read-only tools.

use indexmap::IndexMap;
use serde_json::Value;

use crate::{
    client::Call,
    commands::{arguments, draft::loose_expectation},
    expect::{Response, ResponseKind},
    protocol::{self, ListKind, is_read_only, validator::Validator},
    runner::{CaseError, RunningServer, StandaloneServer},
    util::text::abbreviate,
};

/// The facts about a server that hold under every profile tried.
#[derive(Default)]
pub struct Inventory {
    /// The name that the server reports.
    pub name: Option<String>,
    /// Whether the server reports different names under different profiles.
    pub(super) name_varies: bool,
    /// The names or URIs in each list.
    pub(super) lists: IndexMap<ListKind, Vec<String>>,
    pub(super) tools: IndexMap<String, TrialCall>,
}

/// The outcome of trying one tool.
pub(super) struct TrialCall {
    pub description: String,
    pub arguments: Value,
    /// A line of TOML that the response satisfied, or the reason that the case is only a draft.
    pub expectation: Result<&'static str, String>,
}

impl Inventory {
    /// Lists what the server offers and calls each read-only tool once, so that every enabled case
    /// is known to pass.
    pub async fn gather(context: &StandaloneServer<'_>) -> Result<Self, CaseError> {
        let (mut inventory, tools) = context.with_connection(Self::from_lists).await?;
        let mut open: Option<RunningServer> = None;
        for tool in tools {
            let name = tool["name"].as_str().unwrap_or_default();
            let arguments = arguments::minimal(&tool["inputSchema"]);
            let expectation = if !is_read_only(&tool) {
                Err("it is not annotated read-only, so it was not called".to_owned())
            } else if Validator::lenient(&tool["inputSchema"])
                .is_some_and(|schema| !schema.is_valid(&arguments))
            {
                Err("could not generate valid arguments from its schema".to_owned())
            } else {
                let connection = match open.take() {
                    Some(connection) => connection,
                    None => context.connect().await?,
                };
                let tried = try_tool(context, &connection, name, &arguments).await;
                if connection.is_lost() {
                    connection.close().await;
                } else {
                    open = Some(connection);
                }
                tried
            };
            let description = tool["description"]
                .as_str()
                .and_then(|text| text.trim().lines().next())
                .unwrap_or_default()
                .to_owned();
            inventory.tools.insert(
                name.to_owned(),
                TrialCall {
                    description,
                    arguments,
                    expectation,
                },
            );
        }
        if let Some(connection) = open {
            connection.close().await;
        }
        Ok(inventory)
    }

    async fn from_lists(connection: &RunningServer<'_>) -> Result<(Self, Vec<Value>), CaseError> {
        let handshake = connection.session.handshake_result();
        let identity = protocol::server_info(handshake);
        let mut inventory = Self {
            name: identity["name"].as_str().map(str::to_owned),
            ..Self::default()
        };
        let mut tools = Vec::new();
        for kind in [ListKind::Tools, ListKind::Resources, ListKind::Prompts] {
            let Some(items) = connection.list(kind).await? else {
                continue;
            };
            let keys = items
                .iter()
                .filter_map(|item| Some(item[kind.item_key()].as_str()?.to_owned()));
            inventory.lists.insert(kind, keys.collect());
            if kind == ListKind::Tools {
                tools = items;
            }
        }
        Ok((inventory, tools))
    }

    /// Merges the inventory of the same server under another profile.
    pub fn merge(&mut self, other: Self) {
        self.name_varies |= self.name != other.name;
        self.lists.retain(|kind, keys| {
            let theirs = other.lists.get(kind);
            keys.retain(|key| theirs.is_some_and(|theirs| theirs.contains(key)));
            theirs.is_some()
        });
        for (name, trial) in other.tools {
            match self.tools.get_mut(&name) {
                Some(known)
                    if known.expectation.is_ok()
                        && (&known.arguments, &known.expectation)
                            != (&trial.arguments, &trial.expectation) =>
                {
                    known.expectation = Err(trial
                        .expectation
                        .err()
                        .unwrap_or("it differs between profiles".to_owned()));
                }
                Some(_) => {}
                None => drop(self.tools.insert(name, trial)),
            }
        }
    }
}

async fn try_tool(
    context: &StandaloneServer<'_>,
    connection: &RunningServer<'_>,
    tool: &str,
    arguments: &Value,
) -> Result<&'static str, String> {
    let failure_reason = |text: &str| {
        let text = context.launcher.emitter.secrets.mask(text);
        format!(
            "with these arguments it failed: {}",
            abbreviate(text.lines().next().unwrap_or_default(), 200)
        )
    };
    let called = async {
        connection.refresh_tools_for(tool).await?;
        connection
            .call_tool(Call::tool(tool, arguments, context.timeout))
            .await
    };
    let reply = called
        .await
        .map_err(|case_error| failure_reason(case_error.headline()))?;
    let response = Response::from_reply(ResponseKind::Tool, reply, Vec::new(), Default::default());
    if response.is_error() {
        Err(failure_reason(&response.shown()))
    } else {
        Ok(loose_expectation(&response))
    }
}

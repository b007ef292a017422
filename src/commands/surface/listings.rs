//! This module fetches a server's lists and converts them to a [`Surface`].

use serde_json::Value;

use super::{change::noun, handshake, model::Surface};
use crate::{
    protocol::{
        ListKind,
        rules::{Level, Rule, Violation},
    },
    runner::{CaseError, RunningServer, StandaloneServer},
};

/// A server's summary and lists, before normalization.
pub struct Listings {
    server: Value,
    lists: Vec<(ListKind, Vec<Value>)>,
}

impl Listings {
    /// Fetches every list, and reports those that are declared but not implemented.
    pub async fn fetch(context: &StandaloneServer<'_>) -> Result<Self, CaseError> {
        let fetch = async |connection: &RunningServer<'_>| {
            let mut lists = Vec::new();
            for kind in ListKind::ALL {
                let listed = connection.list(kind).await?;
                // Templates share the capability of resources, and many servers have none.
                if listed.is_none()
                    && kind != ListKind::ResourceTemplates
                    && connection.session.offers(kind.capability())
                {
                    context.report([unserved(kind)]);
                }
                lists.push((kind, listed.unwrap_or_default()));
            }
            Ok(Self {
                server: handshake::summarize(connection.session.handshake_result()),
                lists,
            })
        };
        context.with_connection(fetch).await
    }

    /// Builds the surface, applying `rewrite` to every string, and reports duplicate items.
    pub fn to_surface(
        &self,
        context: &StandaloneServer,
        rewrite: &dyn Fn(&str) -> String,
    ) -> Surface {
        let mut surface = Surface {
            server: Some(map_strings(&self.server, rewrite)),
            ..Surface::default()
        };
        for (kind, items) in &self.lists {
            let items = items.iter().map(|item| map_strings(item, rewrite));
            let repeated = surface.insert(*kind, items.collect());
            context.report(repeated.into_iter().map(|key| duplicate(*kind).about(key)));
        }
        surface
    }
}

fn map_strings(value: &Value, rewrite: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => rewrite(text).into(),
        Value::Array(items) => items
            .iter()
            .map(|item| map_strings(item, rewrite))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key, map_strings(field, rewrite)))
            .collect(),
        other => other.clone(),
    }
}

fn unserved(kind: ListKind) -> Violation {
    let message = format!(
        "`{}` is declared, but the server returned \"method not found\", so the list is treated as empty",
        kind.capability()
    );
    Violation {
        level: Level::Warning,
        ..Violation::new(Rule::CapabilityUnserved, message).about(kind.method())
    }
}

fn duplicate(kind: ListKind) -> Violation {
    let rule = match kind {
        ListKind::Tools => Rule::ToolName,
        _ => Rule::SurfaceChanged,
    };
    let noun = noun(kind);
    let message = format!("the {noun} is listed more than once, and only the last is compared");
    Violation::new(rule, message)
}

//! This module fetches a server's lists and converts them to a [`Surface`].

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{compare::noun, handshake};
use crate::{
    protocol::{
        ListKind, json_schema,
        rules::{Level, Rule, Violation},
    },
    runner::{CaseError, RunningServer, ServerContext},
};

/// Everything that a server offers, normalized so that it is the same from run to run.
#[derive(Debug, Default, PartialEq)]
pub struct Surface {
    /// The server's name, instructions and capabilities. A version 1 file has none.
    pub server: Option<Value>,
    /// A map from each list's name to its items, keyed by name or URI.
    pub lists: Map<String, Value>,
}

/// A server's summary and lists, before normalization.
pub struct Listings {
    server: Value,
    lists: Vec<(ListKind, Vec<Value>)>,
}

impl Listings {
    /// Fetches every list, and reports those that are declared but not implemented.
    pub async fn ask(visit: &ServerContext<'_>) -> Result<Self, CaseError> {
        let ask = async |connection: &RunningServer<'_>| {
            let mut lists = Vec::new();
            for kind in ListKind::ALL {
                let listed = connection.list(kind).await?;
                // Templates share the capability of resources, and many servers have none.
                if listed.is_none()
                    && kind != ListKind::ResourceTemplates
                    && connection.session.offers(kind.capability())
                {
                    visit.report([unserved(kind)]);
                }
                lists.push((kind, listed.unwrap_or_default()));
            }
            Ok(Self {
                server: handshake::summarize(connection.session.greeting()),
                lists,
            })
        };
        visit.with_connection(ask).await
    }

    /// Builds the surface, applying `rewrite` to every string, and reports duplicate items.
    pub fn to_surface(&self, visit: &ServerContext, rewrite: &dyn Fn(&str) -> String) -> Surface {
        let mut surface = Surface {
            server: Some(rewritten(&self.server, rewrite)),
            ..Surface::default()
        };
        for (kind, items) in &self.lists {
            let items = items.iter().map(|item| rewritten(item, rewrite));
            let repeated = surface.insert(*kind, items.collect());
            visit.report(repeated.into_iter().map(|key| duplicate(*kind).about(key)));
        }
        surface
    }
}

fn rewritten(value: &Value, rewrite: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => rewrite(text).into(),
        Value::Array(items) => items.iter().map(|item| rewritten(item, rewrite)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key, rewritten(field, rewrite)))
            .collect(),
        other => other.clone(),
    }
}

impl Surface {
    /// Stores a list. Returns the names or URIs shared by different items, of which the last is
    /// kept.
    pub fn insert(&mut self, kind: ListKind, items: Vec<Value>) -> BTreeSet<String> {
        let (mut keyed, mut repeated) = (Map::new(), BTreeSet::new());
        for mut item in items {
            let key = item
                .as_object_mut()
                .and_then(|fields| fields.remove(kind.item_key()));
            // An item without a key has already been reported as `bad-result`.
            let Some(Value::String(key)) = key else {
                continue;
            };
            normalize(&mut item);
            if keyed.get(&key).is_some_and(|earlier| *earlier != item) {
                repeated.insert(key.clone());
            }
            keyed.insert(key, item);
        }
        let mut items = Value::from(keyed);
        items.sort_all_objects();
        self.lists.insert(kind.name().to_owned(), items);
        repeated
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

/// Removes the fields that change with a resource's content, and sorts arrays whose order is
/// irrelevant.
fn normalize(item: &mut Value) {
    for (parent, key) in [("", "size"), ("/annotations", "lastModified")] {
        item.pointer_mut(parent)
            .and_then(Value::as_object_mut)
            .map(|fields| fields.remove(key));
    }
    // Some SDKs write an absent field as null.
    for parent in ["/annotations", ""] {
        if let Some(Value::Object(fields)) = item.pointer_mut(parent) {
            fields.retain(|_, value| {
                !value.is_null() && value.as_object().is_none_or(|inner| !inner.is_empty())
            });
        }
    }
    let schemas = ["inputSchema", "outputSchema"].into_iter().flat_map(|key| {
        json_schema::subschemas(&item[key])
            .into_iter()
            .map(move |each| format!("/{key}{}", each.path))
    });
    let sets = schemas
        .flat_map(|path| ["required", "enum", "type"].map(|keyword| format!("{path}/{keyword}")));
    for path in Vec::from_iter(sets) {
        if let Some(Value::Array(members)) = item.pointer_mut(&path) {
            members.sort_by_cached_key(Value::to_string);
        }
    }
}

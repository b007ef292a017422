//! This module defines [`Surface`], the normalized form that is stored and compared.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::protocol::{ListKind, json_schema};

/// Everything that a server offers, normalized so that it is the same from run to run.
#[derive(Debug, Default, PartialEq)]
pub struct Surface {
    /// The server's name, instructions and capabilities. A version 1 file has none.
    pub server: Option<Value>,
    /// A map from each list's name to its items, keyed by name or URI.
    pub lists: Map<String, Value>,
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

/// Removes the fields that change with a resource's content, and sorts arrays whose order is
/// irrelevant.
fn normalize(item: &mut Value) {
    for (parent, key) in [("", "size"), ("/annotations", "lastModified")] {
        if let Some(Value::Object(fields)) = item.pointer_mut(parent) {
            fields.remove(key);
        }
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

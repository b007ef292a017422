//! Estimates the cost of listing a value's validation errors.
//!
//! The validator caches whether a value matches a subschema, but collects the errors of every
//! alternative again, which takes exponential time and memory on a recursive `anyOf`.

use std::collections::HashMap;

use serde_json::Value;

use crate::protocol::json_schema::{entries, items, resolve};

/// The number of repeated visits that is always affordable.
const FREE_VISITS: u64 = 20_000;
const VISITS_PER_PAIR: u64 = 10;
/// The recursion limit, which is needed because a chain of references can have any length.
const MAX_DEPTH: usize = 1_000;

pub fn is_affordable(schema: &Value, value: &Value) -> bool {
    let mut estimate = CostEstimator {
        root: schema,
        known: HashMap::new(),
    };
    estimate.visits(schema, value, 0) <= FREE_VISITS + VISITS_PER_PAIR * estimate.known.len() as u64
}

struct CostEstimator<'a> {
    root: &'a Value,
    /// The visit counts so far, keyed by the addresses of a subschema and a value.
    known: HashMap<(*const Value, *const Value), u64>,
}

impl<'a> CostEstimator<'a> {
    fn visits(&mut self, schema: &'a Value, value: &Value, depth: usize) -> u64 {
        if !schema.is_object() {
            return 0;
        }
        if depth > MAX_DEPTH {
            return u64::MAX;
        }
        let key = (schema as *const Value, value as *const Value);
        if let Some(visits) = self.known.get(&key) {
            return *visits;
        }
        self.known.insert(key, 1);
        let mut visits = 1_u64;
        for (subschema, part) in self.applicable(schema, value) {
            visits = visits.saturating_add(self.visits(subschema, part, depth + 1));
        }
        self.known.insert(key, visits);
        visits
    }

    /// Returns every subschema that may apply to the value or to one of its children.
    fn applicable<'v>(&self, schema: &'a Value, value: &'v Value) -> Vec<(&'a Value, &'v Value)> {
        let mut pairs = Vec::new();
        for (keyword, operand) in entries(schema) {
            let listed = || items(operand).iter().chain([operand]);
            let named = || entries(operand).map(|(_, subschema)| subschema);
            let fields = || entries(value).map(|(_, field)| field);
            match keyword.as_str() {
                "$ref" | "$dynamicRef" | "$recursiveRef" => {
                    let target = operand
                        .as_str()
                        .and_then(|reference| resolve(self.root, reference));
                    pairs.push((target.unwrap_or(self.root), value));
                }
                "allOf" | "anyOf" | "oneOf" | "then" | "else" => {
                    pairs.extend(listed().map(|subschema| (subschema, value)))
                }
                "dependentSchemas" | "dependencies" => {
                    pairs.extend(named().map(|subschema| (subschema, value)))
                }
                "properties" => pairs.extend(
                    entries(value).filter_map(|(name, field)| Some((operand.get(name)?, field))),
                ),
                "patternProperties" => pairs.extend(
                    named().flat_map(|subschema| fields().map(move |field| (subschema, field))),
                ),
                "additionalProperties" | "unevaluatedProperties" => {
                    pairs.extend(fields().map(|field| (operand, field)))
                }
                "items" | "prefixItems" if operand.is_array() => {
                    pairs.extend(items(operand).iter().zip(items(value)))
                }
                "items" | "additionalItems" | "unevaluatedItems" => {
                    pairs.extend(items(value).iter().map(|item| (operand, item)))
                }
                _ => {}
            }
        }
        pairs
    }
}

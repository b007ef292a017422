//! This module decides whether two schemas are structurally equal, ignoring order and the placement
//! of `$ref`.

use std::{
    collections::{BTreeMap, HashMap},
    ptr,
};

use serde_json::Value;

use super::{
    document::SchemaDocument,
    keywords,
    literal::{Literal, hash_unordered, literals},
};
use crate::protocol::json_schema::{KeywordValueKind, entries, resolve};

const DEPTH_LIMIT: usize = 400;
/// The depth to which schemas are hashed. It reaches the tag of a variant that is wrapped in an
/// object.
const FINGERPRINT_DEPTH: usize = 3;

/// Two schemas if the flag is true, and otherwise two operands of one keyword.
type SchemaPair = (bool, [*const Value; 2]);

#[derive(Clone, Copy, PartialEq)]
enum ComparisonState {
    Equivalent,
    Different,
    /// The pair is being compared, or depends on one that is. This terminates recursive types.
    Assumed,
}

/// A memoized structural comparison of schemas from two documents.
pub struct Equivalence<'a> {
    documents: [SchemaDocument<'a>; 2],
    ignores: fn(&str) -> bool,
    known: HashMap<SchemaPair, ComparisonState>,
    /// The pairs in the state `Assumed`, oldest first.
    assumed: Vec<SchemaPair>,
    assumptions_used: usize,
    fingerprints: HashMap<(*const Value, usize), u64>,
    depth: usize,
}

impl<'a> Equivalence<'a> {
    pub fn new(one: &SchemaDocument<'a>, other: &SchemaDocument<'a>) -> Self {
        Self {
            documents: [one.clone(), other.clone()],
            ignores: keywords::is_annotation,
            known: HashMap::new(),
            assumed: Vec::new(),
            assumptions_used: 0,
            fingerprints: HashMap::new(),
            depth: 0,
        }
    }

    pub fn with_annotations(one: &SchemaDocument<'a>, other: &SchemaDocument<'a>) -> Self {
        Self {
            ignores: keywords::is_structural,
            ..Self::new(one, other)
        }
    }

    pub fn schemas(&mut self, one: &'a Value, other: &'a Value) -> bool {
        if !one.is_object() || !other.is_object() {
            return one == other;
        }
        self.memoize((true, [one, other].map(ptr::from_ref)), |this| {
            let (one, other) = (this.view(0, one), this.view(1, other));
            one.len() == other.len()
                && one.iter().all(|(keyword, operand)| {
                    this.operands(keyword, Some(operand), other.get(keyword).copied())
                })
        })
    }

    pub fn operands(
        &mut self,
        keyword: &str,
        one: Option<&'a Value>,
        other: Option<&'a Value>,
    ) -> bool {
        let (Some(one), Some(other)) = (one, other) else {
            return one == other;
        };
        if one.is_array() || one.is_object() {
            let pair = (false, [one, other].map(ptr::from_ref));
            self.memoize(pair, |this| this.compare_operands(keyword, one, other))
        } else {
            self.compare_operands(keyword, one, other)
        }
    }

    /// Returns a hash that is equal for equivalent schemas. `side` is 0 for the first document and
    /// 1 for the second.
    pub fn fingerprint(&mut self, side: usize, schema: &'a Value) -> u64 {
        self.hash_schema(side, schema, FINGERPRINT_DEPTH)
    }

    fn memoize(&mut self, pair: SchemaPair, compare: impl FnOnce(&mut Self) -> bool) -> bool {
        if let Some(&state) = self.known.get(&pair) {
            self.assumptions_used += usize::from(state == ComparisonState::Assumed);
            return state != ComparisonState::Different;
        }
        if self.depth == DEPTH_LIMIT {
            return false;
        }
        let (start, used) = (self.assumed.len(), self.assumptions_used);
        self.known.insert(pair, ComparisonState::Assumed);
        self.assumed.push(pair);
        self.depth += 1;
        let is_equivalent = compare(self);
        self.depth -= 1;
        if !is_equivalent {
            for dependent in self.assumed.drain(start..) {
                self.known.remove(&dependent);
            }
            self.known.insert(pair, ComparisonState::Different);
        } else if self.depth == 0 || self.assumptions_used == used {
            let proved = self.assumed.drain(start..);
            self.known
                .extend(proved.map(|pair| (pair, ComparisonState::Equivalent)));
        }
        is_equivalent
    }

    fn compare_operands(&mut self, keyword: &str, one: &'a Value, other: &'a Value) -> bool {
        match (keyword, KeywordValueKind::of(keyword), one, other) {
            ("$ref", _, Value::String(first), Value::String(second)) => {
                let [one, other] = &self.documents;
                match (resolve(one.root, first), resolve(other.root, second)) {
                    (Some(one), Some(other)) => self.schemas(one, other),
                    (None, None) => first == second,
                    _ => false,
                }
            }
            ("required" | "enum" | "type", _, Value::Array(one), Value::Array(other)) => {
                literals(one) == literals(other)
            }
            ("allOf" | "anyOf" | "oneOf", _, Value::Array(one), Value::Array(other)) => {
                one.len() == other.len() && self.pair_up(one, other)
            }
            (_, KeywordValueKind::Schemas, Value::Array(one), Value::Array(other)) => {
                one.len() == other.len()
                    && one
                        .iter()
                        .zip(other)
                        .all(|(one, other)| self.schemas(one, other))
            }
            (_, KeywordValueKind::Schemas, ..) => self.schemas(one, other),
            (_, KeywordValueKind::SchemasByName, Value::Object(one), Value::Object(other)) => {
                one.len() == other.len()
                    && one.iter().all(|(name, one)| {
                        other
                            .get(name)
                            .is_some_and(|other| self.schemas(one, other))
                    })
            }
            _ => crate::expect::equal(one, other),
        }
    }

    /// Returns whether each schema in `one` is equivalent to a distinct schema in `other`.
    fn pair_up(&mut self, one: &'a [Value], other: &'a [Value]) -> bool {
        let mut unmatched = HashMap::<u64, Vec<&Value>>::new();
        for schema in other.iter().rev() {
            let fingerprint = self.fingerprint(1, schema);
            unmatched.entry(fingerprint).or_default().push(schema);
        }
        one.iter().all(|one| {
            let candidates = unmatched.entry(self.fingerprint(0, one)).or_default();
            let found = candidates
                .iter()
                .rposition(|other| self.schemas(one, other));
            found.map(|at| candidates.remove(at)).is_some()
        })
    }

    fn hash_schema(&mut self, side: usize, schema: &'a Value, depth: usize) -> u64 {
        let Some(depth) = depth.checked_sub(1) else {
            return 0;
        };
        let view = self.view(side, schema).into_iter();
        hash_unordered(
            view.map(|(keyword, operand)| {
                (keyword, self.hash_operand(side, keyword, operand, depth))
            }),
        )
    }

    fn hash_operand(
        &mut self,
        side: usize,
        keyword: &str,
        operand: &'a Value,
        depth: usize,
    ) -> u64 {
        let key = (ptr::from_ref(operand), depth);
        if let Some(&known) = self.fingerprints.get(&key) {
            return known;
        }
        let mut hash_subschema = |schema| self.hash_schema(side, schema, depth);
        let hash = match (keyword, KeywordValueKind::of(keyword), operand) {
            ("$ref", ..) => 0,
            ("required" | "enum" | "type", _, Value::Array(all)) => hash_unordered(literals(all)),
            (_, KeywordValueKind::Schemas, Value::Array(all)) => {
                hash_unordered(all.iter().map(hash_subschema))
            }
            (_, KeywordValueKind::Schemas, _) => hash_subschema(operand),
            (_, KeywordValueKind::SchemasByName, Value::Object(all)) => hash_unordered(
                all.iter()
                    .map(|(name, schema)| (name, hash_subschema(schema))),
            ),
            _ => hash_unordered([Literal(operand)]),
        };
        self.fingerprints.insert(key, hash);
        hash
    }

    /// Returns the keywords of a schema, replacing a lone `$ref` with the keywords of its target.
    fn view(&self, side: usize, mut schema: &'a Value) -> BTreeMap<&'a str, &'a Value> {
        let (document, mut view) = (&self.documents[side], BTreeMap::new());
        for _ in 0..DEPTH_LIMIT {
            let is_hidden = |key: &str| {
                document.ref_hides_siblings
                    && schema.get("$ref").is_some()
                    && key != "$ref"
                    && !keywords::is_annotation(key)
            };
            let own = entries(schema)
                .map(|(key, operand)| (key.as_str(), operand))
                .filter(|(key, _)| !is_hidden(key));
            let stands_alone = own
                .clone()
                .all(|(key, _)| key == "$ref" || keywords::is_annotation(key));
            let target = document
                .target(schema)
                .filter(|target| stands_alone && target.is_object());
            for (key, operand) in
                own.filter(|(key, _)| !(self.ignores)(key) && (*key != "$ref" || target.is_none()))
            {
                view.entry(key).or_insert(operand);
            }
            let Some(target) = target else { break };
            schema = target;
        }
        view
    }
}

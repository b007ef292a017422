//! This module makes JSON values hashable, so that a long `enum` is searched in constant time.

use std::hash::{DefaultHasher, Hash, Hasher};

use indexmap::IndexSet;
use serde_json::Value;

/// A value with JSON Schema's equality: `1` equals `1.0`, and the order of keys is ignored.
#[derive(Clone, Copy)]
pub struct Literal<'a>(pub &'a Value);

/// The set of values in a `const` or an `enum`.
pub type Literals<'a> = IndexSet<Literal<'a>>;

pub fn literals(values: &[Value]) -> Literals<'_> {
    values.iter().map(Literal).collect()
}

impl PartialEq for Literal<'_> {
    fn eq(&self, other: &Self) -> bool {
        crate::expect::equal(self.0, other.0)
    }
}

impl Eq for Literal<'_> {}

impl Hash for Literal<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::Null => {}
            Value::Bool(flag) => flag.hash(state),
            // Adding zero turns -0.0 into 0.0.
            Value::Number(number) => number.as_f64().map(|n| (n + 0.0).to_bits()).hash(state),
            Value::String(text) => text.hash(state),
            Value::Array(items) => items.iter().for_each(|item| Literal(item).hash(state)),
            Value::Object(fields) => {
                hash_unordered(fields.iter().map(|(key, field)| (key, Literal(field)))).hash(state);
            }
        }
    }
}

/// Returns a hash that does not depend on the order of the items.
pub fn hash_unordered(items: impl IntoIterator<Item = impl Hash>) -> u64 {
    items.into_iter().fold(0, |sum: u64, item| {
        let mut hasher = DefaultHasher::new();
        item.hash(&mut hasher);
        sum.wrapping_add(hasher.finish())
    })
}

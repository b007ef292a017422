//! This module indexes the conjunctions of a schema, so that comparing long unions does not take
//! quadratic time.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::{
    conjunction::{Conjunction, TypeSlice},
    document::SchemaDocument,
    json_kind::JsonKind,
    literal::Literal,
};

/// Up to this many conjunctions are searched linearly.
pub const LINEAR_SEARCH_LIMIT: usize = 16;

/// The conjunctions of a schema, with lookup tables. Each `usize` is an index into `conjunctions`.
#[derive(Default)]
pub struct UnionIndex<'a> {
    pub conjunctions: Vec<Conjunction<'a>>,
    by_value: HashMap<Literal<'a>, Vec<usize>>,
    /// The conjunctions with a `const` or an `enum`, by the kinds of their values.
    listed: HashMap<JsonKind, IndexSet<usize>>,
    /// All other conjunctions, by the kinds that they allow.
    unlisted: HashMap<JsonKind, Vec<usize>>,
    /// The index of conjunctions that allow objects, or `None` if there are few of them.
    objects: Option<ObjectIndex<'a>>,
}

#[derive(Default)]
struct ObjectIndex<'a> {
    /// An index for each field, except the fields that many conjunctions allow without naming them.
    by_field: HashMap<&'a str, FieldIndex<'a>>,
    /// The conjunctions that allow additional fields.
    open: Vec<usize>,
}

/// The conjunctions that allow one field.
#[derive(Default)]
struct FieldIndex<'a> {
    all: IndexSet<usize>,
    by_tag: HashMap<Literal<'a>, Vec<usize>>,
    untagged: Vec<usize>,
}

impl<'a> UnionIndex<'a> {
    pub fn new(document: &SchemaDocument<'a>, conjunctions: Vec<Conjunction<'a>>) -> Self {
        let mut this = Self::default();
        for (index, conjunction) in conjunctions.iter().enumerate() {
            for TypeSlice { kind, value } in conjunction.slices() {
                if let Some(value) = value.filter(|_| conjunction.lists_values()) {
                    this.by_value.entry(Literal(value)).or_default().push(index);
                    this.listed.entry(kind).or_default().insert(index);
                } else {
                    let unlisted = this.unlisted.entry(kind).or_default();
                    if unlisted.last() != Some(&index) {
                        unlisted.push(index);
                    }
                }
            }
        }
        let objects = this.unlisted(JsonKind::Object);
        this.objects = (objects.len() > LINEAR_SEARCH_LIMIT)
            .then(|| ObjectIndex::new(document, &conjunctions, objects));
        this.conjunctions = conjunctions;
        this
    }

    pub fn unlisted(&self, kind: JsonKind) -> &[usize] {
        self.unlisted.get(&kind).map_or(&[], Vec::as_slice)
    }

    pub fn has_kind(&self, kind: JsonKind) -> bool {
        self.listed.contains_key(&kind) || self.unlisted.contains_key(&kind)
    }

    /// Yields the conjunctions that enumerate a value that may be in the slice.
    pub fn listing(&self, slice: TypeSlice<'a>) -> impl Iterator<Item = usize> {
        let (with_value, with_kind) = match slice.value {
            Some(value) => (self.by_value.get(&Literal(value)), None),
            None => (None, self.listed.get(&slice.kind)),
        };
        let with_value = with_value.into_iter().flatten();
        with_value.chain(with_kind.into_iter().flatten()).copied()
    }

    /// Returns short candidate lists. Each contains every unlisted conjunction that may share a
    /// value with the slice. `conjunction` belongs to `document`.
    pub fn shortlists(
        &self,
        document: &SchemaDocument<'a>,
        conjunction: &Conjunction<'a>,
        slice: TypeSlice<'a>,
    ) -> Vec<Vec<usize>> {
        match &self.objects {
            Some(index) if slice.kind == JsonKind::Object => conjunction
                .required()
                .filter_map(|name| index.shortlist(name, tags(document, conjunction, name)))
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl<'a> ObjectIndex<'a> {
    fn new(
        document: &SchemaDocument<'a>,
        conjunctions: &[Conjunction<'a>],
        objects: &[usize],
    ) -> Self {
        let mut this = Self::default();
        for &index in objects {
            let conjunction = &conjunctions[index];
            if !conjunction.is_closed() {
                this.open.push(index);
            }
            for name in conjunction.fields() {
                let field = this.by_field.entry(name).or_default();
                if !field.all.insert(index) {
                    continue;
                }
                let Some(tags) = tags(document, conjunction, name) else {
                    field.untagged.push(index);
                    continue;
                };
                for tag in tags {
                    field.by_tag.entry(tag).or_default().push(index);
                }
            }
        }
        this.by_field.retain(|_, field| {
            let is_selective = this.open.len() <= field.all.len() + LINEAR_SEARCH_LIMIT;
            if is_selective {
                let others = this.open.iter().filter(|&&index| field.all.insert(index));
                field.untagged.extend(others);
            }
            is_selective
        });
        this
    }

    /// Returns the conjunctions that allow the field, with one of `tags` if given, or `None` if
    /// there are too many.
    fn shortlist(&self, name: &str, tags: Option<Vec<Literal<'a>>>) -> Option<Vec<usize>> {
        let few = |conjunctions: &mut dyn Iterator<Item = &usize>| {
            Some(Vec::from_iter(
                conjunctions.copied().take(LINEAR_SEARCH_LIMIT + 1),
            ))
            .filter(|list| list.len() <= LINEAR_SEARCH_LIMIT)
        };
        match (self.by_field.get(name), tags) {
            (None, _) => few(&mut self.open.iter()),
            (Some(field), None) => few(&mut field.all.iter()),
            (Some(field), Some(tags)) => {
                let tagged = tags.iter().filter_map(|tag| field.by_tag.get(tag));
                few(&mut tagged.flatten().chain(&field.untagged))
            }
        }
    }
}

/// Returns the possible values of a field, if there are only a few.
fn tags<'a>(
    document: &SchemaDocument<'a>,
    conjunction: &Conjunction<'a>,
    name: &str,
) -> Option<Vec<Literal<'a>>> {
    let mut tags = Vec::new();
    for conjunction in document.few_conjunctions(&conjunction.field(name))? {
        tags.extend(
            conjunction
                .shortest_list()
                .filter(|list| list.len() <= LINEAR_SEARCH_LIMIT)?,
        );
    }
    Some(tags)
}

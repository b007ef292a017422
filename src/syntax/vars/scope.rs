//! What the variables stand for at one point of a run.

use std::{cell::Cell, collections::BTreeMap, sync::Arc};

use serde_json::Value;

use super::{
    Environment, Template, Text, Variable,
    template::{TextPart, size_of_value},
};
use crate::syntax::document::{Diagnostic, Span};

/// Names that the runner defines, and files cannot.
pub const BUILT_IN: &[&str] = &["root", "profile", "tmp", "port", "null"];

/// A `[vars]` table or a row of `each`. Its values may use other variables.
pub type Definitions = BTreeMap<String, Template>;

/// No honest chain of definitions is this long.
pub const MAX_CHAIN: usize = 64;
/// How many definitions one value may use, and how large they may make it.
pub const MAX_EXPANSIONS: usize = 100_000;
const MAX_EXPANDED_MIB: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub environment: Arc<Environment>,
    /// The last wins.
    definitions: Vec<Arc<Definitions>>,
    /// Captures and built-in names: taken as they are, and ahead of any definition.
    data: BTreeMap<String, Value>,
}

enum Binding<'a> {
    Data(Value),
    Defined(&'a Template),
}

/// How far the filling in of one value has gone.
#[derive(Clone, Copy)]
struct Depth<'a> {
    chain: usize,
    /// The definitions that were used, and the bytes that they added.
    spent: &'a Cell<(usize, usize)>,
}

impl<'a> Depth<'a> {
    fn top(spent: &'a Cell<(usize, usize)>) -> Self {
        Self { chain: 0, spent }
    }

    fn deeper(self) -> Self {
        Self {
            chain: self.chain + 1,
            ..self
        }
    }

    /// Counts one use of a variable within a definition.
    fn spend(self, bytes: usize, span: &Span) -> Result<(), Diagnostic> {
        let (uses, size) = self.spent.get();
        self.spent.set((uses + 1, size + bytes));
        if uses >= MAX_EXPANSIONS || size + bytes > MAX_EXPANDED_MIB << 20 {
            return Err(too_many_expansions(span));
        }
        Ok(())
    }
}

pub fn chain_too_long(name: &str, span: &Span) -> Diagnostic {
    let message = format!(
        "`${{{name}}}` is defined in terms of itself, or through more than {MAX_CHAIN} other variables"
    );
    Diagnostic::at(span, message)
}

pub fn too_many_expansions(span: &Span) -> Diagnostic {
    let message = format!(
        "the variables here expand past the limit of {MAX_EXPANSIONS} uses or {MAX_EXPANDED_MIB} MiB"
    );
    Diagnostic::at(span, message)
}

impl Scope {
    pub fn new(environment: Arc<Environment>) -> Self {
        Self {
            environment,
            definitions: Vec::new(),
            data: [("null".to_owned(), Value::Null)].into(),
        }
    }

    pub fn define(&mut self, definitions: &Arc<Definitions>) {
        self.definitions.push(Arc::clone(definitions));
    }

    /// Adds definitions that yield to all others.
    pub fn underlay(&mut self, layers: &[Arc<Definitions>]) {
        self.definitions.splice(..0, layers.iter().cloned());
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.data.insert(name.to_owned(), value.into());
    }

    pub fn definition(&self, name: &str) -> Option<&Template> {
        self.definitions
            .iter()
            .rev()
            .find_map(|layer| layer.get(name))
    }

    pub fn defined_names(&self) -> impl Iterator<Item = &str> {
        self.definitions
            .iter()
            .flat_map(|layer| layer.keys())
            .map(String::as_str)
    }

    /// The captures and the built-in variables.
    pub fn data(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.data.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Fills in a value. A string that is one variable keeps the variable's type.
    pub fn value(&self, template: &Template) -> Result<Value, Diagnostic> {
        self.fill_value(template, Depth::top(&Cell::default()))
    }

    pub fn text(&self, text: &Text) -> Result<String, Diagnostic> {
        self.fill_text(text, str::to_owned, Depth::top(&Cell::default()))
    }

    /// Fills in a regex or a glob. Data goes through `quote`, so that it is matched literally.
    pub fn pattern(&self, text: &Text, quote: fn(&str) -> String) -> Result<String, Diagnostic> {
        self.fill_text(text, quote, Depth::top(&Cell::default()))
    }

    fn fill_value(&self, template: &Template, depth: Depth) -> Result<Value, Diagnostic> {
        match template {
            Template::Fixed(value) => Ok(value.clone()),
            Template::Text(text) => match &*text.parts {
                [TextPart::Variable(variable)] => {
                    match self.look_up(variable, &text.span, depth)? {
                        Binding::Data(value) => Ok(value),
                        Binding::Defined(template) => self.fill_value(template, depth.deeper()),
                    }
                }
                _ => self
                    .fill_text(text, str::to_owned, depth)
                    .map(Value::String),
            },
            Template::Array(items) => items
                .iter()
                .map(|item| self.fill_value(item, depth))
                .collect(),
            Template::Object(pairs) => pairs
                .iter()
                .map(|(key, value)| {
                    Ok((
                        self.fill_text(key, str::to_owned, depth)?,
                        self.fill_value(value, depth)?,
                    ))
                })
                .collect(),
        }
    }

    fn fill_text(
        &self,
        text: &Text,
        quote: fn(&str) -> String,
        depth: Depth,
    ) -> Result<String, Diagnostic> {
        let fill = |part: &TextPart| match part {
            TextPart::Literal(literal) => Ok(literal.clone()),
            TextPart::Variable(variable) => match self.look_up(variable, &text.span, depth)? {
                Binding::Data(value) => Ok(quote(&to_text(value))),
                Binding::Defined(Template::Fixed(Value::String(written))) => Ok(written.clone()),
                Binding::Defined(Template::Text(inner)) => {
                    self.fill_text(inner, quote, depth.deeper())
                }
                Binding::Defined(other) => {
                    Ok(quote(&to_text(self.fill_value(other, depth.deeper())?)))
                }
            },
        };
        text.parts.iter().map(fill).collect()
    }

    fn look_up(
        &self,
        variable: &Variable,
        span: &Span,
        depth: Depth,
    ) -> Result<Binding<'_>, Diagnostic> {
        let binding = self.binding(variable, span, depth)?;
        if depth.chain > 0 {
            let bytes = match &binding {
                Binding::Data(value) => size_of_value(value),
                Binding::Defined(template) => template.literal_size(),
            };
            depth.spend(bytes, span)?;
        }
        Ok(binding)
    }

    fn binding(
        &self,
        variable: &Variable,
        span: &Span,
        depth: Depth,
    ) -> Result<Binding<'_>, Diagnostic> {
        match variable {
            Variable::Env { name, default } => {
                let value = match default {
                    Some(default) => self.environment.filled(name).or(Some(default)),
                    None => self.environment.get(name),
                };
                value.map(|value| Binding::Data(value.into())).ok_or_else(|| {
                    Diagnostic::at(span, format!("the environment variable {name} is not set")).help(format!(
                        "set it, give a default with `${{env.{name}:-…}}`, or skip without it through `require-env`"
                    ))
                })
            }
            Variable::Named(name) if depth.chain > MAX_CHAIN => Err(chain_too_long(name, span)),
            Variable::Named(name) => (self.data.get(name).cloned().map(Binding::Data))
                .or_else(|| self.definition(name).map(Binding::Defined))
                .ok_or_else(|| Diagnostic::at(span, format!("`${{{name}}}` has no value here"))),
        }
    }
}

/// A value inside a longer string: a string as it is, anything else as JSON.
pub fn to_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

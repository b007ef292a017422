//! This module expands variables to the values that they have at one point in a run.

use std::{
    cell::Cell,
    collections::BTreeMap,
    fmt::Debug,
    sync::{Arc, Weak},
};

use serde_json::Value;

use super::{
    Environment, Template, Text, Variable,
    template::{TextPart, size_of_value},
};
use crate::{
    syntax::document::{Diagnostic, Span},
    util::ports::NamedPorts,
};

/// The variables that the runner defines. Files cannot redefine them.
pub const BUILT_IN: &[&str] = &["root", "profile", "tmp", "port", "null"];

/// The variables of a `[vars]` table or a row of `each`. Their values may use other variables.
pub type Definitions = BTreeMap<String, Template>;

/// The maximum length of a chain of definitions, which is far above any realistic use.
pub const MAX_CHAIN: usize = 64;
/// The maximum number of definitions that one value may use.
pub const MAX_EXPANSIONS: usize = 100_000;
/// The maximum size that definitions may add to one value.
const MAX_EXPANDED_MIB: usize = 64;

/// The source of `${mock.NAME.url}`.
pub trait MockPorts: Debug + Send + Sync {
    /// Returns the port of a mock, after starting it if necessary.
    fn port(self: Arc<Self>, name: &str) -> Result<u16, String>;
}

/// Returns the URL of the mock that listens on `port`.
pub fn mock_url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// The variables that are visible at one point in a run.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub environment: Arc<Environment>,
    /// The source of `${port.NAME}`. Without one, each such port is 0.
    pub named_ports: Option<Arc<NamedPorts>>,
    /// The mocks. Without them, the port of each is 0. The reference is weak, since their routes have
    /// a scope too.
    pub mocks: Option<Weak<dyn MockPorts>>,
    /// The layers of definitions. Later layers override earlier ones.
    definitions: Vec<Arc<Definitions>>,
    /// The captures and built-in variables. They are never expanded, and they override definitions.
    data: BTreeMap<String, Value>,
}

enum Binding<'a> {
    Data(Value),
    Defined(&'a Template),
}

/// The progress of expanding one value, which is checked against the limits.
#[derive(Clone, Copy)]
struct ExpansionState<'a> {
    chain: usize,
    /// The number of definitions used so far, and the bytes that they added.
    usage: &'a Cell<(usize, usize)>,
}

impl<'a> ExpansionState<'a> {
    fn top(usage: &'a Cell<(usize, usize)>) -> Self {
        Self { chain: 0, usage }
    }

    fn nested(self) -> Self {
        Self {
            chain: self.chain + 1,
            ..self
        }
    }

    /// Counts one use of a variable within a definition.
    fn record_use(self, bytes: usize, span: &Span) -> Result<(), Diagnostic> {
        let (uses, size) = self.usage.get();
        self.usage.set((uses + 1, size + bytes));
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
            named_ports: None,
            mocks: None,
            definitions: Vec::new(),
            data: [("null".to_owned(), Value::Null)].into(),
        }
    }

    pub fn define(&mut self, definitions: &Arc<Definitions>) {
        self.definitions.push(Arc::clone(definitions));
    }

    /// Adds definitions that all existing ones override.
    pub fn define_defaults(&mut self, layers: &[Arc<Definitions>]) {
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

    /// Returns the captures and the built-in variables.
    pub fn data(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.data.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Expands a value. A string that consists of one variable keeps that variable's type.
    pub fn value(&self, template: &Template) -> Result<Value, Diagnostic> {
        self.expand_value(template, ExpansionState::top(&Cell::default()))
    }

    pub fn text(&self, text: &Text) -> Result<String, Diagnostic> {
        self.expand_text(text, str::to_owned, ExpansionState::top(&Cell::default()))
    }

    /// Expands a regex or a glob. Data is passed through `quote`, so that it matches literally.
    pub fn pattern(&self, text: &Text, quote: fn(&str) -> String) -> Result<String, Diagnostic> {
        self.expand_text(text, quote, ExpansionState::top(&Cell::default()))
    }

    fn expand_value(
        &self,
        template: &Template,
        expansion: ExpansionState,
    ) -> Result<Value, Diagnostic> {
        match template {
            Template::Fixed(value) => Ok(value.clone()),
            Template::Text(text) => match &*text.parts {
                [TextPart::Variable(variable)] => {
                    match self.look_up(variable, &text.span, expansion)? {
                        Binding::Data(value) => Ok(value),
                        Binding::Defined(template) => {
                            self.expand_value(template, expansion.nested())
                        }
                    }
                }
                _ => self
                    .expand_text(text, str::to_owned, expansion)
                    .map(Value::String),
            },
            Template::Array(items) => items
                .iter()
                .map(|item| self.expand_value(item, expansion))
                .collect(),
            Template::Object(pairs) => pairs
                .iter()
                .map(|(key, value)| {
                    Ok((
                        self.expand_text(key, str::to_owned, expansion)?,
                        self.expand_value(value, expansion)?,
                    ))
                })
                .collect(),
        }
    }

    fn expand_text(
        &self,
        text: &Text,
        quote: fn(&str) -> String,
        expansion: ExpansionState,
    ) -> Result<String, Diagnostic> {
        let fill = |part: &TextPart| match part {
            TextPart::Literal(literal) => Ok(literal.clone()),
            TextPart::Variable(variable) => match self.look_up(variable, &text.span, expansion)? {
                Binding::Data(value) => Ok(quote(&to_text(value))),
                Binding::Defined(Template::Fixed(Value::String(written))) => Ok(written.clone()),
                Binding::Defined(Template::Text(inner)) => {
                    self.expand_text(inner, quote, expansion.nested())
                }
                Binding::Defined(other) => Ok(quote(&to_text(
                    self.expand_value(other, expansion.nested())?,
                ))),
            },
        };
        text.parts.iter().map(fill).collect()
    }

    fn look_up(
        &self,
        variable: &Variable,
        span: &Span,
        expansion: ExpansionState,
    ) -> Result<Binding<'_>, Diagnostic> {
        let binding = self.binding(variable, span, expansion)?;
        if expansion.chain > 0 {
            let bytes = match &binding {
                Binding::Data(value) => size_of_value(value),
                Binding::Defined(template) => template.literal_size(),
            };
            expansion.record_use(bytes, span)?;
        }
        Ok(binding)
    }

    fn binding(
        &self,
        variable: &Variable,
        span: &Span,
        expansion: ExpansionState,
    ) -> Result<Binding<'_>, Diagnostic> {
        match variable {
            Variable::Env { name, default } => {
                let value = match default {
                    Some(default) => self.environment.get_non_empty(name).or(Some(default)),
                    None => self.environment.get(name),
                };
                value.map(|value| Binding::Data(value.into())).ok_or_else(|| {
                    Diagnostic::at(span, format!("the environment variable {name} is not set")).help(format!(
                        "set it, add a default with `${{env.{name}:-…}}`, or use `require-env` to skip when it is unset"
                    ))
                })
            }
            Variable::Port(name) => {
                let port = self
                    .named_ports
                    .as_ref()
                    .map_or(Ok(0), |ports| ports.get(name));
                port.map(|port| Binding::Data(port.into()))
                    .map_err(|error| {
                        Diagnostic::at(span, format!("failed to find a free port: {error}"))
                    })
            }
            Variable::Mock { name, is_port } => {
                let mocks = self.mocks.as_ref().and_then(Weak::upgrade);
                let port = mocks
                    .map_or(Ok(0), |mocks| mocks.port(name))
                    .map_err(|message| Diagnostic::at(span, message))?;
                Ok(Binding::Data(if *is_port {
                    port.into()
                } else {
                    mock_url(port).into()
                }))
            }
            Variable::Named(name) if expansion.chain > MAX_CHAIN => Err(chain_too_long(name, span)),
            Variable::Named(name) => (self.data.get(name).cloned().map(Binding::Data))
                .or_else(|| self.definition(name).map(Binding::Defined))
                .ok_or_else(|| {
                    Diagnostic::at(span, format!("`${{{name}}}` has no value here"))
                        .help(NOT_CAPTURED)
                }),
        }
    }
}

const NOT_CAPTURED: &str = "the step that captures it has failed, or has not run; with `with` or \
                            `handshake`, `before-all` runs at the first step that needs the server";

/// Formats a value for use inside a longer string. Strings are unchanged, and other values become
/// JSON.
pub fn to_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

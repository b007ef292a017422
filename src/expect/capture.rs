//! Captures values from a step's response for use in later steps.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Response, ResponseKind,
    compare::JsonType,
    large_integers,
    path::{JsonPathTemplate, PathMatch},
    pattern,
    response_kind::{FIELDS, Field},
    table::{lookup, non_empty_table},
};
use crate::{
    syntax::{
        document::{Diagnostic, Diagnostics, Entry, Node, NodeKind, Span},
        vars::{BUILT_IN, Scope, Text, is_name},
    },
    util::text,
};

/// The `capture` table of a step.
#[derive(Clone, Debug, Default)]
pub struct Captures(Arc<[Capture]>);

#[derive(Debug)]
struct Capture {
    name: String,
    span: Span,
    /// The source of the value, or `None` if it is invalid. The name stays defined, so that its
    /// uses are not reported as errors too.
    source: Option<(Field, CaptureSource)>,
}

#[derive(Debug)]
enum CaptureSource {
    Path(JsonPathTemplate),
    Regex(Text),
}

impl Captures {
    pub fn read(node: &Node, response_kind: ResponseKind, diagnostics: &mut Diagnostics) -> Self {
        let entries = diagnostics
            .keep(non_empty_table(node, "`capture`"))
            .unwrap_or_default();
        let read = |entry: &Entry| Capture {
            name: entry.key.clone(),
            span: entry.span.clone(),
            source: diagnostics
                .keep(validate_name(entry).and_then(|()| read_source(&entry.value, response_kind))),
        };
        Self(entries.iter().map(read).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|capture| capture.name.as_str())
    }

    /// Returns whether the request must ask for progress and log notifications.
    pub fn needs_notifications(&self) -> bool {
        self.reads(Field::Notifications)
    }

    pub fn needs_http(&self) -> bool {
        self.reads(Field::Status) || self.reads(Field::Headers)
    }

    pub fn reads_asked(&self) -> bool {
        self.reads(Field::Asked)
    }

    pub fn reads_mocks(&self) -> bool {
        self.reads(Field::Mock)
    }

    fn reads(&self, wanted: Field) -> bool {
        let mut sources = self.0.iter().filter_map(|capture| capture.source.as_ref());
        sources.any(|(field, _)| *field == wanted)
    }

    /// Visits every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        for (_, source) in self.0.iter().filter_map(|capture| capture.source.as_ref()) {
            match source {
                CaptureSource::Path(path) => path.visit(visit),
                CaptureSource::Regex(regex) => visit(regex),
            }
        }
    }

    /// Returns the captured values, and a diagnostic for each capture that failed.
    ///
    /// The diagnostics never quote the response, which may contain the secret being captured.
    pub fn take(
        &self,
        response: &Response,
        scope: &Scope,
    ) -> (Vec<(String, Value)>, Vec<Diagnostic>) {
        let (mut values, mut diagnostics) = (Vec::new(), Vec::new());
        for capture in self.0.iter() {
            match capture.take(response, scope) {
                Ok(value) => values.push((capture.name.clone(), value)),
                Err(diagnostic) => diagnostics.push(diagnostic),
            }
        }
        (values, diagnostics)
    }
}

impl Capture {
    fn take(&self, response: &Response, scope: &Scope) -> Result<Value, Diagnostic> {
        let not_found = |reason: String| {
            Diagnostic::at(
                &self.span,
                format!("the capture `{}` found nothing: {reason}", self.name),
            )
        };
        let (field, source) = self
            .source
            .as_ref()
            .ok_or_else(|| not_found("its definition is invalid".to_owned()))?;
        let value = response
            .field(*field)
            .ok_or_else(|| not_found(response.missing_reason(*field)))?;
        match source {
            CaptureSource::Path(path) => {
                let path = path.fill(scope)?;
                let inexact = |reason| {
                    Diagnostic::at(
                        &self.span,
                        format!("cannot capture `{}`: {reason}", self.name),
                    )
                };
                path.check_precision(&value).map_err(inexact)?;
                match path.find(&value) {
                    PathMatch::Value(found) => {
                        large_integers::check_value(&found, response).map_err(inexact)?;
                        Ok(found.into_owned())
                    }
                    _ => Err(not_found(format!(
                        "the {} has no {}",
                        field.name(),
                        path.written
                    ))),
                }
            }
            CaptureSource::Regex(written) => {
                let compile = |source: &str| {
                    pattern::regex(source).map_err(|message| Diagnostic::at(&written.span, message))
                };
                let (regex, shown) = pattern::fill(written, regex::escape, scope, compile)?;
                // Use the first group that matched, or the whole match if there are no groups.
                let groups = value.as_str().and_then(|text| regex.captures(text));
                let found = groups.and_then(|groups| {
                    groups
                        .iter()
                        .skip(usize::from(groups.len() > 1))
                        .flatten()
                        .next()
                });
                found.map(|found| found.as_str().into()).ok_or_else(|| {
                    not_found(format!("the {} does not match `{shown}`", field.name()))
                })
            }
        }
    }
}

fn validate_name(Entry { key, span, .. }: &Entry) -> Result<(), Diagnostic> {
    if BUILT_IN.contains(&key.as_str()) {
        Err(Diagnostic::at(
            span,
            format!("`${{{key}}}` is built in, and cannot be captured"),
        ))
    } else if is_name(key) {
        Ok(())
    } else {
        Err(
            Diagnostic::at(span, format!("invalid variable name `{key}`"))
                .help("use letters, digits, `_` and `-`"),
        )
    }
}

fn read_source(
    node: &Node,
    response_kind: ResponseKind,
) -> Result<(Field, CaptureSource), Diagnostic> {
    let (key, value) = match &node.kind {
        NodeKind::String(_) => ("json", node),
        NodeKind::Table(entries) if let [only] = &entries[..] => (only.key.as_str(), &only.value),
        _ => {
            let message = "invalid capture: expected a JSONPath, or a table with one key, such as `{ text = 'REGEX' }`";
            return Err(Diagnostic::at(&node.span, message));
        }
    };
    let field = lookup(FIELDS, key)
        .filter(|field| response_kind.has(*field))
        .ok_or_else(|| {
            let supported = FIELDS
                .iter()
                .filter(|known| response_kind.has(known.0))
                .map(|known| known.1);
            Diagnostic::at(
                &node.span,
                format!(
                    "{} has no `{key}` to capture from",
                    response_kind.describe_step()
                ),
            )
            .help(text::suggest(key, supported))
        })?;
    if field.fixed_type() != Some(JsonType::String) {
        return Ok((
            field,
            CaptureSource::Path(JsonPathTemplate::read(value.str()?, &value.span)?),
        ));
    }
    let regex = Text::read(value)?;
    if let Some(source) = regex.as_literal() {
        pattern::regex(source).map_err(|message| Diagnostic::at(&value.span, message))?;
    }
    Ok((field, CaptureSource::Regex(regex)))
}

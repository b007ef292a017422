//! Parses trees of matchers and resolves their variables.

use std::{borrow::Cow, path::PathBuf};

use serde_json::Value;

use super::{
    combinator::{COMBINATORS, Combinator, Derived},
    compare::JsonType,
    leaf_matcher::{LEAF_MATCHERS, LeafMatcher, MatcherName},
    path::{JsonPathQuery, JsonPathTemplate},
    pattern,
    table::{key_name, key_names, lookup},
};
use crate::{
    syntax::{
        document::{Diagnostic, Diagnostics, Entry, Node, NodeKind, Span},
        vars::{Scope, Template, Text},
    },
    util::text,
};

const PARSE_HELP: &str = "use `expect.json` or `parsed` to parse the text as JSON";

/// A node in a tree of matchers, with leaves of type `L` and paths of type `P`.
#[derive(Debug)]
pub struct Matcher<L, P> {
    pub span: Span,
    pub kind: MatcherKind<L, P>,
}

/// The operation that a matcher performs.
#[derive(Debug)]
pub enum MatcherKind<L, P> {
    Leaf(L),
    Combinator(Combinator, Box<[Matcher<L, P>]>),
    Path(P, Box<[Matcher<L, P>]>),
}

type Unresolved = Matcher<LeafTemplate, JsonPathTemplate>;
/// A matcher whose variables have been substituted.
pub type Resolved<'a> = Matcher<Cow<'a, LeafMatcher>, Cow<'a, JsonPathQuery>>;

/// A parsed leaf matcher, which is compiled at load time unless it contains variables.
#[derive(Debug)]
enum LeafTemplate {
    Ready(LeafMatcher),
    Deferred(Box<DeferredLeaf>),
}

#[derive(Debug)]
struct DeferredLeaf {
    name: MatcherName,
    operand: Template,
    /// Whether the operand must be a string, in which case a captured number is converted to one.
    needs_string: bool,
    root: PathBuf,
}

/// A literal value or a table of matchers, all of which must match.
#[derive(Debug)]
pub struct Matchers(Box<[Unresolved]>);

impl Matchers {
    /// Parses the matchers. `fixed_type` is the type of the checked value, if it is known in
    /// advance.
    pub fn read(
        node: &Node,
        fixed_type: Option<JsonType>,
        root: &std::path::Path,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        MatcherReader { root, diagnostics }
            .matchers(node, fixed_type)
            .map(Self)
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        visit_all(&self.0, visit);
    }

    /// Substitutes every variable before anything is evaluated, so that short-circuiting cannot
    /// hide an error.
    pub fn fill(&self, scope: &Scope) -> Result<Box<[Resolved<'_>]>, Diagnostic> {
        fill_all(&self.0, scope)
    }
}

struct MatcherReader<'a> {
    root: &'a std::path::Path,
    diagnostics: &'a mut Diagnostics,
}

impl MatcherReader<'_> {
    fn matchers(&mut self, node: &Node, fixed_type: Option<JsonType>) -> Option<Box<[Unresolved]>> {
        let NodeKind::Table(entries) = &node.kind else {
            let kind = self.leaf(MatcherName::Equals, node, fixed_type)?;
            return Some(
                [Matcher {
                    span: node.span.clone(),
                    kind,
                }]
                .into(),
            );
        };
        if entries.is_empty() {
            let diagnostic =
                Diagnostic::at(&node.span, "an empty table of matchers checks nothing");
            return self
                .diagnostics
                .reject(diagnostic.help("for an empty object, write `equals = {}`"));
        }
        let read = entries.iter().map(|entry| self.matcher(entry, fixed_type));
        // Collect twice, so that parsing continues after the first error.
        read.collect::<Vec<_>>().into_iter().collect()
    }

    fn matcher(&mut self, entry: &Entry, fixed_type: Option<JsonType>) -> Option<Unresolved> {
        let Entry { key, span, value } = entry;
        let kind = if key.starts_with('$') {
            let path = self.diagnostics.keep(match fixed_type {
                Some(scalar @ (JsonType::String | JsonType::Number)) => {
                    let message = format!("a JSONPath cannot be applied to {}", scalar.noun());
                    Err(Diagnostic::at(span, message).help(PARSE_HELP))
                }
                _ => JsonPathTemplate::read(key, span),
            });
            let inner = self.matchers(value, None);
            MatcherKind::Path(path?, inner?)
        } else if let Some(combinator) = lookup(COMBINATORS, key) {
            if let Some(kind) = fixed_type.filter(|kind| !combinator.applies_to(*kind)) {
                return self.diagnostics.reject(never_matches(key, kind, span));
            }
            let inner = self.matchers(value, combinator.inner_type(fixed_type))?;
            self.diagnostics.keep(validate_nested(combinator, value))?;
            MatcherKind::Combinator(combinator, inner)
        } else if let Some(name) = lookup(LEAF_MATCHERS, key) {
            self.leaf(name, value, fixed_type)?
        } else {
            return self.diagnostics.reject(unknown_matcher(entry));
        };
        Some(Matcher {
            span: span.clone(),
            kind,
        })
    }

    fn leaf(
        &mut self,
        name: MatcherName,
        node: &Node,
        fixed_type: Option<JsonType>,
    ) -> Option<MatcherKind<LeafTemplate, JsonPathTemplate>> {
        let operand = self.diagnostics.keep(Template::read(node))?;
        let deferred = |operand| {
            let needs_string = matches!(name, MatcherName::StartsWith | MatcherName::EndsWith)
                || (name == MatcherName::Contains && fixed_type == Some(JsonType::String));
            let deferred = DeferredLeaf {
                name,
                operand,
                needs_string,
                root: self.root.to_owned(),
            };
            Some(MatcherKind::Leaf(LeafTemplate::Deferred(deferred.into())))
        };
        let mut has_variable = false;
        operand.visit(&mut |text| has_variable |= text.as_literal().is_none());
        if has_variable {
            return deferred(operand);
        }
        let value = self.diagnostics.keep(Scope::default().value(&operand))?;
        let leaf = self
            .diagnostics
            .keep(LeafMatcher::new(name, value, self.root, &node.span))?;
        match fixed_type.filter(|kind| !leaf.applies_to(*kind)) {
            Some(kind) if name == MatcherName::Equals => self
                .diagnostics
                .reject(node.mismatch(&format!("{} or matchers", kind.noun()))),
            Some(kind) => self.diagnostics.reject(never_matches(
                key_name(LEAF_MATCHERS, name),
                kind,
                &node.span,
            )),
            None if leaf.is_uncached() => deferred(operand),
            None => Some(MatcherKind::Leaf(LeafTemplate::Ready(leaf))),
        }
    }
}

/// Rejects a matcher in `nested` whose outcome does not depend on what `keys` or `parsed` yields.
fn validate_nested(combinator: Combinator, nested: &Node) -> Result<(), Diagnostic> {
    let Combinator::Derived(derived @ (Derived::Keys | Derived::Parsed)) = combinator else {
        return Ok(());
    };
    for Entry { key, span, value } in nested.entries_or_empty() {
        let (message, help) = match (derived, lookup(LEAF_MATCHERS, key), &value.kind) {
            (Derived::Keys, Some(MatcherName::Unique), _) => (
                "`unique` checks nothing under `keys`: a repeated key is dropped when JSON is read",
                "`parsed` fails on a text that repeats a key",
            ),
            (_, Some(MatcherName::Exists), NodeKind::Bool(false)) => (
                "this `exists` can never match: `keys` and `parsed` fail if they yield no value",
                "to check that a field is absent, write `\"$.name\".exists = false`",
            ),
            _ => continue,
        };
        return Err(Diagnostic::at(span, message).help(help));
    }
    Ok(())
}

fn never_matches(key: &str, kind: JsonType, span: &Span) -> Diagnostic {
    let diagnostic = Diagnostic::at(
        span,
        format!("this `{key}` can never match: the value is {}", kind.noun()),
    );
    match kind {
        JsonType::Array => diagnostic.help("to check its items, use `all`, `any` or `none`"),
        JsonType::String => diagnostic.help(PARSE_HELP),
        _ => diagnostic,
    }
}

fn unknown_matcher(Entry { key, span, .. }: &Entry) -> Diagnostic {
    let for_data = format!(
        "a table is always read as matchers: put data under `equals` or `includes`, or select a field with `\"$.{key}\"`"
    );
    let help = match text::nearest(key, key_names(LEAF_MATCHERS).chain(key_names(COMBINATORS))) {
        Some(near) => format!("did you mean `{near}`? If not, {for_data}"),
        None => for_data,
    };
    Diagnostic::at(span, format!("unknown matcher `{key}`")).help(help)
}

fn visit_all(matchers: &[Unresolved], visit: &mut dyn FnMut(&Text)) {
    for matcher in matchers {
        match &matcher.kind {
            MatcherKind::Leaf(LeafTemplate::Ready(_)) => {}
            MatcherKind::Leaf(LeafTemplate::Deferred(deferred)) => deferred.operand.visit(visit),
            MatcherKind::Combinator(_, inner) => visit_all(inner, visit),
            MatcherKind::Path(path, inner) => {
                path.visit(visit);
                visit_all(inner, visit);
            }
        }
    }
}

fn fill_all<'a>(
    matchers: &'a [Unresolved],
    scope: &Scope,
) -> Result<Box<[Resolved<'a>]>, Diagnostic> {
    let fill = |Matcher { span, kind }: &'a Unresolved| {
        let kind = match kind {
            MatcherKind::Leaf(LeafTemplate::Ready(leaf)) => MatcherKind::Leaf(Cow::Borrowed(leaf)),
            MatcherKind::Leaf(LeafTemplate::Deferred(deferred)) => {
                MatcherKind::Leaf(Cow::Owned(deferred.fill(scope, span)?))
            }
            MatcherKind::Combinator(combinator, inner) => {
                MatcherKind::Combinator(*combinator, fill_all(inner, scope)?)
            }
            MatcherKind::Path(path, inner) => {
                MatcherKind::Path(path.fill(scope)?, fill_all(inner, scope)?)
            }
        };
        Ok(Matcher {
            span: span.clone(),
            kind,
        })
    };
    matchers.iter().map(fill).collect()
}

impl DeferredLeaf {
    fn fill(&self, scope: &Scope, span: &Span) -> Result<LeafMatcher, Diagnostic> {
        let (pattern, quote): (_, fn(&str) -> String) = match (self.name, &self.operand) {
            (MatcherName::Matches, Template::Text(text)) => (text, regex::escape),
            (MatcherName::Glob, Template::Text(text)) => (text, pattern::quote_glob),
            (_, operand) => {
                let operand = match scope.value(operand)? {
                    Value::Number(number) if self.needs_string => number.to_string().into(),
                    value => value,
                };
                return LeafMatcher::new(self.name, operand, &self.root, span);
            }
        };
        let (mut leaf, shown) = pattern::fill(pattern, quote, scope, |source| {
            LeafMatcher::new(self.name, source.into(), &self.root, span)
        })?;
        leaf.operand = shown.into();
        Ok(leaf)
    }
}

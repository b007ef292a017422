//! Selects among notifications and lines of stderr, for `wait` and `wait-none`.

use std::path::Path;

use serde_json::Value;

use super::{
    Expect, Response, ResponseKind,
    expectation::Expectation,
    matcher::{Matchers, Resolved},
    predicate::eval_all,
    response_kind::Field,
};
use crate::syntax::{
    document::{Diagnostic, Diagnostics, Node, Spanned},
    vars::Scope,
};

/// The matchers of an `expect` table, with their variables expanded.
pub struct Filter<'a>(Vec<(Field, Box<[Resolved<'a>]>)>);

impl Filter<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether `response` meets every matcher. It is `None` if that cannot be decided,
    /// because the response lacks a value that a matcher needs.
    pub fn accepts(&self, response: &Response) -> Option<bool> {
        let mut outcome = Some(true);
        for (field, matchers) in &self.0 {
            match eval_all(matchers, &response.field(*field).into()) {
                Some(true) => {}
                Some(false) => return Some(false),
                None => outcome = None,
            }
        }
        outcome
    }
}

impl Expect {
    /// Reads `where`, whose matchers apply to a notification's params or to a line's text.
    pub fn read_where(
        node: &Node,
        kind: ResponseKind,
        root: &Path,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let field = if kind == ResponseKind::StderrLine {
            Field::Text
        } else {
            Field::Json
        };
        let matchers = Matchers::read(node, field.fixed_type(), root, diagnostics)?;
        let value = Expectation::Field(field, matchers);
        Some(Self(
            [Spanned {
                value,
                span: node.span.clone(),
            }]
            .into(),
        ))
    }

    /// Returns the matchers of the table. A snapshot or a duration selects nothing.
    pub fn filter(&self, scope: &Scope) -> Result<Filter<'_>, Diagnostic> {
        let fields = self.iter().filter_map(|expectation| match expectation {
            Expectation::Field(field, matchers) => {
                Some(matchers.fill(scope).map(|filled| (*field, filled)))
            }
            _ => None,
        });
        fields.collect::<Result<_, _>>().map(Filter)
    }

    /// Returns whether `expect.status` accepts a status from 400.
    pub fn accepts_refusal(&self, scope: &Scope) -> bool {
        self.iter().any(|expectation| match expectation {
            Expectation::Field(Field::Status, matchers) => {
                matchers.fill(scope).is_ok_and(|filled| {
                    (400..600).any(|status| {
                        eval_all(&filled, &(&Value::from(status)).into()) == Some(true)
                    })
                })
            }
            _ => false,
        })
    }
}

//! Finds the cursor that leads from one page of a tool's answer to the next.

use serde_json::Value;

use super::{
    Response, large_integers,
    path::{JsonPathTemplate, PathMatch},
};
use crate::syntax::{
    document::{Diagnostic, Node, Span},
    vars::{Scope, Text},
};

/// The JSONPath of a cursor in a page's `json`.
#[derive(Debug)]
pub struct CursorPath {
    path: JsonPathTemplate,
    pub span: Span,
}

/// What a page has at the cursor's path.
pub enum Cursor {
    Next(Value),
    /// The path has null or an empty string.
    End,
    Missing,
}

impl CursorPath {
    pub fn read(node: &Node) -> Result<Self, Diagnostic> {
        let path = JsonPathTemplate::read(node.str()?, &node.span)?;
        if matches!(&path, JsonPathTemplate::Ready(path) if !path.is_singular()) {
            let message = "the path of a cursor must select one value";
            return Err(Diagnostic::at(&node.span, message)
                .help("for example, `$.next` or `$.rows[-1].id`"));
        }
        Ok(Self {
            path,
            span: node.span.clone(),
        })
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.path.visit(visit);
    }

    pub fn find(&self, page: &Response, scope: &Scope) -> Result<Cursor, Diagnostic> {
        let path = self.path.fill(scope)?;
        let Some(PathMatch::Value(cursor)) = page.json().map(|json| path.find(json)) else {
            return Ok(Cursor::Missing);
        };
        if cursor.is_null() || *cursor == "" {
            return Ok(Cursor::End);
        }
        large_integers::check_value(&cursor, page).map_err(|reason| {
            Diagnostic::at(&self.span, format!("cannot follow the cursor: {reason}"))
        })?;
        Ok(Cursor::Next(cursor.into_owned()))
    }
}

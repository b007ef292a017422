//! This module reads the routes of a mock or of a case.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};

use super::{
    keys::{self, Key},
    shared_keys, value_schemas,
};
use crate::{
    expect::RequestMatchers,
    syntax::{
        document::{Diagnostic, Diagnostics, Fields, Node, Span, Spanned},
        vars::{Template, Text},
    },
};

#[rustfmt::skip]
const KEYS: &[Key] = &[
    Key::new("request", || keys::schema(&[REQUEST_KEYS]), "The requests that the route matches. By default, all."),
    Key::new("response", || keys::schema(&[RESPONSE_KEYS]), "The response."),
    Key::new("times", || json!({ "type": "integer", "minimum": 0 }), "How many requests the route answers at most. 0 forbids the request."),
];

/// The key that only the route of a case has.
#[rustfmt::skip]
const CASE_KEYS: &[Key] = &[
    Key::new("mock", value_schemas::string, "The mock that has the route. Optional if there is only one."),
];

#[rustfmt::skip]
const REQUEST_KEYS: &[Key] = &[
    Key::new("method", matchers, "The method, such as \"GET\"."),
    Key::new("path", matchers, "A glob for the path, without the query."),
    Key::new("query", matchers, "Matchers for the object of query parameters, whose values are strings."),
    Key::new("headers", matchers, "Matchers for the object of headers, whose names are in lower case."),
    Key::new("text", matchers, "Matchers for the body."),
    Key::new("json", matchers, "Matchers for the body, read as JSON."),
];

#[rustfmt::skip]
const RESPONSE_KEYS: &[Key] = &[
    Key::new("status", || json!({ "type": ["integer", "string"] }), "The status. 200 by default."),
    Key::new("headers", || value_schemas::map_of(value_schemas::scalar()), "The headers."),
    Key::new("json", value_schemas::any, "The body, as JSON."),
    Key::new("text", value_schemas::string, "The body, as text."),
    Key::new("file", value_schemas::string, "The file that is the body, relative to the project root."),
    Key::new("delay", value_schemas::duration, "How long to wait before responding."),
    Key::new("drop", value_schemas::boolean, "Close the connection without a response."),
];

fn matchers() -> Value {
    value_schemas::reference("matchers")
}

/// Returns the schema of a mock's routes.
pub(super) fn mock_schema() -> Value {
    value_schemas::array(keys::schema(&[KEYS]))
}

/// Returns the schema of a case's routes.
pub(super) fn case_schema() -> Value {
    value_schemas::one_or_many(keys::schema(&[KEYS, CASE_KEYS]))
}

/// The response of a mock to the requests that match.
#[derive(Debug)]
pub struct Route {
    pub span: Span,
    /// The mock that a case's route names.
    pub mock: Option<Spanned<String>>,
    pub request: RequestMatchers,
    /// The path as it is written, if that is a string.
    pub path: Option<String>,
    pub response: RouteResponse,
    pub times: Option<usize>,
}

/// The `response` table of a route.
#[derive(Debug, Default)]
pub struct RouteResponse {
    pub status: Option<Template>,
    pub headers: Vec<(String, Text)>,
    pub body: Option<RouteBody>,
    pub delay: Option<Duration>,
    pub drops: bool,
}

/// The body of a route's response.
#[derive(Debug)]
pub enum RouteBody {
    Json(Template),
    Text(Text),
    File(Text),
}

impl Route {
    pub(super) fn read_of_mock(
        table: &Node,
        root: &Path,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        Self::read(
            keys::open(table, "[[mock.route]]", &[KEYS], diagnostics)?,
            root,
        )
    }

    pub(super) fn read_of_case(
        table: &Node,
        root: &Path,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        Self::read(
            keys::open(table, "a case's `route`", &[KEYS, CASE_KEYS], diagnostics)?,
            root,
        )
    }

    fn read(mut fields: Fields, root: &Path) -> Option<Self> {
        let times = fields.get("times", Node::count);
        if times == Some(0) {
            fields.forbid(
                &["response"],
                "cannot be used with `times = 0`, which forbids the request",
            );
        } else if !fields.has("response") {
            fields.report_missing("`response`, or `times = 0` to forbid the request");
        }
        let request = fields.nested("request", |node, diagnostics| {
            let mut fields = keys::open(node, "`request`", &[REQUEST_KEYS], diagnostics)?;
            Some(RequestMatchers::read(&mut fields, root))
        });
        Some(Self {
            span: fields.span.clone(),
            mock: fields.get("mock", Node::name),
            request: request.unwrap_or_default(),
            path: fields
                .node("request")
                .and_then(|request| request.get("path")?.string().ok()),
            response: fields
                .nested("response", RouteResponse::read)
                .unwrap_or_default(),
            times,
        })
    }

    /// Calls `visit` with every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.request.visit(visit);
        let RouteResponse {
            status,
            headers,
            body,
            ..
        } = &self.response;
        if let Some(status) = status {
            status.visit(visit);
        }
        headers.iter().for_each(|(_, value)| visit(value));
        match body {
            Some(RouteBody::Json(template)) => template.visit(visit),
            Some(RouteBody::Text(text) | RouteBody::File(text)) => visit(text),
            None => {}
        }
    }
}

impl RouteResponse {
    fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<Self> {
        const BODY_KEYS: [&str; 3] = ["json", "text", "file"];
        let mut fields = keys::open(node, "`response`", &[RESPONSE_KEYS], diagnostics)?;
        let drops = fields.get("drop", Node::bool).unwrap_or(false);
        if drops {
            fields.forbid(
                &["status", "headers", "json", "text", "file"],
                "cannot be used with `drop`",
            );
        } else if let Some(first) = BODY_KEYS.iter().position(|key| fields.has(key)) {
            let reason = format!(
                "cannot be used with `{}`: a response has only one body",
                BODY_KEYS[first]
            );
            fields.forbid(&BODY_KEYS[first + 1..], &reason);
        }
        let json = fields.get("json", Template::read).map(RouteBody::Json);
        let text = fields.get("text", Text::read).map(RouteBody::Text);
        let file = fields.get("file", Text::read).map(RouteBody::File);
        Some(Self {
            status: fields.get("status", read_status),
            headers: shared_keys::read_headers(&mut fields, Text::read_scalar),
            body: json.or(text).or(file),
            delay: fields.get("delay", Node::duration),
            drops,
        })
    }

    /// Returns the status that `value` stands for.
    pub fn parse_status(value: &Value) -> Result<u16, String> {
        let status = value.as_u64().or_else(|| value.as_str()?.parse().ok());
        let status = status
            .and_then(|status| u16::try_from(status).ok())
            .filter(|status| (200..600).contains(status));
        status.ok_or_else(|| format!("expected a status from 200 to 599, found {value}"))
    }
}

fn read_status(node: &Node) -> Result<Template, Diagnostic> {
    let status = Template::read(node)?;
    if let Template::Fixed(value) = &status {
        RouteResponse::parse_status(value)
            .map_err(|message| Diagnostic::at(&node.span, message))?;
    }
    Ok(status)
}

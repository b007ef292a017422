//! This module finds the route for a request, and builds that route's response.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use hyper::{
    StatusCode,
    header::{CONTENT_LENGTH, HeaderName, HeaderValue},
};

use super::message::{Request, Response};
use crate::{
    config::{Route, RouteBody, RouteResponse},
    secrets::Secrets,
    syntax::{
        document::{Diagnostic, read_bytes},
        vars::Scope,
    },
    util::text,
};

/// A list of routes, and how often each has been used.
pub struct RouteTable {
    routes: Arc<[Route]>,
    uses: Vec<AtomicUsize>,
}

/// A route that did not answer a request, and the reasons.
pub struct NearMiss {
    pub distance: Distance,
    pub diagnostics: Vec<Diagnostic>,
}

/// How far a route is from matching a request. Earlier fields count more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance {
    pub has_other_path: bool,
    /// The number of characters in which the path differs from the route's.
    path_edits: usize,
    mismatches: usize,
}

impl RouteTable {
    pub fn new(routes: Arc<[Route]>) -> Self {
        let uses = routes.iter().map(|_| AtomicUsize::new(0)).collect();
        Self { routes, uses }
    }

    /// Returns the routes with their indices.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Route)> {
        self.routes.iter().enumerate()
    }

    /// Returns the first route that `applies`, matches and has a use left, and counts that use.
    pub fn take(
        &self,
        request: &Request,
        scope: &Scope,
        applies: impl Fn(usize) -> bool,
    ) -> Option<&Route> {
        let found = self.iter().find(|&(index, route)| {
            let limit = route.times.filter(|times| *times > 0).unwrap_or(usize::MAX);
            let count = |uses| (uses < limit).then_some(uses + 1);
            applies(index)
                && route.request.accepts(&request.value, scope)
                && self.uses[index]
                    .fetch_update(Ordering::Relaxed, Ordering::Relaxed, count)
                    .is_ok()
        });
        found.map(|(_, route)| route)
    }

    pub fn was_used(&self, index: usize) -> bool {
        self.uses[index].load(Ordering::Relaxed) > 0
    }

    /// Explains, for each route that `applies`, why it did not answer.
    pub fn near_misses(
        &self,
        request: &Request,
        scope: &Scope,
        secrets: &Secrets,
        applies: impl Fn(usize) -> bool,
    ) -> Vec<NearMiss> {
        let routes = self
            .iter()
            .filter(|&(index, route)| applies(index) && route.times != Some(0));
        let explain = |(_, route): (usize, &Route)| {
            let mismatches = route.request.mismatches(&request.value, scope, secrets);
            let has_other_path = mismatches.iter().any(|it| it.part == "path");
            let path = route.path.as_deref().filter(|_| has_other_path);
            let path_edits = path.map_or(0, |path| {
                text::distance(path, &text::abbreviate(request.uri.path(), 200))
            });
            let distance = Distance {
                has_other_path,
                path_edits,
                mismatches: mismatches.len(),
            };
            let mut diagnostics =
                Vec::from_iter(mismatches.into_iter().flat_map(|it| it.diagnostics));
            if diagnostics.is_empty() {
                let times = text::count(route.times.unwrap_or_default(), "time");
                diagnostics.push(Diagnostic::at(
                    &route.span,
                    format!("it matches, but has already answered {times}"),
                ));
            }
            for diagnostic in &mut diagnostics {
                diagnostic.message = format!("the nearest route: {}", diagnostic.message);
            }
            NearMiss {
                distance,
                diagnostics,
            }
        };
        routes.map(explain).collect()
    }
}

/// Builds the response of a route. A file is relative to `root`.
pub fn render(route: &Route, scope: &Scope, root: &Path) -> Result<Response, Diagnostic> {
    let error = |message| Diagnostic::at(&route.span, message);
    let RouteResponse {
        status,
        headers,
        body,
        ..
    } = &route.response;
    let status = match status {
        Some(status) => RouteResponse::parse_status(&scope.value(status)?).map_err(error)?,
        None => 200,
    };
    let status = StatusCode::from_u16(status).map_err(|invalid| error(invalid.to_string()))?;
    let mut response = match body {
        None => Response::empty(status),
        Some(RouteBody::Json(template)) => Response::json(status, &scope.value(template)?),
        Some(RouteBody::Text(text)) => Response::text(status, scope.text(text)?),
        Some(RouteBody::File(path)) => {
            let name = scope.text(path)?;
            let bytes = read_bytes(&root.join(&name), &name)
                .map_err(|it| Diagnostic::at(&path.span, it.message))?;
            file_response(status, &name, bytes)
        }
    };
    for (name, value) in headers {
        let invalid = || {
            Diagnostic::at(
                &value.span,
                format!("the header `{name}` has an invalid name or value"),
            )
        };
        let header = HeaderName::try_from(name).map_err(|_| invalid())?;
        // A length that was copied from a real response would cut the body short.
        if header != CONTENT_LENGTH || response.body.is_empty() {
            let value = HeaderValue::try_from(scope.text(value)?).map_err(|_| invalid())?;
            response.headers.insert(header, value);
        }
    }
    Ok(response)
}

fn file_response(status: StatusCode, name: &str, mut bytes: Vec<u8>) -> Response {
    let extension = Path::new(name)
        .extension()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let media_type = match extension.to_str().unwrap_or_default() {
        "json" => "application/json",
        "xml" => "application/xml",
        "html" => "text/html; charset=utf-8",
        "csv" => "text/csv; charset=utf-8",
        "txt" | "md" => "text/plain; charset=utf-8",
        _ => "application/octet-stream",
    };
    // An editor may add a byte-order mark, which JSON parsers refuse.
    if extension == "json" && bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(.."\u{feff}".len());
    }
    Response::new(status, media_type, bytes)
}

//! This module serves the warehouse over Streamable HTTP, to callers with an OAuth token.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::spawn_blocking;

use crate::issuer::Issuer;
use crate::server::Warehouse;

const READ_SCOPE: &str = "warehouse:read";
const ADMIN_SCOPE: &str = "warehouse:admin";
const METADATA_PATH: &str = "/.well-known/oauth-protected-resource/mcp";
const BODY_LIMIT: usize = 4 << 20;

struct Resource {
    url: String,
    metadata_url: String,
    issuer: Issuer,
}

pub async fn serve(warehouse: Warehouse, port: u16, issuer: Issuer) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let resource = Resource {
        url: format!("{origin}/mcp"),
        metadata_url: format!("{origin}{METADATA_PATH}"),
        issuer,
    };
    let metadata = json!({
        "resource": resource.url,
        "authorization_servers": [resource.issuer.url],
        "scopes_supported": [READ_SCOPE],
    });
    let metadata = ([(CONTENT_TYPE, "application/json")], metadata.to_string());
    let service = StreamableHttpService::new(
        move || Ok(warehouse.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().enforce_origin_validation(),
    );
    eprintln!("listening at {}", resource.url);
    let router = Router::new()
        .nest_service("/mcp", service)
        .route_layer(from_fn_with_state(Arc::new(resource), authorize))
        .route(METADATA_PATH, get(metadata));
    // Without this, each event of a stream waits for the client's delayed acknowledgement.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, router).await
}

/// Passes a request on only if its token has the scope that it needs.
async fn authorize(
    State(resource): State<Arc<Resource>>,
    request: Request,
    next: Next,
) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, BODY_LIMIT).await else {
        return StatusCode::PAYLOAD_TOO_LARGE.into_response();
    };
    let header = head.headers.get(AUTHORIZATION);
    let token = header.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let Some(token) = token.map(str::to_owned) else {
        return resource.challenge(StatusCode::UNAUTHORIZED, "");
    };
    let shared = Arc::clone(&resource);
    let scopes = spawn_blocking(move || shared.issuer.scopes(&token, &shared.url)).await;
    let needed = needed_scope(&body);
    match scopes {
        Ok(Ok(Some(scopes))) if scopes.iter().any(|scope| scope == needed) => {
            next.run(Request::from_parts(head, Body::from(body))).await
        }
        Ok(Ok(Some(_))) => {
            let reason = format!(r#", error="insufficient_scope", scope="{needed}""#);
            resource.challenge(StatusCode::FORBIDDEN, &reason)
        }
        Ok(Ok(None)) => resource.challenge(StatusCode::UNAUTHORIZED, r#", error="invalid_token""#),
        _ => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

fn needed_scope(body: &[u8]) -> &'static str {
    let message: Value = serde_json::from_slice(body).unwrap_or_default();
    match message["params"]["name"].as_str() {
        Some(tool) if tool.starts_with("dba_") => ADMIN_SCOPE,
        _ => READ_SCOPE,
    }
}

impl Resource {
    fn challenge(&self, status: StatusCode, reason: &str) -> Response {
        let value = format!(
            r#"Bearer resource_metadata="{}"{reason}"#,
            self.metadata_url
        );
        (status, [(WWW_AUTHENTICATE, value)]).into_response()
    }
}

//! This module serves the notebook over Streamable HTTP.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use crate::server::Notes;

pub async fn serve(notes: Notes, port: u16, token: Option<&str>) -> io::Result<()> {
    // Every session, and every 2026-07-28 request, gets a handle to the same notebook.
    let service = StreamableHttpService::new(
        move || Ok(notes.for_new_client()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().enforce_origin_validation(),
    );
    let mut router = Router::new().nest_service("/mcp", service);
    if let Some(token) = token {
        router = router.layer(from_fn_with_state(format!("Bearer {token}"), authorize));
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    eprintln!("listening at http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, router).await
}

async fn authorize(State(expected): State<String>, request: Request, next: Next) -> Response {
    match request.headers().get(AUTHORIZATION) {
        Some(given) if *given == expected => next.run(request).await,
        _ => (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")]).into_response(),
    }
}

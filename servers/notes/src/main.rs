//! This MCP server serves an in-memory notebook over stdio or Streamable HTTP.

mod confirm;
mod notebook;
mod prompts;
mod resources;
mod server;
mod tools;

use std::error::Error;
use std::net::Ipv4Addr;
use std::sync::Arc;

use clap::Parser;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use server::Notes;

/// Serves a notebook over MCP.
#[derive(Parser)]
struct Options {
    /// Listens at http://127.0.0.1:PORT/mcp instead of on stdio.
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let notes = Notes::default();
    match Options::parse().http {
        Some(port) => serve_http(notes, port).await?,
        None => {
            notes
                .serve(rmcp::transport::stdio())
                .await?
                .waiting()
                .await?;
        }
    }
    Ok(())
}

async fn serve_http(notes: Notes, port: u16) -> std::io::Result<()> {
    // Every session, and every 2026-07-28 request, gets a handle to the same notebook.
    let service = StreamableHttpService::new(
        move || Ok(notes.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().enforce_origin_validation(),
    );
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    eprintln!("listening at http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await
}

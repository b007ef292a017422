//! This rmcp server has the mistakes that `check` and `fuzz` detect. With `--fixed`, it serves the
//! same tools with the suggested fixes applied.

mod buggy;
mod fixed;

use rmcp::{ServiceExt, transport::stdio};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    if std::env::args().any(|arg| arg == "--fixed") {
        fixed::Server.serve(stdio()).await?.waiting().await?;
    } else {
        buggy::Server.serve(stdio()).await?.waiting().await?;
    }
    Ok(())
}

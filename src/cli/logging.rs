//! This module sets up the log for debugging the runner itself.
//!
//! Log events are not masked, so they must not contain arguments, responses, URLs or environment
//! values. For the same reason, the events of dependencies are left out.

use std::{env, io};

use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt,
    prelude::*,
};

use crate::syntax::document::Diagnostic;

const VARIABLE: &str = "MCP_TEST_LOG";

/// Writes the log to stderr, if `MCP_TEST_LOG` names a level.
pub fn init() -> Result<(), Diagnostic> {
    let Some(level) = env::var_os(VARIABLE).filter(|level| !level.is_empty()) else {
        return Ok(());
    };
    let level = level.to_string_lossy();
    let level: LevelFilter = level.parse().map_err(|_| {
        Diagnostic::new(format!("invalid log level `{level}` in {VARIABLE}"))
            .help("expected `off`, `error`, `warn`, `info`, `debug` or `trace`")
    })?;
    let output = fmt::layer()
        .with_timer(fmt::time::uptime())
        .with_writer(io::stderr);
    tracing_subscriber::registry()
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level))
        .with(output)
        .init();
    Ok(())
}

//! This module implements the hidden command that an agent starts as its MCP server.

use std::path::PathBuf;

use super::Exit;
use crate::{runner::agent::relay, syntax::document::Diagnostic};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    ticket: PathBuf,
}

pub fn run(args: &Args) -> Result<Exit, Exit> {
    match relay::connect_stdio(&args.ticket) {
        Ok(()) => Ok(Exit::Success),
        Err(error) => Err(Exit::Failure.because(Diagnostic::new(format!(
            "failed to connect to the test run: {error}"
        )))),
    }
}

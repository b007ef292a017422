//! This module implements `completions`, which prints a completion script for a shell.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Exit, exit};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    /// The shell to complete `cargo-mcp-test` in
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Exit, Exit> {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut Cli::command(),
        "cargo-mcp-test",
        &mut script,
    );
    exit::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Success)
}

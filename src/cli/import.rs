//! This module implements `import`, which prints another tool's file as TOML.

use std::path::PathBuf;

use super::Exit;
use crate::{
    commands::import,
    report,
    secrets::Secrets,
    syntax::document::{Diagnostics, Source},
};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    /// A JSON case file, or a server list such as .mcp.json, .vscode/mcp.json or Codex's config.toml
    file: PathBuf,
}

pub fn run(Args { file }: &Args) -> Result<Exit, Exit> {
    report::set_color(anstream::ColorChoice::Auto);
    let mut diagnostics = Diagnostics::default();
    let source = diagnostics.keep(Source::read(file, &file.to_string_lossy()));
    let toml = source.and_then(|source| import::to_toml(file, &source, &mut diagnostics));
    report::print_warnings(&diagnostics.take_warnings());
    if let Some(toml) = toml.filter(|_| !diagnostics.has_errors()) {
        super::exit::print(&toml)?;
        return Ok(Exit::Success);
    }
    let mut errors = diagnostics.into_errors();
    for error in &mut errors {
        Secrets::default().mask_diagnostic(error);
    }
    report::print_errors(&errors);
    Err(Exit::BadInput)
}

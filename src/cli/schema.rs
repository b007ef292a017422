//! This module implements `schema`, which prints the JSON Schema that editors use.

use super::{Exit, exit};
use crate::config::editor_schema;

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    /// The kind of file
    #[arg(value_enum, default_value = "suite")]
    kind: SchemaKind,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum SchemaKind {
    Suite,
    Profile,
}

pub fn run(args: &Args) -> Result<Exit, Exit> {
    let schema = match args.kind {
        SchemaKind::Suite => editor_schema::suite_schema(),
        SchemaKind::Profile => editor_schema::profile_schema(),
    };
    exit::print(&format!("{schema:#}"))?;
    Ok(Exit::Success)
}

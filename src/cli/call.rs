//! This module implements `call`, which calls one tool and prints its result.

use std::{cell::Cell, slice};

use serde_json::Value;

use super::{
    Exit,
    args::{CommonArgs, ConnectionArgs},
    per_server, runtime,
};
use crate::{
    commands::call::{self, CallOutput, ToolLookup},
    report::{Format, printable},
    secrets::{MaskPurpose, Secrets},
    syntax::{
        document::{Diagnostic, NodeKind, Source, parse_exact_json},
        vars::Template,
    },
};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    /// The tool's name
    tool: String,
    /// Its arguments, as a JSON object; variables such as ${tmp} are filled in
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Print a `[[case]]` table that expects this result
    #[arg(long, conflicts_with = "reporter")]
    as_case: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    common: CommonArgs,
}

pub fn run(args: &Args) -> Result<Exit, Exit> {
    let Args {
        tool,
        connection,
        common,
        ..
    } = args;
    let workspace = per_server::load(common)?;
    let fail = |exit: Exit, mut diagnostic| {
        workspace.secrets.mask_diagnostic(&mut diagnostic);
        exit.because(diagnostic)
    };
    let (written, arguments) =
        read_arguments(&args.arguments).map_err(|diagnostic| fail(Exit::BadInput, diagnostic))?;
    let targets = per_server::select(&workspace)?;
    let mut runner = per_server::runner("call", &workspace, connection);
    runner.rerun.extend([
        tool.clone(),
        workspace.secrets.mask(&args.arguments).into_owned(),
    ]);

    let (output, mut lookup_error) = (Cell::new(None), None);
    let exit = runtime::with_simple_reporter(
        &workspace,
        connection,
        &common.console,
        async |launcher, interrupt| {
            let mut chosen = Ok(&targets[0]);
            if targets.len() > 1 {
                let lookup = ToolLookup::new(tool);
                runner
                    .run(launcher, &targets, &interrupt, async |server| {
                        lookup.search(server).await
                    })
                    .await;
                let exit = if lookup.is_found() {
                    Exit::BadInput
                } else {
                    Exit::Failure
                };
                chosen = lookup
                    .choose(&targets)
                    .map_err(|diagnostic| (exit, diagnostic));
            }
            let perform = async |server: &_| {
                call::perform(server, tool, &arguments)
                    .await
                    .map(|done| output.set(Some(done)))
            };
            match chosen {
                Ok(target) => {
                    runner
                        .run(launcher, slice::from_ref(target), &interrupt, perform)
                        .await
                }
                Err(why) => lookup_error = Some(why),
            }
        },
    )?;

    let own = match (output.take(), lookup_error) {
        (Some(output), _) => show(&output, args, &written, &workspace.secrets),
        (None, Some((own, diagnostic))) if exit != Exit::Interrupted => fail(own, diagnostic),
        (None, _) => Exit::NothingRan,
    };
    Ok(if exit == Exit::Success { own } else { exit })
}

fn read_arguments(text: &str) -> Result<(Value, Template), Diagnostic> {
    let node = parse_exact_json(&Source::new("the command line", text))?;
    if !matches!(node.kind, NodeKind::Table(_)) {
        return Err(Diagnostic::at(
            &node.span,
            "the arguments must be a JSON object",
        ));
    }
    Ok((node.to_json(), Template::read(&node)?))
}

fn show(output: &CallOutput, args: &Args, written: &Value, secrets: &Secrets) -> Exit {
    let text = match args.common.console.reporter {
        _ if args.as_case => secrets
            .mask_for(MaskPurpose::Stored, &output.as_case(&args.tool, written))
            .into_owned(),
        Format::Json => format!("{:#}", output.raw()),
        Format::Human => output.readable(),
    };
    if let Err(exit) = super::exit::print(&printable(&text)) {
        return exit;
    }
    if output.response().is_error() {
        let message = format!("`{}` returned an error", args.tool);
        return Exit::Failure.because(Diagnostic::new(message));
    }
    Exit::Success
}

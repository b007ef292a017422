//! `call`.

use std::{cell::Cell, slice};

use serde_json::Value;

use super::{
    Exit,
    args::{CommonArgs, ConnectionArgs},
    locate::Location,
    per_server, runtime,
};
use crate::{
    commands::call::{self, CallOutput, ToolLookup},
    report::{Format, printable},
    secrets::Masking,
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
    /// Print a [[case]] that expects this answer
    #[arg(long, conflicts_with = "reporter")]
    as_case: bool,
    #[command(flatten)]
    connection_args: ConnectionArgs,
    #[command(flatten)]
    common: CommonArgs,
}

pub fn run(args: &Args) -> Result<Exit, Exit> {
    let Args {
        tool,
        connection_args,
        common,
        ..
    } = args;
    let (loaded, _) = per_server::load(Location::find(common), common)?;
    let refuse = |exit: Exit, mut diagnostic| {
        loaded.secrets.mask_diagnostic(&mut diagnostic);
        exit.because(diagnostic)
    };
    let (written, arguments) =
        read_arguments(&args.arguments).map_err(|diagnostic| refuse(Exit::BadInput, diagnostic))?;
    let targets = per_server::select(&loaded, common)?;
    let mut tour = per_server::tour("call", &loaded, common, connection_args);
    tour.rerun.extend([
        tool.clone(),
        loaded.secrets.mask(&args.arguments).into_owned(),
    ]);

    let (called, mut unchosen) = (Cell::new(None), None);
    let exit = runtime::with_simple_reporter(
        &loaded,
        connection_args,
        &common.console,
        async |launcher, interrupt| {
            let mut chosen = Ok(&targets[0]);
            if targets.len() > 1 {
                let survey = ToolLookup::new(tool);
                tour.run(launcher, &targets, &interrupt, async |visit| {
                    survey.ask(visit).await
                })
                .await;
                let exit = if survey.found_it() {
                    Exit::BadInput
                } else {
                    Exit::Failure
                };
                chosen = survey
                    .choose(&targets)
                    .map_err(|diagnostic| (exit, diagnostic));
            }
            let perform = async |visit: &_| {
                call::perform(visit, tool, &arguments)
                    .await
                    .map(|done| called.set(Some(done)))
            };
            match chosen {
                Ok(target) => {
                    tour.run(launcher, slice::from_ref(target), &interrupt, perform)
                        .await
                }
                Err(why) => unchosen = Some(why),
            }
        },
    )?;

    let own = match (called.take(), unchosen) {
        (Some(called), _) => show(&called, args, &written, &loaded.secrets),
        (None, Some((own, diagnostic))) if exit != Exit::Interrupted => refuse(own, diagnostic),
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

fn show(
    called: &CallOutput,
    args: &Args,
    written: &Value,
    secrets: &crate::secrets::Secrets,
) -> Exit {
    let text = match args.common.console.reporter {
        _ if args.as_case => secrets
            .mask_for(Masking::Stored, &called.as_case(&args.tool, written))
            .into_owned(),
        Format::Json => format!("{:#}", called.raw()),
        Format::Human => called.readable(),
    };
    if let Err(exit) = super::exit::print(&printable(&text)) {
        return exit;
    }
    match called.answer().is_error() {
        true => Exit::Failure.because(Diagnostic::new(format!(
            "`{}` answered with an error",
            args.tool
        ))),
        false => Exit::Success,
    }
}

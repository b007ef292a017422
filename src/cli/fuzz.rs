//! This module implements `fuzz`, which calls tools with generated arguments.

use std::num::NonZeroUsize;

use super::{
    Exit,
    per_server::{self, PerServerArgs},
    runtime,
};
use crate::{commands::fuzz::Fuzzer, events::Event};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    /// Call only this tool, even if it may write; repeatable [default: every read-only tool]
    #[arg(long = "tool", value_name = "NAME", value_delimiter = ',')]
    tools: Vec<String>,
    /// Generate the same arguments as an earlier run [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many times to call each tool
    #[arg(long, value_name = "N", default_value = "200")]
    runs: NonZeroUsize,
    #[command(flatten)]
    per_server: PerServerArgs,
}

pub fn run(
    Args {
        tools,
        seed,
        runs,
        per_server: args,
    }: &Args,
) -> Result<Exit, Exit> {
    let (workspace, settings) = args.load("fuzz")?;
    let targets = per_server::select(&workspace)?;
    let seed = seed.unwrap_or_else(|| rand::random::<u32>().into());
    let fuzzer = Fuzzer {
        seed,
        runs: runs.get(),
        named: tools,
        fuzzed: Default::default(),
    };

    let mut runner = args.runner("fuzz", &workspace);
    let flags = [("--seed", seed.to_string()), ("--runs", runs.to_string())];
    let flags = flags
        .into_iter()
        .chain(tools.iter().map(|tool| ("--tool", tool.clone())));
    runner
        .rerun
        .extend(flags.flat_map(|(flag, value)| [flag.to_owned(), value]));

    runtime::with_reports(
        &workspace,
        &args.connection,
        settings,
        async |launcher, interrupt| {
            launcher.emitter.emit(Event::Note {
                word: "Seed",
                text: seed.to_string(),
            });
            runner
                .run(launcher, &targets, &interrupt, async |server| {
                    fuzzer.run(server).await
                })
                .await;
            let is_all_skipped = targets.iter().all(|target| target.skip.is_some());
            let shortfall = fuzzer.unmet_request().or_else(|| {
                is_all_skipped.then(|| "no tool was called: every server is skipped".to_owned())
            });
            if let Some(shortfall) = shortfall.filter(|_| !interrupt.is_cancelled()) {
                launcher.emitter.emit(Event::Unmatched(shortfall));
            }
        },
    )
}

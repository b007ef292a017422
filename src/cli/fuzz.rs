//! `fuzz`.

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
    /// Call just this tool, even if it may write; repeatable [default: every read-only tool]
    #[arg(long = "tool", value_name = "NAME", value_delimiter = ',')]
    tools: Vec<String>,
    /// Make the same arguments as an earlier run [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How often to call each tool
    #[arg(long, value_name = "N", default_value = "200")]
    runs: NonZeroUsize,
    #[command(flatten)]
    tour: PerServerArgs,
}

pub fn run(
    Args {
        tools,
        seed,
        runs,
        tour: args,
    }: &Args,
) -> Result<Exit, Exit> {
    let (loaded, settings) = args.load("fuzz")?;
    let targets = per_server::select(&loaded, &args.common)?;
    let seed = seed.unwrap_or_else(|| rand::random::<u32>().into());
    let campaign = Fuzzer {
        seed,
        runs: runs.get(),
        named: tools,
        fuzzed: Default::default(),
    };

    let mut tour = args.tour("fuzz", &loaded);
    let flags = [("--seed", seed.to_string()), ("--runs", runs.to_string())];
    let flags = flags
        .into_iter()
        .chain(tools.iter().map(|tool| ("--tool", tool.clone())));
    tour.rerun
        .extend(flags.flat_map(|(flag, value)| [flag.to_owned(), value]));

    runtime::with_reports(
        &loaded,
        &args.connection_args,
        settings,
        async |launcher, interrupt| {
            launcher.emitter.emit(Event::Note {
                word: "Seed",
                text: seed.to_string(),
            });
            tour.run(launcher, &targets, &interrupt, async |visit| {
                campaign.run(visit).await
            })
            .await;
            let is_all_skipped = targets.iter().all(|target| target.skip.is_some());
            let shortfall = campaign.shortfall().or_else(|| {
                is_all_skipped.then(|| "no tool was called: every server is skipped".to_owned())
            });
            if let Some(shortfall) = shortfall.filter(|_| !interrupt.is_cancelled()) {
                launcher.emitter.emit(Event::Unmatched(shortfall));
            }
        },
    )
}

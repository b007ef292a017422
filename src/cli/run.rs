//! The main job: run the selected cases.

use std::{collections::BTreeSet, ffi::OsString, path::PathBuf};

use clap::Parser;

use super::{
    Cli, Exit,
    args::{CommonArgs, ConnectionArgs, ReportArgs},
    load::Loaded,
    locate::Location,
    rerun_command, runtime,
    select::FilterArgs,
    snapshots, watch,
};
use crate::{
    events::Event,
    report::{self, Settings},
    runner::{RunOptions, TestRunner},
    syntax::document::Diagnostics,
};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    cases: FilterArgs,
    #[command(flatten)]
    connection_args: ConnectionArgs,
    /// Start no further case after the first failure
    #[arg(long)]
    bail: bool,
    /// Try a failing case this many more times, unless it states `retries`
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    retries: usize,
    /// Write snapshots, and remove those that no case uses
    #[arg(long)]
    update: bool,
    /// Keep running: after each change, rebuild and rerun what it affects
    #[arg(long, conflicts_with = "min_coverage")]
    watch: bool,
    /// Fail the cases that `require-env` or a missing tool would skip
    #[arg(long)]
    deny_skips: bool,
    /// Fail if cases call less than this share of the tools
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, conflicts_with = "partition")]
    min_coverage: Option<f64>,
    #[command(flatten)]
    common: CommonArgs,
    #[command(flatten)]
    reports: ReportArgs,
}

pub fn run(args: &Args) -> Result<Exit, Exit> {
    match args.watch {
        true => watch::repeat(&args.common, &args.cases.paths, |changed| {
            run_once(args, changed)
        }),
        false => run_once(args, None),
    }
}

fn run_once(args: &Args, changed: Option<&BTreeSet<PathBuf>>) -> Result<Exit, Exit> {
    let Args {
        cases,
        connection_args,
        common,
        ..
    } = args;
    let (location, mut settings) = begin(args);
    let mut diagnostics = Diagnostics::default();
    let loaded = Loaded::read(location, common, &cases.paths, Vec::new(), &mut diagnostics)?;
    let mut selection = cases.select(&loaded, common, diagnostics)?;
    if let Some(changed) = changed {
        selection.narrow_to(changed, &loaded);
    } else {
        settings.obsolete_ids = std::mem::take(&mut selection.obsolete_ids);
    }

    let mut rerun = rerun_command::words(&loaded, common, connection_args, None);
    rerun.extend(args.deny_skips.then(|| "--deny-skips".to_owned()));
    rerun.extend(
        cases
            .agents
            .iter()
            .flat_map(|agent| ["--agent".to_owned(), agent.clone()]),
    );
    let options = RunOptions {
        jobs: connection_args.jobs(&loaded.project),
        timeout: connection_args.timeout,
        retries: args.retries,
        bail: args.bail,
        update: args.update,
        deny_skips: args.deny_skips,
        rerun,
    };
    runtime::with_reports(
        &loaded,
        connection_args,
        settings,
        async |launcher, interrupt| {
            for warning in selection.warnings {
                launcher.emitter.emit(Event::Warning(warning));
            }
            for (profile, cases) in selection.left_out {
                launcher.emitter.emit(Event::LeftOut { profile, cases });
            }
            TestRunner::new(launcher, options, interrupt.clone())
                .run(&selection.cells)
                .await;
            if let Some(in_use) = selection
                .snapshots_in_use
                .filter(|_| !interrupt.is_cancelled())
            {
                snapshots::sweep(&loaded.project, &in_use, args.update, &launcher.emitter);
            }
        },
    )
}

/// Removes the last reports first, so that however this run ends, CI never shows those.
fn begin(args: &Args) -> (Location, Settings) {
    let location = Location::find(&args.common);
    let settings = Settings {
        min_coverage: args.min_coverage,
        ..args
            .reports
            .settings(&args.common.console, location.output_dir.clone())
    };
    report::discard_reports(&settings);
    (location, settings)
}

/// For a command line that does not parse: goes by just the flags that place the JUnit file.
pub fn forget_earlier_run(words: &[OsString]) {
    const PLACING: [&str; 5] = [
        "--junit",
        "--markdown",
        "--root",
        "--target-dir",
        "--manifest-path",
    ];
    let is_placing = |word: &OsString| {
        word.to_string_lossy()
            .split('=')
            .next()
            .is_some_and(|flag| PLACING.contains(&flag))
    };
    let takes_next = |word: &OsString| PLACING.iter().any(|flag| word == flag);
    let kept = words
        .windows(2)
        .filter(|pair| takes_next(&pair[0]) || is_placing(&pair[1]))
        .map(|pair| &pair[1]);
    if let Ok(cli) = Cli::try_parse_from(words.iter().take(1).chain(kept)) {
        begin(&cli.run);
    }
}

fn parse_percent(written: &str) -> Result<f64, &'static str> {
    let percent = written.trim_end_matches('%').parse().ok();
    percent
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("write a number from 0 to 100")
}

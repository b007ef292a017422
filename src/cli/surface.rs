//! This module implements `surface`, which records or compares what servers offer.

use super::{
    Exit,
    per_server::{self, PerServerArgs},
    runtime,
};
use crate::commands::surface;

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Args {
    /// Record what the servers offer now
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    per_server: PerServerArgs,
}

pub fn run(
    Args {
        update,
        per_server: args,
    }: &Args,
) -> Result<Exit, Exit> {
    let (workspace, settings) = args.load("surface")?;
    let targets = per_server::select(&workspace)?;

    let mut runner = args.runner("surface", &workspace);
    runner.rerun.extend(update.then(|| "--update".to_owned()));
    runtime::with_reports(
        &workspace,
        &args.connection,
        settings,
        async |launcher, interrupt| {
            if *update {
                runner
                    .run(launcher, &targets, &interrupt, surface::record)
                    .await;
            } else {
                runner
                    .run(launcher, &targets, &interrupt, surface::verify)
                    .await;
            }
            if workspace.is_fully_selected() && !interrupt.is_cancelled() {
                surface::handle_orphans(launcher, *update);
            }
        },
    )
}

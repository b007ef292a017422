//! This module implements `login` and `logout`, which manage the stored OAuth tokens.

use std::{cell::RefCell, time::Duration};

use url::Url;

use super::{
    Exit,
    args::{CommonArgs, ConnectionArgs},
    per_server, runtime,
};
use crate::{
    commands::login::{self, LoginRun},
    plan::ServerTarget,
    report,
    syntax::document::{Diagnostic, parse_duration},
    util::text,
    workspace::Workspace,
};

#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct LoginArgs {
    /// Receive the redirect on this loopback port [default: a free one]
    #[arg(long, value_name = "PORT")]
    port: Option<u16>,
    /// Only print the URL to open
    #[arg(long)]
    no_browser: bool,
    /// How long to wait for the approval
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "5m")]
    timeout: Duration,
    #[command(flatten)]
    common: CommonArgs,
}

pub fn login(args: &LoginArgs) -> Result<Exit, Exit> {
    let workspace = per_server::load(&args.common)?;
    let targets = select(&workspace)?;
    let connection = ConnectionArgs::default();
    let mut runner = per_server::runner("login", &workspace, &connection);
    // A user can approve only one request at a time.
    runner.jobs = 1;
    let run = LoginRun {
        workspace: &workspace,
        port: args.port.unwrap_or_default(),
        timeout: args.timeout,
        open_browser: &|title, url| open(title, url, args.no_browser),
        attempted: RefCell::default(),
    };
    let exit = runtime::with_simple_reporter(
        &workspace,
        &connection,
        &args.common.console,
        async |launcher, interrupt| {
            let log_in = async |server: &_| run.log_in(server).await;
            runner.run(launcher, &targets, &interrupt, log_in).await;
        },
    )?;
    let is_all_skipped = targets.iter().all(|target| target.skip.is_some());
    Ok(match exit {
        Exit::Success if is_all_skipped => Exit::NothingRan,
        exit => exit,
    })
}

/// Prints the URL, even under `--quiet`, and opens it.
fn open(title: &str, url: &Url, no_browser: bool) {
    report::print_status("Approve", format!("the login to {title} at {url}"));
    if !no_browser && let Err(error) = opener::open_browser(url.as_str()) {
        let message = format!("could not open a browser: {error}");
        report::print_warnings(&[Diagnostic::new(message).help("open the URL yourself")]);
    }
}

pub fn logout(args: &CommonArgs) -> Result<Exit, Exit> {
    let workspace = per_server::load(args)?;
    let (mut removed, mut exit) = (0, Exit::Success);
    for target in select(&workspace)? {
        match login::log_out(&workspace, &target) {
            Ok(count) => removed += count,
            Err(mut diagnostic) => {
                workspace.secrets.mask_diagnostic(&mut diagnostic);
                exit = Exit::Failure.because(diagnostic);
            }
        }
    }
    report::print_status("Removed", text::count(removed, "login"));
    Ok(exit)
}

fn select(workspace: &Workspace) -> Result<Vec<ServerTarget<'_>>, Exit> {
    let targets = login::select(per_server::select(workspace)?);
    if targets.is_empty() {
        let help = "give the server `auth = {}`, or pass `--url`; client credentials and \
                    `approve = \"redirect\"` need no login";
        let reason = Diagnostic::new("no selected server uses a login").help(help);
        return Err(Exit::NothingRan.because(reason));
    }
    Ok(targets)
}

//! The servers that a command without cases works on.

use serde_json::{Value, json};

use super::{
    Exit,
    args::{CommonArgs, ConnectionArgs, ReportArgs},
    load::Loaded,
    locate::Location,
    rerun_command,
};
use crate::{
    cargo::{CargoWorkspace, DetectedServer},
    plan::{self, ServerTarget},
    report::{self, Settings, Verbosity},
    runner::PerServerRunner,
    syntax::document::{Diagnostic, Diagnostics, Node, Source},
};

/// The flags of the commands that go over every server, and write reports.
#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct PerServerArgs {
    #[command(flatten)]
    pub connection_args: ConnectionArgs,
    /// Fail the servers that `require-env` would skip
    #[arg(long, help_heading = "Running")]
    deny_skips: bool,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    reports: ReportArgs,
}

impl PerServerArgs {
    pub fn load(&self, command: &'static str) -> Result<(Loaded, Settings), Exit> {
        let location = Location::find(&self.common);
        let settings = Settings {
            command: Some(command),
            ..self
                .reports
                .settings(&self.common.console, location.output_dir.clone())
        };
        report::discard_reports(&settings);
        Ok((load(location, &self.common)?.0, settings))
    }

    pub fn tour(&self, command: &'static str, loaded: &Loaded) -> PerServerRunner {
        let mut tour = tour(command, loaded, &self.common, &self.connection_args);
        tour.deny_skips = self.deny_skips;
        tour.rerun
            .extend(self.deny_skips.then(|| "--deny-skips".to_owned()));
        tour
    }
}

/// As [`Loaded::read`], but a workspace that declares no server has its servers found, and named.
/// Gives those too.
pub fn load(
    location: Location,
    common: &CommonArgs,
) -> Result<(Loaded, Vec<DetectedServer>), Exit> {
    let mut detected = location
        .workspace()?
        .as_deref()
        .map(CargoWorkspace::detect_servers)
        .unwrap_or_default();
    let mut diagnostics = Diagnostics::default();
    let mut loaded = Loaded::read(
        location,
        common,
        &[],
        detected.iter().map(node).collect(),
        &mut diagnostics,
    )?;
    common
        .servers
        .filter()
        .check(&loaded.project, &mut diagnostics);
    loaded.warnings = loaded.approve(diagnostics)?;
    detected.retain(|_| loaded.project.uses_fallback);
    for server in detected
        .iter()
        .filter(|_| common.console.verbosity() != Verbosity::Quiet)
    {
        report::print_status(
            "Found",
            format!(
                "the server `{}`, which depends on {}",
                server.name, server.library
            ),
        );
    }
    Ok((loaded, detected))
}

/// Never empty.
pub fn select<'p>(loaded: &'p Loaded, common: &CommonArgs) -> Result<Vec<ServerTarget<'p>>, Exit> {
    let targets = plan::targets(
        &loaded.project,
        &common.servers.filter(),
        &loaded.environment,
    );
    if !targets.is_empty() {
        return Ok(targets);
    }
    Err(Exit::NothingRan.because(match loaded.project.server_names.is_empty() {
        true => Diagnostic::new("no server is declared, and no binary of a workspace depends on an MCP server library")
            .help("declare a [[server]], or pass `--command` or `--url`"),
        false => Diagnostic::new("no server was selected"),
    }))
}

pub fn tour(
    command: &'static str,
    loaded: &Loaded,
    common: &CommonArgs,
    connection_args: &ConnectionArgs,
) -> PerServerRunner {
    PerServerRunner {
        command,
        jobs: connection_args.jobs(&loaded.project),
        timeout: connection_args.timeout,
        deny_skips: false,
        rerun: rerun_command::words(loaded, common, connection_args, Some(command)),
    }
}

/// The keys of the `[[server]]` table that declares it.
pub fn table(DetectedServer { name, choice, .. }: &DetectedServer) -> Value {
    let mut table = json!({ "name": name, "package": choice.package });
    if let Some(bin) = &choice.bin {
        table["bin"] = json!(bin);
    }
    if !choice.features.is_empty() {
        table["features"] = json!(choice.features);
    }
    table
}

fn node(server: &DetectedServer) -> Node {
    let line = format!(
        "the binary `{}` of the package `{}`",
        server.name, server.choice.package
    );
    Node::from_json(
        table(server),
        &Source::new("the workspace", &line).span(0..0),
    )
}

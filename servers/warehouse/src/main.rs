//! This program exposes a SQLite warehouse as an MCP server and as a command-line tool.

mod database;
mod export;
mod http;
mod issuer;
mod server;

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};
use rmcp::ServiceExt;

use database::Database;
use issuer::Issuer;
use server::{Profile, Warehouse};

/// Serves a SQLite warehouse over MCP, or answers one question as JSON.
#[derive(Parser)]
struct Options {
    /// Decides which tools are offered.
    #[arg(long, value_enum, default_value_t = Profile::Analyst)]
    profile: Profile,

    /// The path or `file:` URI of a database. Without it, sample data is kept in memory.
    #[arg(long, global = true)]
    dsn: Option<String>,

    /// How long an export pauses before each batch of 1,000 rows, to spare a busy database.
    #[arg(long, default_value_t = 0)]
    export_pause_ms: u64,

    /// Listens at http://127.0.0.1:PORT/mcp instead of on stdio. Every request needs a token.
    #[arg(long, value_name = "PORT", requires = "issuer")]
    http: Option<u16>,

    /// The OAuth authorization server that issues the tokens.
    #[arg(long, value_name = "URL", requires = "http")]
    issuer: Option<String>,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Prints the names of the tables.
    Tables,
    /// Prints the rows of a read-only query.
    Query { sql: String },
    /// Copies the database to a new file.
    Backup { path: String },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Options::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("warehouse-mcp: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> Result<(), Box<dyn Error>> {
    let database = match &options.dsn {
        Some(dsn) => Database::open(dsn)?,
        None => Database::sample()?,
    };
    match options.command {
        Some(Command::Tables) => println!("{}", serde_json::to_string(&database.tables()?)?),
        Some(Command::Query { sql }) => {
            println!("{}", serde_json::to_string(&database.query(&sql)?)?)
        }
        Some(Command::Backup { path }) => database.back_up(&path)?,
        None => {
            let pause = Duration::from_millis(options.export_pause_ms);
            let warehouse = Warehouse::new(database, options.profile, pause);
            match options.http.zip(options.issuer) {
                Some((port, issuer)) => {
                    http::serve(warehouse, port, Issuer::discover(&issuer)?).await?
                }
                None => {
                    let service = warehouse.serve(rmcp::transport::stdio()).await?;
                    service.waiting().await?;
                }
            }
        }
    }
    Ok(())
}

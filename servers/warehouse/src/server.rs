//! This module implements the tools: `base_*` for every profile, and `dba_*` for the `dba` profile.

use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::ValueEnum;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{ContentBlock, Implementation, IntoContents, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::database::{Database, Error, Rows, Tables};

/// A profile selects the tools that the server offers.
#[derive(Clone, Copy, ValueEnum)]
pub enum Profile {
    /// Reads.
    Analyst,
    /// Reads, writes and backs up.
    Dba,
}

/// This is the MCP server, which holds the database and the tools of one profile.
pub struct Warehouse {
    database: Mutex<Database>,
    tools: ToolRouter<Self>,
}

#[derive(Deserialize, JsonSchema)]
struct Statement {
    /// One statement, in SQLite's dialect.
    sql: String,
}

#[derive(Deserialize, JsonSchema)]
struct Table {
    /// A name from `base_list_tables`.
    table: String,
}

#[derive(Deserialize, JsonSchema)]
struct Destination {
    /// A file that does not exist yet.
    path: String,
}

impl Warehouse {
    pub fn new(database: Database, profile: Profile) -> Self {
        let tools = match profile {
            Profile::Analyst => Self::base_tools(),
            Profile::Dba => Self::base_tools() + Self::dba_tools(),
        };
        Self {
            database: Mutex::new(database),
            tools,
        }
    }

    fn database(&self) -> MutexGuard<'_, Database> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[tool_router(router = base_tools)]
impl Warehouse {
    /// Lists the tables of the warehouse.
    #[tool(annotations(read_only_hint = true))]
    fn base_list_tables(&self) -> Result<Json<Tables>, Error> {
        self.database().tables().map(Json)
    }

    /// Gives the name and type of each column of a table, and whether it is required.
    #[tool(annotations(read_only_hint = true))]
    fn base_describe_table(
        &self,
        Parameters(Table { table }): Parameters<Table>,
    ) -> Result<Json<Rows>, Error> {
        self.database().describe(&table).map(Json)
    }

    /// Runs a read-only query, and returns its first 1,000 rows.
    #[tool(annotations(read_only_hint = true))]
    fn base_read_query(
        &self,
        Parameters(Statement { sql }): Parameters<Statement>,
    ) -> Result<Json<Rows>, Error> {
        self.database().query(&sql).map(Json)
    }
}

#[tool_router(router = dba_tools)]
impl Warehouse {
    /// Gives the bytes that each table and index takes.
    #[tool(annotations(read_only_hint = true))]
    fn dba_table_space(&self) -> Result<Json<Rows>, Error> {
        self.database().space().map(Json)
    }

    /// Runs a statement that changes data or tables.
    #[tool(annotations(destructive_hint = true))]
    fn dba_execute(
        &self,
        Parameters(Statement { sql }): Parameters<Statement>,
    ) -> Result<String, Error> {
        Ok(format!("rows changed: {}", self.database().execute(&sql)?))
    }

    /// Copies the whole warehouse to a new SQLite file.
    #[tool(annotations(destructive_hint = false))]
    fn dba_backup(
        &self,
        Parameters(Destination { path }): Parameters<Destination>,
    ) -> Result<String, Error> {
        self.database().back_up(&path)?;
        Ok(format!("saved to {path}"))
    }
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Warehouse {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("warehouse", env!("CARGO_PKG_VERSION")))
            .with_instructions("List and describe the tables before you query them.")
    }
}

/// Converts a failed statement to a tool error, so that the model can read it and correct the SQL.
impl IntoContents for Error {
    fn into_contents(self) -> Vec<ContentBlock> {
        vec![ContentBlock::text(self.to_string())]
    }
}

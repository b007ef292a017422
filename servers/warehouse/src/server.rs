//! This module implements the tools: `base_*` for every profile, and `dba_*` for the `dba` profile.

use std::time::Duration;

use clap::ValueEnum;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{
    CallToolResponse, CancelTaskParams, ContentBlock, CreateTaskResult, GetTaskParams,
    GetTaskResult, Implementation, IntoContents, ServerCapabilities, ServerConfig,
    UpdateTaskParams,
};
use rmcp::service::RequestContext;
use rmcp::task_manager::{TaskExit, TaskManager, TaskOptions};
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::database::{Database, Error, Rows, SharedDatabase, Tables};
use crate::export::Export;

type Context = RequestContext<RoleServer>;

/// A profile selects the tools that the server offers.
#[derive(Clone, Copy, ValueEnum)]
pub enum Profile {
    /// Reads.
    Analyst,
    /// Reads, writes, exports and backs up.
    Dba,
}

/// This is the MCP server, which holds the database and the tools of one profile.
#[derive(Clone)]
pub struct Warehouse {
    database: SharedDatabase,
    tools: ToolRouter<Self>,
    tasks: TaskManager,
    export_pause: Duration,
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
    pub fn new(database: Database, profile: Profile, export_pause: Duration) -> Self {
        let tools = match profile {
            Profile::Analyst => Self::base_tools(),
            Profile::Dba => Self::base_tools() + Self::dba_tools(),
        };
        Self {
            database: SharedDatabase::new(database),
            tools,
            tasks: TaskManager::new(),
            export_pause,
        }
    }
}

#[tool_router(router = base_tools)]
impl Warehouse {
    /// Lists the tables of the warehouse.
    #[tool(annotations(read_only_hint = true))]
    fn base_list_tables(&self) -> Result<Json<Tables>, Error> {
        self.database.lock().tables().map(Json)
    }

    /// Gives the name and type of each column of a table, and whether it is required.
    #[tool(annotations(read_only_hint = true))]
    fn base_describe_table(
        &self,
        Parameters(Table { table }): Parameters<Table>,
    ) -> Result<Json<Rows>, Error> {
        self.database.lock().describe(&table).map(Json)
    }

    /// Runs a read-only query, and returns its first 1,000 rows.
    #[tool(annotations(read_only_hint = true))]
    fn base_read_query(
        &self,
        Parameters(Statement { sql }): Parameters<Statement>,
    ) -> Result<Json<Rows>, Error> {
        self.database.lock().query(&sql).map(Json)
    }
}

#[tool_router(router = dba_tools)]
impl Warehouse {
    /// Gives the bytes that each table and index takes.
    #[tool(annotations(read_only_hint = true))]
    fn dba_table_space(&self) -> Result<Json<Rows>, Error> {
        self.database.lock().space().map(Json)
    }

    /// Runs a statement that changes data or tables.
    #[tool(annotations(destructive_hint = true))]
    fn dba_execute(
        &self,
        Parameters(Statement { sql }): Parameters<Statement>,
    ) -> Result<String, Error> {
        Ok(format!(
            "rows changed: {}",
            self.database.lock().execute(&sql)?
        ))
    }

    /// Copies the whole warehouse to a new SQLite file.
    #[tool(annotations(destructive_hint = false))]
    fn dba_backup(
        &self,
        Parameters(Destination { path }): Parameters<Destination>,
    ) -> Result<String, Error> {
        self.database.lock().back_up(&path)?;
        Ok(format!("saved to {path}"))
    }

    /// Writes a table to a new file, as one JSON object on each line. This can take long.
    #[tool(annotations(destructive_hint = false))]
    async fn dba_export(
        &self,
        Parameters(export): Parameters<Export>,
        context: Context,
    ) -> Result<CallToolResponse, String> {
        let (database, pause) = (self.database.clone(), self.export_pause);
        let client = context.client_capabilities();
        if !client.is_some_and(|client| client.supports_tasks()) {
            let result = export.run(database, pause, context.ct.cancelled()).await;
            return result.map(Into::into).ok_or_else(|| "cancelled".into());
        }
        let options = TaskOptions::new().with_poll_interval_ms(50);
        let task = self.tasks.spawn(options, |task| {
            Box::pin(async move {
                let result = export.run(database, pause, task.cancelled()).await;
                result.ok_or(TaskExit::Cancelled)
            })
        });
        Ok(CallToolResponse::Task(CreateTaskResult::new(task)))
    }
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Warehouse {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tasks();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("warehouse", env!("CARGO_PKG_VERSION")))
            .with_instructions("List and describe the tables before you query them.")
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        _: Context,
    ) -> Result<GetTaskResult, ErrorData> {
        self.tasks
            .get_task(&request.task_id)
            .map(GetTaskResult::new)
    }

    async fn update_task(&self, request: UpdateTaskParams, _: Context) -> Result<(), ErrorData> {
        self.tasks
            .update_task(&request.task_id, request.input_responses)
    }

    async fn cancel_task(&self, request: CancelTaskParams, _: Context) -> Result<(), ErrorData> {
        self.tasks.cancel_task(&request.task_id)
    }
}

/// Converts a failed statement to a tool error, so that the model can read it and correct the SQL.
impl IntoContents for Error {
    fn into_contents(self) -> Vec<ContentBlock> {
        vec![ContentBlock::text(self.to_string())]
    }
}

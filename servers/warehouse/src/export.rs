//! This module exports a table to a file, in batches, so that other calls are served meanwhile.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::Duration;

use rmcp::model::{CallToolResult, ContentBlock};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::database::SharedDatabase;

type Error = Box<dyn std::error::Error + Send + Sync>;

#[derive(Deserialize, JsonSchema)]
pub struct Export {
    /// A name from `base_list_tables`.
    table: String,
    /// A file that does not exist yet.
    path: String,
}

impl Export {
    /// Returns the tool's result, or `None` if `cancelled` completes first. An export that does
    /// not finish leaves no file.
    pub async fn run(
        self,
        database: SharedDatabase,
        pause: Duration,
        cancelled: impl Future<Output = ()>,
    ) -> Option<CallToolResult> {
        let Self { table, path } = &self;
        let failure = |text| CallToolResult::error(vec![ContentBlock::text(text)]);
        let file = match File::create_new(path) {
            Ok(file) => BufWriter::new(file),
            Err(error) => return Some(failure(format!("could not create {path}: {error}"))),
        };
        eprintln!("export of {table} started");
        let outcome = tokio::select! {
            outcome = write_rows(&database, table, file, pause) => Some(outcome),
            () = cancelled => None,
        };
        if let Some(Ok(count)) = outcome {
            let text = format!("rows exported: {count}");
            return Some(CallToolResult::success(vec![ContentBlock::text(text)]));
        }
        let _ = fs::remove_file(path);
        if let Some(Err(error)) = outcome {
            return Some(failure(error.to_string()));
        }
        eprintln!("export of {table} cancelled");
        None
    }
}

async fn write_rows(
    database: &SharedDatabase,
    table: &str,
    mut file: BufWriter<File>,
    pause: Duration,
) -> Result<usize, Error> {
    let (mut count, mut from) = (0, i64::MIN);
    loop {
        tokio::time::sleep(pause).await;
        let (rows, next) = database.lock().batch(table, from)?;
        count += rows.len();
        for row in rows {
            writeln!(file, "{}", Value::Object(row))?;
        }
        let Some(next) = next else {
            file.flush()?;
            return Ok(count);
        };
        from = next;
    }
}

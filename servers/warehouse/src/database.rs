//! This module runs the SQL for both the tools and the command line.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::{Map, Value};

/// Results are limited to this many rows, so that they do not fill a model's context.
const MAX_ROWS: usize = 1000;

/// A database wraps one SQLite connection.
pub struct Database(Connection);

/// The clones of a shared database take turns on one connection.
#[derive(Clone)]
pub struct SharedDatabase(Arc<Mutex<Database>>);

/// A row maps the columns' names to their values.
pub type Row = Map<String, Value>;

/// An error is the reason why a statement was rejected or failed.
#[derive(Debug)]
pub enum Error {
    NotReadOnly,
    NoSuchTable(String),
    Sqlite(rusqlite::Error),
}

#[derive(Serialize, JsonSchema)]
pub struct Tables {
    /// In alphabetical order.
    pub tables: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Rows {
    /// In the order of the query.
    pub columns: Vec<String>,
    /// Each maps the columns' names to their values.
    #[schemars(schema_with = "objects")]
    pub rows: Vec<Row>,
    /// Whether there were more rows than are returned.
    pub truncated: bool,
}

/// Returns a schema for an array of objects. Some clients reject `true`, the schema of a `Value`.
fn objects(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "array", "items": { "type": "object" } })
}

impl Database {
    /// Opens an existing database. It fails instead of creating a missing one.
    pub fn open(dsn: &str) -> Result<Self, Error> {
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
        Ok(Self(Connection::open_with_flags(dsn, flags)?))
    }

    pub fn sample() -> Result<Self, Error> {
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(include_str!("sample.sql"))?;
        Ok(Self(connection))
    }

    pub fn tables(&self) -> Result<Tables, Error> {
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name";
        let mut statement = self.0.prepare(sql)?;
        let tables = statement
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        Ok(Tables { tables })
    }

    pub fn describe(&self, table: &str) -> Result<Rows, Error> {
        let sql = r#"SELECT name, type, "notnull" OR pk AS required FROM pragma_table_info(?)"#;
        let columns = self.select(sql, [table])?;
        if columns.rows.is_empty() {
            return Err(Error::NoSuchTable(table.to_owned()));
        }
        Ok(columns)
    }

    pub fn query(&self, sql: &str) -> Result<Rows, Error> {
        self.select(sql, [])
    }

    /// Returns a table's rows from a rowid on, and the rowid of the next batch if there is one.
    pub fn batch(&self, table: &str, from: i64) -> Result<(Vec<Row>, Option<i64>), Error> {
        let table = table.replace('"', r#""""#);
        let rest = format!(r#"FROM "{table}" WHERE rowid >= ? ORDER BY rowid"#);
        let batch = self.select(&format!("SELECT * {rest}"), [from])?;
        let sql = format!("SELECT rowid {rest} LIMIT 1 OFFSET {MAX_ROWS}");
        let next = self.0.query_one(&sql, [from], |row| row.get(0));
        Ok((batch.rows, next.optional()?))
    }

    pub fn space(&self) -> Result<Rows, Error> {
        self.query("SELECT name, pgsize AS bytes FROM dbstat WHERE aggregate = TRUE ORDER BY name")
    }

    /// Returns how many rows were inserted, updated or deleted.
    pub fn execute(&self, sql: &str) -> Result<u64, Error> {
        let before = self.0.total_changes();
        self.0.execute(sql, [])?;
        Ok(self.0.total_changes() - before)
    }

    pub fn back_up(&self, path: &str) -> Result<(), Error> {
        self.0.execute("VACUUM INTO ?", [path])?;
        Ok(())
    }

    fn select(&self, sql: &str, params: impl rusqlite::Params) -> Result<Rows, Error> {
        let mut statement = self.0.prepare(sql)?;
        // SQLite counts ATTACH and BEGIN as read-only. Unlike a query, they have no columns.
        if !statement.readonly() || statement.column_count() == 0 {
            return Err(Error::NotReadOnly);
        }
        let columns: Vec<String> = statement.column_names().map(Into::into).collect();
        let to_object = |row: &rusqlite::Row| {
            let cells = columns.iter().enumerate();
            cells
                .map(|(index, name)| Ok((name.clone(), to_json(row.get_ref(index)?))))
                .collect()
        };
        let found = statement.query_map(params, to_object)?;
        let mut rows: Vec<_> = found.take(MAX_ROWS + 1).collect::<Result<_, _>>()?;
        let truncated = rows.len() > MAX_ROWS;
        rows.truncate(MAX_ROWS);
        Ok(Rows {
            columns,
            rows,
            truncated,
        })
    }
}

impl SharedDatabase {
    pub fn new(database: Database) -> Self {
        Self(Arc::new(Mutex::new(database)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Database> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn to_json(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Blob(bytes) => bytes.into(),
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotReadOnly => f.write_str("only read-only queries are allowed here"),
            Self::NoSuchTable(table) => write!(f, "no such table: {table}"),
            Self::Sqlite(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

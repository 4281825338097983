//! Reads a database of the `a2a` tools. Older ones lack some tables and columns.

use std::path::Path;

use baton_model::{Error, Result};
use rusqlite::Connection;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::dialect::sqlite_url;
use super::driver::open_file;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// Times are seconds since the Unix epoch.
pub struct LegacyBus {
    pub agents: Vec<Agent>,
    pub messages: Vec<Message>,
    pub reads: Vec<Mark>,
    pub acknowledgments: Vec<Mark>,
    pub tasks: Vec<Task>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
pub struct Agent {
    pub id: String,
    pub role: Option<String>,
    pub prompt: Option<String>,
    pub cli: Option<String>,
    pub status: Option<String>,
    pub created_at: f64,
    pub last_seen: Option<f64>,
}

#[derive(Deserialize)]
pub struct Message {
    pub id: i64,
    pub sender: String,
    pub recipient: Option<String>,
    pub body: String,
    pub thread_id: Option<String>,
    pub priority: Option<i64>,
    pub requires_ack: Option<i64>,
    pub ttl_seconds: Option<f64>,
    pub created_at: f64,
}

#[derive(Deserialize)]
pub struct Mark {
    pub agent_id: String,
    pub message_id: i64,
}

#[derive(Deserialize)]
pub struct Task {
    pub id: i64,
    pub title: String,
    pub description: Option<String>,
    pub assigned_to: Option<String>,
    pub status: String,
    pub priority: Option<i64>,
    /// A JSON list of ids.
    pub dependencies: Option<String>,
    pub result: Option<String>,
    pub claimed_at: Option<f64>,
    pub completed_at: Option<f64>,
    pub created_at: f64,
    pub updated_at: Option<f64>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub task_id: i64,
    pub depends_on: i64,
}

impl LegacyBus {
    pub async fn read(file: &Path) -> Result<Self> {
        let url = sqlite_url(file, "ro");
        let read = move || {
            let db = &open_file(&url)?;
            // One snapshot, though the old tools may still be writing.
            db.execute_batch("BEGIN")?;
            let (Some(agents), Some(messages)) = (table(db, "agents")?, table(db, "messages")?)
            else {
                return Err("it has no agents and messages".into());
            };
            Ok::<_, AnyError>(Self {
                agents,
                messages,
                reads: table(db, "reads")?.unwrap_or_default(),
                acknowledgments: table(db, "acknowledgments")?.unwrap_or_default(),
                tasks: table(db, "tasks")?.unwrap_or_default(),
                dependencies: table(db, "task_deps")?.unwrap_or_default(),
            })
        };
        tokio::task::spawn_blocking(read).await.map_err(Error::unavailable)?.map_err(|error| {
            Error::invalid(format!("{} cannot be read as an a2a database: {error}", file.display()))
        })
    }
}

/// Each row goes through JSON, so that a column that is not there is simply absent.
fn table<T: DeserializeOwned>(db: &Connection, name: &str) -> Result<Option<Vec<T>>, AnyError> {
    let mut columns = db.prepare("SELECT name FROM pragma_table_info($1)")?;
    let columns: Vec<String> =
        columns.query_map([name], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let plain =
        columns.iter().filter(|column| column.chars().all(|c| c.is_ascii_lowercase() || c == '_'));
    let pairs: Vec<String> = plain.map(|column| format!("'{column}', \"{column}\"")).collect();
    if pairs.is_empty() {
        return Ok(None);
    }
    let select = format!(
        "SELECT rowid, CAST(json_object({}) AS BLOB) FROM {name} ORDER BY rowid",
        pairs.join(", ")
    );
    let parse = |row: &rusqlite::Row| {
        let (number, json): (i64, Vec<u8>) = row.try_into()?;
        serde_json::from_str(&String::from_utf8_lossy(&json))
            .map_err(|error| AnyError::from(format!("{name}, row {number}: {error}")))
    };
    db.prepare(&select)?.query_and_then([], parse)?.collect::<Result<_, _>>().map(Some)
}

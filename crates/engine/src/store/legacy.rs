//! Reads a database of the `a2a` tools. Older ones lack some tables and columns.

use std::path::Path;

use baton_model::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::dialect::sqlite_url;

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
        let read = async {
            let mut connection = AnyConnection::connect(&sqlite_url(file, "ro")).await?;
            // One snapshot, though the old tools may still be writing.
            let mut snapshot = connection.begin().await?;
            let db = &mut *snapshot;
            let (Some(agents), Some(messages)) =
                (table(db, "agents").await?, table(db, "messages").await?)
            else {
                return Err("it has no agents and messages".into());
            };
            Ok::<_, sqlx::error::BoxDynError>(Self {
                agents,
                messages,
                reads: table(db, "reads").await?.unwrap_or_default(),
                acknowledgments: table(db, "acknowledgments").await?.unwrap_or_default(),
                tasks: table(db, "tasks").await?.unwrap_or_default(),
                dependencies: table(db, "task_deps").await?.unwrap_or_default(),
            })
        };
        read.await.map_err(|error| {
            Error::invalid(format!("{} cannot be read as an a2a database: {error}", file.display()))
        })
    }
}

/// Each row goes through JSON, so that a column that is not there is simply absent.
async fn table<T: DeserializeOwned>(
    db: &mut AnyConnection,
    name: &str,
) -> Result<Option<Vec<T>>, sqlx::error::BoxDynError> {
    let columns: Vec<String> = sqlx::query_scalar("SELECT name FROM pragma_table_info($1)")
        .bind(name)
        .fetch_all(&mut *db)
        .await?;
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
    let rows: Vec<(i64, Vec<u8>)> = sqlx::query_as(AssertSqlSafe(select)).fetch_all(db).await?;
    let parse = |(row, json): (i64, Vec<u8>)| {
        serde_json::from_str(&String::from_utf8_lossy(&json))
            .map_err(|error| format!("{name}, row {row}: {error}").into())
    };
    rows.into_iter().map(parse).collect::<Result<_, _>>().map(Some)
}

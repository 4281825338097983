//! SQLite. Waking another thread costs more than most statements do, so those that are known to be
//! brief run in the caller's. The rest, and all that wait for the disk or a lock, run elsewhere.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use baton_model::{Error, Result};
use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags, Statement, StatementStatus};
use tokio::sync::{Mutex, OwnedMutexGuard, mpsc};
use tokio::task::spawn_blocking;

use super::{Outcome, Page};
use crate::store::failure::{damaged, failed, unreachable, unwritable};
use crate::store::sql::{Sql, Value};

/// What undoes a savepoint would otherwise go to a file in /var/tmp, which may be closed to us.
const SET_UP: &str = "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY";
const PREPARED: usize = 256;
/// Of SQLite's virtual machine: about a third of a millisecond.
const BRIEF_STEPS: i32 = 10_000;
const BRIEF_STATEMENTS: usize = 16;
const REMEMBERED: usize = 4096;
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

/// Takes `sqlite:PATH` or `sqlite://PATH`, with `?mode=ro`, `rw` or `rwc`.
pub fn open_file(url: &str) -> rusqlite::Result<rusqlite::Connection> {
    let rest = url.trim_start_matches("sqlite:");
    let mut flags = OpenFlags::default();
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, rest.contains("mode=rwc"));
    let uri = format!("file:{}", rest.strip_prefix("//").unwrap_or(rest));
    rusqlite::Connection::open_with_flags(uri, flags)
}

struct Opener(String);

impl managed::Manager for Opener {
    type Type = Session;
    type Error = Error;

    async fn create(&self) -> Result<Session> {
        let url = self.0.clone();
        let open = move || {
            let file = open_file(&url)?;
            file.set_prepared_statement_cache_capacity(PREPARED);
            file.execute_batch(SET_UP).map(|()| Session { file, is_brief: HashMap::new() })
        };
        spawn_blocking(open).await.map_err(unreachable)?.map_err(explain)
    }

    async fn recycle(&self, session: &mut Session, _: &Metrics) -> RecycleResult<Error> {
        let is_free = session.file.is_autocommit();
        is_free.then_some(()).ok_or(RecycleError::message("it was left in a transaction"))
    }
}

#[derive(Clone)]
pub struct Pool(managed::Pool<Opener>);

impl Pool {
    pub fn new(url: &str, size: u32) -> Result<Self> {
        // The one last used has the statements prepared, and the pages cached.
        let pool = managed::Pool::builder(Opener(url.to_owned())).queue_mode(QueueMode::Lifo);
        pool.max_size(size as usize).build().map(Self).map_err(unreachable)
    }

    pub async fn acquire(&self) -> Result<Connection> {
        match self.0.get().await {
            Ok(session) => Ok(Connection(Arc::new(Mutex::new(session)))),
            Err(PoolError::Backend(error)) => Err(error),
            Err(error) => Err(unreachable(error)),
        }
    }

    pub fn close(&self) {
        self.0.close();
    }
}

#[derive(Clone)]
pub struct Connection(Arc<Mutex<Object<Opener>>>);

type Held = OwnedMutexGuard<Object<Opener>>;

impl Connection {
    async fn hold(&self) -> Held {
        self.0.clone().lock_owned().await
    }

    pub async fn run(&self, statements: Vec<Sql>) -> Result<Outcome> {
        let (mut session, mut outcome) = (self.hold().await, Outcome::default());
        let mut left = VecDeque::from(statements);
        if session.are_brief(&left) {
            session.file.busy_timeout(Duration::ZERO).map_err(explain)?;
            match session.run(&mut left, &mut outcome) {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
                ran => return ran.map(|()| outcome).map_err(explain),
            }
        }
        elsewhere(session, move |it| it.run(&mut left, &mut outcome).map(|()| outcome)).await
    }

    pub async fn run_script(&self, script: String) -> Result<()> {
        elsewhere(self.hold().await, move |it| it.file.execute_batch(&script)).await
    }

    pub async fn send_pages(&self, select: Sql, pages: mpsc::Sender<Result<Page>>) {
        let session = self.hold().await;
        spawn_blocking(move || {
            let read = || {
                session.file.busy_timeout(LOCK_PATIENCE)?;
                let (mut statement, mut page) = (session.prepare(&select)?, Page::default());
                for row in statement.raw_query().mapped(values) {
                    if page.add(row?).is_some_and(|full| pages.blocking_send(Ok(full)).is_err()) {
                        break;
                    }
                }
                Ok(page)
            };
            drop(pages.blocking_send(read().map_err(explain)));
        });
    }

    /// Fills the write-ahead log out to the size at which it starts over. Syncing a file that has
    /// grown takes three times as long, and SQLite reads the zeros as the end of the log.
    pub async fn start_log(&self) -> Result<()> {
        const FULL: u64 = 4 << 20;
        let fill = |log: String| {
            let mut log = File::options().append(true).open(log)?;
            let missing = FULL.saturating_sub(log.metadata()?.len());
            std::io::copy(&mut std::io::repeat(0).take(missing), &mut log)?;
            log.sync_all()
        };
        let start = move |Session { file, .. }: &mut Session| {
            // The write lock keeps anyone else from adding to the log meanwhile.
            file.execute_batch("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")?;
            let filled = fill(format!("{}-wal", file.path().unwrap_or_default()));
            file.execute_batch("COMMIT").map(|()| filled)
        };
        elsewhere(self.hold().await, start).await?.map_err(unwritable)
    }
}

/// It goes on if the caller is dropped, and holds the connection until it ends.
async fn elsewhere<T: Send + 'static>(
    mut session: Held,
    work: impl FnOnce(&mut Session) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T> {
    let patiently = move || {
        session.file.busy_timeout(LOCK_PATIENCE)?;
        work(&mut session)
    };
    spawn_blocking(patiently).await.map_err(unreachable)?.map_err(explain)
}

struct Session {
    file: rusqlite::Connection,
    /// By text: whether each run of it so far has been.
    is_brief: HashMap<String, bool>,
}

impl Session {
    fn are_brief(&self, statements: &VecDeque<Sql>) -> bool {
        let begins = |it: &Sql| it.text().starts_with("BEGIN");
        let is_open = !self.file.is_autocommit() || statements.front().is_some_and(begins);
        let commits = |it: &Sql| it.text() == "COMMIT" || !is_open && !it.only_reads();
        statements.len() <= BRIEF_STATEMENTS
            && statements
                .iter()
                .all(|it| !commits(it) && self.is_brief.get(it.text()) == Some(&true))
    }

    /// One that fails is left at the front.
    fn run(&mut self, left: &mut VecDeque<Sql>, outcome: &mut Outcome) -> rusqlite::Result<()> {
        while let Some(sql) = left.front() {
            let mut statement = self.prepare(sql)?;
            for row in statement.raw_query().mapped(values) {
                outcome.rows.push(row?);
            }
            let steps = statement.reset_status(StatementStatus::VmStep);
            drop(statement);
            outcome.changed = self.file.changes();
            self.note(sql.text(), (0..BRIEF_STEPS).contains(&steps));
            left.pop_front();
        }
        Ok(())
    }

    fn note(&mut self, text: &str, was_brief: bool) {
        if let Some(is_brief) = self.is_brief.get_mut(text) {
            *is_brief &= was_brief;
        } else if self.is_brief.len() < REMEMBERED {
            self.is_brief.insert(text.to_owned(), was_brief);
        }
    }

    fn prepare(&self, sql: &Sql) -> rusqlite::Result<rusqlite::CachedStatement<'_>> {
        let mut statement = self.file.prepare_cached(sql.text())?;
        for place in 1..=statement.parameter_count() {
            match sql.values.get(number_of(&statement, place) - 1) {
                Some(Value::Number(number)) => statement.raw_bind_parameter(place, number),
                Some(Value::Text(text)) => statement.raw_bind_parameter(place, text),
                None => Err(rusqlite::Error::InvalidParameterCount(sql.values.len(), place)),
            }?;
        }
        Ok(statement)
    }
}

/// To SQLite, `$2` is only a name, and its place is where it first appears.
fn number_of(statement: &Statement, place: usize) -> usize {
    statement.parameter_name(place).and_then(|name| name[1..].parse().ok()).unwrap_or(place)
}

fn values(row: &rusqlite::Row) -> rusqlite::Result<Vec<Value>> {
    let value = |column| match row.get_ref(column)? {
        ValueRef::Integer(number) => Ok(number.into()),
        _ => row.get(column).map(Value::Text),
    };
    (0..row.as_ref().column_count()).map(value).collect()
}

fn explain(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => unwritable(error),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(error),
        _ => failed(error),
    }
}

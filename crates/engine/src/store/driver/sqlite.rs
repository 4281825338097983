//! SQLite. Waking another thread costs more than most statements do, so those that are known to be
//! brief run in the caller's. The rest, and all that wait for the disk or a lock, run elsewhere.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use baton_model::{Error, Result};
use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use rusqlite::config::DbConfig;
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
            // Or else a statement with a bound LIMIT is planned afresh at each run.
            file.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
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
            session.run_in_place(&mut left, &mut outcome).map_err(explain)?;
        }
        if left.is_empty() {
            return Ok(outcome);
        }
        let rest = move |session: &mut Session| {
            left.iter().try_for_each(|sql| session.run(sql, &mut outcome)).map(|()| outcome)
        };
        elsewhere(session, rest).await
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

    /// Leaves the rest once one would have to wait, or is a read that turns out to be long. Stopping
    /// a write would undo its whole transaction, so a long one is only remembered.
    fn run_in_place(
        &mut self,
        left: &mut VecDeque<Sql>,
        outcome: &mut Outcome,
    ) -> rusqlite::Result<()> {
        self.file.busy_timeout(Duration::ZERO)?;
        while let Some(sql) = left.front() {
            self.file.progress_handler(BRIEF_STEPS, sql.only_reads().then_some(|| true))?;
            let ran = self.run(sql, outcome);
            self.file.progress_handler(0, None::<fn() -> bool>)?;
            match ran.as_ref().err().and_then(|it| it.sqlite_error_code()) {
                Some(ErrorCode::DatabaseBusy | ErrorCode::OperationInterrupted) => break,
                _ => ran?,
            }
            left.pop_front();
        }
        Ok(())
    }

    fn run(&mut self, sql: &Sql, outcome: &mut Outcome) -> rusqlite::Result<()> {
        let mut statement = self.prepare(sql)?;
        let rows: rusqlite::Result<Vec<_>> = statement.raw_query().mapped(values).collect();
        let steps = statement.reset_status(StatementStatus::VmStep);
        drop(statement);
        outcome.rows.extend(rows?);
        outcome.changed = self.file.changes();
        self.note(sql.text(), (0..BRIEF_STEPS).contains(&steps));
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

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::store::sqlite_url;

    const COUNT_TO: &str = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1) SELECT i FROM n";

    async fn connect(folder: &tempfile::TempDir) -> Connection {
        let pool = Pool::new(&sqlite_url(&folder.path().join("a.db"), "rwc"), 1).unwrap();
        pool.acquire().await.unwrap()
    }

    #[tokio::test]
    async fn a_read_that_turns_out_long_leaves_the_thread_and_spares_its_transaction() {
        let folder = tempfile::tempdir().unwrap();
        let db = connect(&folder).await;
        let begin = ["CREATE TABLE t (a)", "BEGIN", "INSERT INTO t VALUES (7)"];
        db.run(begin.map(Sql::plain).into()).await.unwrap();
        db.run(vec![sql!(COUNT_TO, 3)]).await.unwrap();
        assert_eq!(db.run(vec![sql!(COUNT_TO, 3)]).now_or_never().unwrap().unwrap().rows.len(), 3);

        let mut long = Box::pin(db.run(vec![sql!(COUNT_TO, 300_000)]));
        assert!(long.as_mut().now_or_never().is_none());
        assert_eq!(long.await.unwrap().rows.len(), 300_000);
        let kept = db.run(vec![sql!("COMMIT"), sql!("SELECT a FROM t")]).await.unwrap();
        assert!(kept.rows == [[Value::from(7)]]);
    }

    #[tokio::test]
    async fn a_statement_is_planned_once_whatever_its_values() {
        const SOME: &str = "SELECT name FROM sqlite_schema WHERE name LIKE $2 LIMIT $1";
        let folder = tempfile::tempdir().unwrap();
        let db = connect(&folder).await;
        db.run(vec![sql!(SOME, 1, "a%"), sql!(SOME, 2, "b%")]).await.unwrap();
        let session = db.hold().await;
        assert_eq!(
            session.file.prepare_cached(SOME).unwrap().get_status(StatementStatus::RePrepare),
            0
        );
    }

    #[tokio::test]
    async fn a_wait_for_the_lock_does_not_hold_up_whoever_has_it() {
        let folder = tempfile::tempdir().unwrap();
        let (first, second) = (connect(&folder).await, connect(&folder).await);
        let (begin, commit) = (|| vec![sql!("BEGIN IMMEDIATE")], || vec![sql!("COMMIT")]);
        second.start_log().await.unwrap();
        second.run(begin()).await.unwrap();
        second.run(commit()).await.unwrap();

        first.run(begin()).await.unwrap();
        tokio::try_join!(biased; second.run(begin()), first.run(commit())).unwrap();
    }
}

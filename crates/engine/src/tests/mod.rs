//! Each test here runs twice: on SQLite, and on the Postgres that `scripts/with-postgres` starts.

macro_rules! on_both_databases {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                super::$test($crate::tests::Fixture::new(None).await).await;
            })+
        }
        mod postgres {
            $(#[tokio::test]
            async fn $test() {
                let database = $crate::tests::new_postgres_database().await;
                super::$test($crate::tests::Fixture::new(Some(database)).await).await;
            })+
        }
    };
}

mod access;
mod board;
mod bus;
mod claims;
mod context;
mod feed;
mod import;
mod links;
mod operations;
mod packets;
mod schedules;
mod store;
mod watchdog;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use baton_model::access::{Caller, NewToken};
use baton_model::board::TaskEdit;
use baton_model::member::{Patience, Patrol};
use baton_model::message::{Acknowledgement, NewMessage};
use baton_model::project::NewProject;
use baton_model::task::NewTask;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tempfile::TempDir;

use crate::{Config, Credential, Engine, Scope};

struct Fixture {
    engine: Engine,
    /// The owner, in project `main`.
    owner: Scope,
    time: Arc<AtomicI64>,
    slept: Arc<AtomicI64>,
    home: TempDir,
    database: Option<String>,
}

impl Fixture {
    async fn new(database: Option<String>) -> Self {
        let time = Arc::new(AtomicI64::new(1_800_000_000_000));
        Self::open(TempDir::with_prefix("baton é?%").unwrap(), database, time).await
    }

    async fn open(home: TempDir, database: Option<String>, time: Arc<AtomicI64>) -> Self {
        let (clock, slept) = (time.clone(), Arc::new(AtomicI64::new(0)));
        let asleep = slept.clone();
        let config = Config {
            home: home.path().into(),
            database: database.clone(),
            program: "/nonexistent".into(),
            url: String::new(),
            public_url: String::new(),
            secret_files: Vec::new(),
            lease: crate::LEASE,
            takes_new_key: false,
            parallel: crate::PARALLEL_ATTEMPTS,
            lends_sign_in: false,
            parallel_checks: crate::PARALLEL_CHECKS,
            slept: Arc::new(move || asleep.load(Ordering::SeqCst)),
            clock: Arc::new(move || clock.load(Ordering::SeqCst)),
        };
        let engine = Engine::open(config).await.unwrap();
        let owner = project(&engine, "main").await;
        Self { engine, owner, time, slept, home, database }
    }

    async fn restart(self) -> Self {
        self.engine.close(async {}).await;
        Self::open(self.home, self.database, self.time).await
    }

    /// Moves the clock, and lets the watchdog see it.
    async fn pass(&self, seconds: i64) -> Patrol {
        self.time.fetch_add(seconds * 1000, Ordering::SeqCst);
        self.owner.patrol(Patience::default()).await.unwrap()
    }

    async fn member(&self, name: &str) -> Scope {
        self.holder(NewToken {
            project: Some("main".into()),
            member: Some(name.into()),
            ..NewToken::default()
        })
        .await
    }

    async fn holder(&self, request: NewToken) -> Scope {
        let token = self.engine.create_token(&Caller::OWNER, request).await.unwrap();
        let pass = self.engine.authenticate(&Credential::of(&token)).await.unwrap();
        self.engine.scope(&pass.caller, "main").await.unwrap()
    }
}

async fn project(engine: &Engine, name: &str) -> Scope {
    let request = NewProject { name: Some(name.into()), ..Default::default() };
    engine.add_project(&Caller::OWNER, request).await.unwrap();
    engine.scope(&Caller::OWNER, name).await.unwrap()
}

async fn new_postgres_database() -> String {
    let socket = std::env::var("BATON_TEST_POSTGRES").expect("run under scripts/with-postgres");
    let url = |database: &str| format!("postgres://baton@localhost/{database}?host={socket}");
    let name = format!("test_{}", uuid::Uuid::now_v7().simple());
    let mut admin = PgConnection::connect(&url("template1")).await.unwrap();
    admin
        .execute(AssertSqlSafe(format!("CREATE DATABASE {name} TEMPLATE template0")))
        .await
        .unwrap();
    url(&name)
}

fn message(to: &str, body: &str) -> NewMessage {
    NewMessage { to: to.into(), body: body.into(), ..Default::default() }
}

/// Receives and acknowledges, and returns the bodies.
async fn take(scope: &Scope) -> Vec<String> {
    let messages = scope.inbox(Default::default()).await.unwrap();
    let ids = messages.iter().map(|message| message.id).collect();
    scope.acknowledge(Acknowledgement { ids, member: None }).await.unwrap();
    messages.into_iter().map(|message| message.body).collect()
}

fn edit(id: i64) -> TaskEdit {
    TaskEdit { tasks: vec![id.into()], ..Default::default() }
}

fn task(title: &str) -> NewTask {
    NewTask { title: title.into(), ..Default::default() }
}

//! A transaction outside any project's writer.

use std::ops::{Deref, DerefMut};

use baton_model::Result;

use super::{Db, Signal, Store};

/// Dropping it undoes it.
pub struct Atomic {
    /// `None` once it has ended.
    db: Option<Db>,
    store: Store,
}

impl Store {
    /// These take turns, across all servers.
    pub async fn atomic(&self) -> Result<Atomic> {
        self.begin(self.write_directly().await?, self.dialect.begin_alone()).await
    }

    pub(super) async fn snapshot(&self) -> Result<Atomic> {
        self.begin(self.read().await?, self.dialect.begin_reading()).await
    }

    async fn begin(&self, db: Db, statement: &str) -> Result<Atomic> {
        let mut atomic = Atomic { db: Some(db), store: self.clone() };
        atomic.flush(&[statement]).await.map(|()| atomic)
    }
}

impl Atomic {
    /// The other servers hear the signal if, and only if, it commits.
    pub async fn commit(mut self, signal: Option<&Signal>) -> Result<()> {
        let notice = signal.and_then(|it| self.store.notice(it));
        self.flush(&Vec::from_iter(notice.as_deref().into_iter().chain(["COMMIT"]))).await?;
        self.db = None;
        Ok(())
    }
}

impl Drop for Atomic {
    fn drop(&mut self) {
        if let Some(mut db) = self.db.take() {
            db.deferred = Default::default();
            tokio::spawn(async move {
                if db.flush(&["ROLLBACK"]).await.is_err() {
                    db.discard().await;
                }
            });
        }
    }
}

impl Deref for Atomic {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.db.as_ref().expect("only committing or dropping ends it")
    }
}

impl DerefMut for Atomic {
    fn deref_mut(&mut self) -> &mut Db {
        self.db.as_mut().expect("only committing or dropping ends it")
    }
}

//! Group commit. A project's waiting writes take turns on one transaction and share its fsync.

use std::ops::{Deref, DerefMut};

use baton_model::event::{self, Change, Event};
use baton_model::{Error, Millis, Result};
use tokio::sync::{mpsc, oneshot};

use super::deferred::Deferred;
use super::memory::Memory;
use super::projects::Counters;
use super::sql::to_json;
use super::{Db, Signal, Store};
use crate::log::{Log, Logged};

const MAX_BATCH: usize = 128;

type Turn = oneshot::Sender<Result<Tx>>;
type Receipt = oneshot::Sender<Result<()>>;

pub struct Writer {
    queue: mpsc::UnboundedSender<Turn>,
}

/// One write's turn on the batch's transaction. Dropping it undoes that write and no other.
///
/// Every other write to the project waits meanwhile, so do no git or network call with one open.
pub struct Tx {
    /// `None` once handed back.
    loan: Option<Loan>,
    is_archived: bool,
    pub project: i64,
    pub now: Millis,
    /// While set, it gathers the tasks whose holds are to be reviewed once, at the end.
    pub postponed_holds: Option<Vec<i64>>,
    /// The person whose write it is, and the project's name, for the audit log.
    pub author: Option<(String, String)>,
    /// What they did, where no event tells that.
    pub deed: Option<String>,
}

struct Loan {
    db: Db,
    counters: Counters,
    events: Vec<Logged>,
    back: oneshot::Sender<Returned>,
}

struct Returned {
    db: Db,
    kept: Option<(Counters, Vec<Logged>, Receipt)>,
}

impl Writer {
    pub fn start(store: Store, project: i64, log: Log) -> Self {
        let (queue, mut waiting) = mpsc::unbounded_channel::<Turn>();
        tokio::spawn(async move {
            let mut memory = None;
            while let Some(first) = waiting.recv().await {
                let mut batch =
                    Batch { turn: Some(first), receipts: vec![], events: vec![], db: None };
                let outcome = batch.run(&store, project, &mut waiting, &mut memory).await;
                let Batch { turn, receipts, events, mut db } = batch;
                match &outcome {
                    Ok(()) => {
                        drop(db.take());
                        // A failure here is made good when the connection is back.
                        if !log.publish(events, false) {
                            let _ = log.catch_up(&store, project).await;
                        }
                    }
                    Err(error) => {
                        turn.into_iter().for_each(|turn| drop(turn.send(Err(error.clone()))))
                    }
                }
                for receipt in receipts {
                    let _ = receipt.send(outcome.clone());
                }
                if let (Err(_), Some(db)) = (outcome, db) {
                    db.discard().await;
                }
            }
        });
        Self { queue }
    }

    pub async fn begin(&self) -> Result<Tx> {
        let (turn, granted) = oneshot::channel();
        self.queue.send(turn).map_err(gone)?;
        granted.await.map_err(gone)?
    }
}

struct Batch {
    /// The write that is next.
    turn: Option<Turn>,
    receipts: Vec<Receipt>,
    events: Vec<Logged>,
    /// `None` while it is lent.
    db: Option<Db>,
}

impl Batch {
    async fn run(
        &mut self,
        store: &Store,
        project: i64,
        waiting: &mut mpsc::UnboundedReceiver<Turn>,
        memory: &mut Option<(Box<Memory>, i64)>,
    ) -> Result<()> {
        let remembered = memory.take();
        let db = self.db.insert(store.write_directly().await?);
        let (first, is_archived) = db.begin(project).await?;
        let mut counters = first;
        // It holds unless another server has written since.
        let remembered = remembered.filter(|(_, last_event)| *last_event == counters.event);
        db.memory = Some(remembered.unwrap_or_default().0);

        // Those that come later wait for the next batch, and so get ready while this one is synced.
        let (size, mut deferred) = (MAX_BATCH.min(1 + waiting.len()), Deferred::default());
        for taken in 1..=size {
            let Some(turn) = self.turn.take() else { break };
            let mut db = self.db.take().ok_or_else(|| gone(()))?;
            if taken > 1 {
                db.earlier = Some(std::mem::take(&mut deferred));
            }
            let (back, returned) = oneshot::channel();
            let loan = Loan { db, counters, events: vec![], back };
            // If the caller has gone, the turn is dropped here and comes straight back.
            drop(turn.send(Ok(Tx {
                loan: Some(loan),
                is_archived,
                project,
                now: (store.clock)(),
                postponed_holds: None,
                author: None,
                deed: None,
            })));

            let Returned { db, kept } = returned.await.map_err(gone)?;
            let db = self.db.insert(db);
            let own = std::mem::take(&mut db.deferred);
            db.settle().await?;
            let ran_statements = db.earlier.take().map(|earlier| deferred = earlier).is_none();
            if let Some((advanced, events, receipt)) = kept {
                counters = advanced;
                deferred.append(own);
                self.events.extend(events);
                self.receipts.push(receipt);
            } else if ran_statements {
                db.forget_all();
                db.flush(&["ROLLBACK TO SAVEPOINT turn"]).await?;
            } else if !own.is_empty() {
                db.forget_all();
            }
            if taken < size {
                self.turn = waiting.try_recv().ok();
            }
        }

        let db = self.db.as_mut().ok_or_else(|| gone(()))?;
        db.deferred = deferred;
        if counters != first {
            db.add_events(project, &self.events)?;
            db.save_counters(project, counters)?;
        }
        match store.notice(&Signal::Events { project }).filter(|_| !self.events.is_empty()) {
            Some(notice) => db.flush(&[&notice, "COMMIT"]).await?,
            None => db.flush(&["COMMIT"]).await?,
        }
        *memory = db.memory.take().map(|it| (it, counters.event));
        Ok(())
    }
}

impl Tx {
    /// Adds an event, which commits with the change that it tells of.
    pub fn emit(&mut self, change: Change) -> Result<()> {
        let seq = self.next_id(|counters| &mut counters.event);
        let event = Event { seq, v: event::VERSION, at: self.now, change };
        let json = to_json(&event)?;
        self.loan().events.push(Logged { event, json });
        Ok(())
    }

    pub fn next_id(&mut self, counter: impl FnOnce(&mut Counters) -> &mut i64) -> i64 {
        let last = counter(self.counters());
        *last += 1;
        *last
    }

    pub fn counters(&mut self) -> &mut Counters {
        &mut self.loan().counters
    }

    /// The number that the next event will have.
    pub fn next_seq(&mut self) -> i64 {
        self.counters().event + 1
    }

    /// Returns once the write is on disk and its events are published.
    pub async fn commit(mut self) -> Result<()> {
        // Upkeep, such as of the search index, has neither.
        if self.is_archived && (self.deed.is_some() || !self.loan().events.is_empty()) {
            return Err(Error::conflict(
                "the project is archived; `baton project unarchive` opens it again",
            ));
        }
        self.record_deeds()?;
        let (receipt, committed) = oneshot::channel();
        self.hand_back(Some(receipt));
        committed.await.map_err(gone)?
    }

    /// Only those that sum the write up best. The rest follow from them.
    fn record_deeds(&mut self) -> Result<()> {
        const LISTED: usize = 20;
        let Some((who, project)) = self.author.take() else { return Ok(()) };
        let stated = self.deed.take().map(|it| (0, it));
        let all = Vec::from_iter(
            stated
                .into_iter()
                .chain(self.loan().events.iter().filter_map(|it| it.event.change.deed())),
        );
        let best = all.iter().map(|it| it.0).min();
        let mut deeds =
            Vec::from_iter(all.into_iter().filter(|it| Some(it.0) == best).map(|it| it.1));
        if deeds.len() > LISTED {
            deeds = vec![format!("{}, and {} more like it", deeds[0], deeds.len() - 1)];
        }
        let now = self.now;
        deeds.into_iter().try_for_each(|what| self.add_deed(now, &who, Some(&project), what))
    }

    fn hand_back(&mut self, receipt: Option<Receipt>) {
        if let Some(Loan { db, counters, events, back }) = self.loan.take() {
            let kept = receipt.map(|receipt| (counters, events, receipt));
            drop(back.send(Returned { db, kept }));
        }
    }

    fn loan(&mut self) -> &mut Loan {
        self.loan.as_mut().expect("only committing or dropping ends the loan")
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        self.hand_back(None);
    }
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.loan.as_ref().expect("only committing or dropping ends the loan").db
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.loan().db
    }
}

fn gone<E>(_: E) -> Error {
    Error::unavailable("the server is shutting down")
}

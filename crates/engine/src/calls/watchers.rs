//! Wakes only those who follow the task that has an update.

use std::collections::HashMap;
use std::sync::Arc;

use baton_model::a2a::State;
use tokio::sync::watch;

/// The event of the last status, and its state.
type Latest = (i64, State);

#[derive(Clone, Default)]
pub struct Watchers(Arc<parking_lot::Mutex<HashMap<i64, watch::Sender<Latest>>>>);

pub struct Watcher {
    all: Watchers,
    task: i64,
    latest: watch::Receiver<Latest>,
}

impl Watchers {
    pub fn watch(&self, task: i64) -> Watcher {
        let latest = self.0.lock().entry(task).or_default().subscribe();
        Watcher { all: self.clone(), task, latest }
    }

    pub fn wake(&self, task: i64, seq: i64, state: Option<State>) {
        if let Some(sender) = self.0.lock().get(&task) {
            sender.send_modify(|latest| *latest = state.map_or(*latest, |state| (seq, state)));
        }
    }
}

// Its sender lasts as long as it does, so waiting cannot fail.
impl Watcher {
    pub async fn changed(&mut self) {
        let _ = self.latest.changed().await;
    }

    pub async fn settled_after(&mut self, seq: i64) {
        let _ = self.latest.wait_for(|latest| latest.0 > seq && latest.1.is_settled()).await;
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let mut all = self.all.0.lock();
        // Let go under the lock, so that the last of several sees that it is.
        self.latest = watch::channel(Latest::default()).1;
        if all.get(&self.task).is_some_and(|it| it.receiver_count() == 0) {
            all.remove(&self.task);
        }
    }
}

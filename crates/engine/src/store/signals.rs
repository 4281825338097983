//! How servers on one Postgres wake each other. A signal is only a hint to read something again.

use baton_model::Result;
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgListener;

use super::Store;
use super::driver::explain;

const CHANNEL: &str = "baton";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Signal {
    Events {
        project: i64,
    },
    /// Someone's rights have changed, or a token has ended.
    Rights,
    /// The servers, the runners or the projects have changed.
    Fleet,
    StopPeers {
        project: i64,
        only: Option<String>,
    },
}

pub struct Signals {
    listener: PgListener,
    own: String,
}

impl Store {
    /// The statement that sends it, where there can be anyone to hear.
    pub(super) fn notice(&self, signal: &Signal) -> Option<String> {
        let json = serde_json::to_string(signal).ok().filter(|_| self.is_shared())?;
        Some(format!("NOTIFY {CHANNEL}, '{} {}'", self.id, hex::encode(json)))
    }

    pub async fn signal(&self, signal: &Signal) -> Result<()> {
        match self.notice(signal) {
            Some(notice) => self.write_directly().await?.flush(&[&notice]).await,
            None => Ok(()),
        }
    }

    pub async fn listen(&self) -> Result<Signals> {
        let mut listener = PgListener::connect(&self.url).await.map_err(explain)?;
        listener.eager_reconnect(false);
        listener.listen(CHANNEL).await.map_err(explain)?;
        Ok(Signals { listener, own: self.id.to_string() })
    }
}

impl Signals {
    /// Another server's. `None` once the connection is lost, after which some may have been missed.
    pub async fn next(&mut self) -> Option<Signal> {
        loop {
            let notification = self.listener.try_recv().await.ok()??;
            let foreign = notification.payload().split_once(' ').filter(|it| it.0 != self.own);
            if let Some(signal) =
                foreign.and_then(|it| serde_json::from_slice(&hex::decode(it.1).ok()?).ok())
            {
                return Some(signal);
            }
        }
    }

    /// A connection that has silently gone says nothing by itself.
    pub async fn is_alive(&mut self) -> bool {
        sqlx::Executor::execute(&mut self.listener, "SELECT 1").await.is_ok()
    }
}

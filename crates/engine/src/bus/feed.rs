//! Finding news and messages.
//!
//! The index is kept off the write path: it is built a moment after news arrives, and a search
//! first adds whatever it still lacks.

use std::time::Duration;

use baton_model::access::Caller;
use baton_model::event::{Change, Event};
use baton_model::feed::{Facet, Filter, PAGE, Page};
use baton_model::message::{Kind, Message};
use baton_model::search::Query;
use baton_model::{Error, Result};

use crate::store::tokens;
use crate::{Follower, Scope};

const MAX_PAGE: usize = 1000;
const INDEX_DELAY: Duration = Duration::from_secs(1);
/// Small enough that other writes hardly wait.
const INDEX_BATCH: i64 = 256;

impl Scope {
    /// Messages that have expired stay in the feed, which is a record.
    pub async fn feed(&self, filter: Filter) -> Result<Page> {
        let events = self.news(&filter, false).await?;
        let ids: Vec<i64> =
            events.iter().filter_map(|event| Some(event.change.message()?.id)).collect();
        Ok(Page { events, receipts: self.read().await?.receipts(self.project.id, &ids).await? })
    }

    /// The latest that match and have not expired, oldest first. Nothing is marked as read.
    pub async fn messages(&self, filter: Filter) -> Result<Vec<Message>> {
        let events = self.news(&filter, true).await?;
        Ok(events.iter().filter_map(|event| event.change.message().cloned()).collect())
    }

    async fn news(&self, filter: &Filter, only_live_messages: bool) -> Result<Vec<Event>> {
        let (selection, limit) = (filter.selection()?, filter.limit.unwrap_or(PAGE));
        if !(1..=MAX_PAGE).contains(&limit) {
            return Err(Error::invalid(format!("the limit is from 1 to {MAX_PAGE}")));
        }
        // Capped at what is published, so that following from the last of them cannot fail.
        let mut before = filter.before.unwrap_or(i64::MAX).min(self.last_seq() + 1);
        let mut facets: Vec<Vec<Facet>> =
            selection.facets.iter().map(|facet| vec![facet.clone()]).collect();
        if let Caller::Member { name, .. } = &self.caller {
            facets.push(vec![Facet::Public, Facet::Member(name.clone())]);
        }
        let text = match &selection.query {
            Some(Query::AnyOf(alternatives)) => alternatives.as_slice(),
            _ => &[],
        };
        let uses_index = !facets.is_empty() || !text.is_empty();
        if uses_index {
            facets.extend(only_live_messages.then(|| vec![Facet::Type(Kind::Message.as_str())]));
            self.index_up_to(before).await?;
        }

        let now = self.engine.now();
        let is_wanted = |change: &Change| {
            !only_live_messages || change.message().is_some_and(|it| !it.has_expired(now))
        };
        let (mut found, mut batch) = (Vec::new(), limit);
        while found.len() < limit {
            let mut db = self.read().await?;
            let candidates = match uses_index {
                true => db.search(self.project.id, &facets, text, before, batch as i64).await?,
                false => {
                    db.news_before(self.project.id, before, only_live_messages, batch as i64)
                        .await?
                }
            };
            let is_last = candidates.len() < batch;
            before = candidates.last().map_or(before, |oldest| oldest.seq);
            found.extend(candidates.into_iter().filter(|Event { change, .. }| {
                self.may_see(change) && is_wanted(change) && selection.matches(change)
            }));
            if is_last {
                break;
            }
            batch = MAX_PAGE.min(batch * 2);
        }
        found.truncate(limit);
        found.reverse();
        Ok(found)
    }

    async fn index_up_to(&self, seq: i64) -> Result<()> {
        let _alone = self.project.indexing.lock().await;
        loop {
            let mut db = self.read().await?;
            let indexed = db.last_indexed(self.project.id).await?;
            let news = db.news_after(self.project.id, indexed, INDEX_BATCH).await?;
            drop(db);
            if news.first().is_none_or(|next| next.seq >= seq) {
                return Ok(());
            }
            let entries = news.iter().map(|event| (event.seq, tokens(event))).collect();
            let mut tx = self.write().await?;
            tx.index(indexed, entries).await?;
            tx.commit().await?;
        }
    }

    pub(crate) async fn keep_indexing(self) {
        self.keep_doing(|events| self.index_and_wait(events)).await
    }

    async fn index_and_wait(&self, mut events: Follower) -> Result<()> {
        self.index_up_to(self.last_seq() + 1).await?;
        events.until(Change::is_news).await?;
        drop(events);
        tokio::time::sleep(INDEX_DELAY).await;
        Ok(())
    }
}

//! Being called by A2A. A call is a task on the board, with a record of what its caller is told.

mod card;
mod push;
mod reply;
mod send;
mod shares;
mod status;
mod subscription;
mod watchers;

use baton_model::a2a::{self, Listing, State, Version};
use baton_model::access::{Access, Caller};
use baton_model::call::CALLER;
use baton_model::task::Status;
use baton_model::{Error, Result};

pub use self::card::Profile;
pub(crate) use self::shares::Shares;
pub use self::subscription::Subscription;
pub(crate) use self::watchers::Watchers;
use crate::store::{CallFilter, Db, Tx};
use crate::{Credential, Engine, Scope};

const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 100;

/// One caller, let in to one team or member. It can do nothing else.
#[derive(Clone)]
pub struct Endpoint {
    /// With no more rights than a member has.
    scope: Scope,
    pub agent: String,
    /// Tells its tasks from other callers'.
    caller: String,
    may_start_runs: bool,
    /// The hash of the share that it came by.
    share: Option<String>,
    /// The only one that it may speak.
    pub version: Option<Version>,
    pub no_push: bool,
}

pub struct Page {
    pub tasks: Vec<a2a::Task>,
    pub next: Option<String>,
    pub size: u32,
    pub total: i64,
}

impl Engine {
    /// For a caller with a token. With no `token`, it is the local owner.
    pub async fn endpoint(
        &self,
        caller: &Caller,
        token: Option<&Credential>,
        project: &str,
        agent: &str,
    ) -> Result<Endpoint> {
        let scope = self.scope(caller, project).await?;
        let caller = &scope.caller.clone();
        caller.require_participant("call a team or member")?;
        let key = match (caller, token) {
            (Caller::Member { name, .. }, _) => format!("member {name}"),
            (_, Some(token)) => format!("token {}", token.id()),
            (_, None) => caller.name().to_owned(),
        };
        Ok(Endpoint { may_start_runs: caller.has(Access::Operator), ..scope.endpoint(agent, key) })
    }
}

impl Scope {
    /// For a member that is removed, whose callers would otherwise wait for ever.
    pub(crate) async fn drop_calls(&self, tx: &mut Tx, member: &str) -> Result<()> {
        for id in tx.open_calls(self.project.id, member).await? {
            let task = tx.task(self.project.id, id).await?;
            if task.team.is_none()
                && task.assignee.is_none_or(|it| it == member)
                && task.given_to.is_none()
            {
                let reason = Some(format!("{member} was removed"));
                self.set_status(tx, id, Status::Failed, reason).await?;
            }
        }
        Ok(())
    }

    fn endpoint(self, agent: &str, caller: String) -> Endpoint {
        let rights = Caller::Member {
            project: self.project.name.clone(),
            name: CALLER.to_owned(),
            attempt: None,
        };
        Endpoint {
            scope: Self { caller: rights, ..self },
            agent: agent.to_owned(),
            caller,
            may_start_runs: true,
            share: None,
            version: None,
            no_push: false,
        }
    }
}

impl Endpoint {
    fn own(&self) -> CallFilter<'_> {
        CallFilter { agent: &self.agent, caller: &self.caller, ..CallFilter::default() }
    }

    /// Another caller's task is not told apart from none.
    async fn own_task(&self, db: &mut Db, id: &str) -> Result<i64> {
        let task = id.parse().unwrap_or(0);
        match db
            .count_calls(self.scope.project.id, &CallFilter { task: Some(task), ..self.own() })
            .await?
        {
            0 => Err(Error::not_found("Task not found")),
            _ => Ok(task),
        }
    }

    pub async fn task(&self, id: &str) -> Result<a2a::Task> {
        let mut db = self.scope.read().await?;
        let task = self.own_task(&mut db, id).await?;
        Ok(db.call(self.scope.project.id, task, i64::MAX).await?.0)
    }

    pub async fn tasks(&self, listing: Listing) -> Result<Page> {
        let size = listing.page_size.unwrap_or(DEFAULT_PAGE);
        if !(1..=MAX_PAGE).contains(&size) {
            return Err(Error::invalid(format!("pageSize is from 1 to {MAX_PAGE}")));
        }
        let before = listing.page_token.filter(|it| !it.is_empty()).map(|it| it.parse());
        let before =
            before.transpose().map_err(|_| Error::invalid("that pageToken was not given here"))?;
        let since = listing.status_timestamp_after.map(|it| it.parse::<jiff::Timestamp>());
        let since = since
            .transpose()
            .map_err(|error| Error::invalid(format!("statusTimestampAfter: {error}")))?;
        let filter = CallFilter {
            context: listing.context_id.as_deref().filter(|it| !it.is_empty()),
            state: listing.status.filter(|&it| it != State::Unknown),
            since: since.map(jiff::Timestamp::as_millisecond),
            ..self.own()
        };

        let (mut db, project, with_artifacts) = (
            self.scope.read().await?,
            self.scope.project.id,
            listing.include_artifacts == Some(true),
        );
        let mut rows = db.calls(project, &filter, before, i64::from(size) + 1).await?;
        let has_more = rows.len() > size as usize;
        rows.truncate(size as usize);
        let next = rows.last().filter(|_| has_more).map(|it| it.changed.to_string());
        let mut tasks = Vec::new();
        for row in rows {
            let mut task = a2a::Task { artifacts: with_artifacts.then(Vec::new), ..row.opening };
            db.call_updates(project, row.task, 0, with_artifacts)
                .await?
                .into_iter()
                .for_each(|it| task.apply(it.1));
            tasks.push(task.with_history_of(listing.history_length));
        }
        Ok(Page { tasks, next, size, total: db.count_calls(project, &filter).await? })
    }

    pub async fn cancel(&self, id: &str) -> Result<a2a::Task> {
        let mut tx = self.scope.write().await?;
        let task = self.open_task(&mut tx, id).await?;
        self.scope.set_status(&mut tx, task.id, Status::Canceled, None).await?;
        tx.commit().await?;
        self.task(id).await
    }

    /// One of its own that has not ended.
    async fn open_task(&self, db: &mut Db, id: &str) -> Result<baton_model::task::Task> {
        let id = self.own_task(db, id).await?;
        let task = db.task(self.scope.project.id, id).await?;
        match task.open_call().is_some() && !task.status.is_final() {
            true => Ok(task),
            false => Err(Error::conflict(format!("task {id} has ended"))),
        }
    }
}

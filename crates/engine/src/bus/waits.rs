//! Who waits on whom for an answer, and ending the waits that never would.

use std::collections::HashSet;

use baton_model::Result;
use baton_model::access::OWNER;
use baton_model::claim::{Awaited, RING_PATIENCE, Wait};
use baton_model::flow::Run;
use baton_model::member::Presence;
use baton_model::message::{Kind, Message};

use super::Notice;
use crate::Scope;
use crate::store::Tx;

impl Scope {
    pub(super) async fn track_waits(&self, tx: &mut Tx, message: &Message) -> Result<()> {
        // "Got it" is not yet an answer.
        if let Some(request) = message.reply_to.filter(|_| message.kind != Kind::Ack)
            && let Some(wait) = tx.wait(self.project.id, request).await?
            && wait.awaited == Awaited::Answer
            && wait.member != message.sender
            && message.is_visible_to(&wait.member)
        {
            tx.end_wait(request).await?;
        }
        if message.expects_answer() && tx.wait(self.project.id, message.id).await?.is_none() {
            let mut wait = Wait {
                message: message.id,
                member: message.sender.clone(),
                on: message.recipient.clone(),
                task: message.task,
                awaited: Awaited::Answer,
                since: message.sent_at,
                deadline: message.deadline.or(message.expires_at),
                ring_until: None,
            };
            let run = self.run_of(tx, &wait).await?;
            wait.ring_until =
                self.ring(tx, &wait, run.as_ref()).await?.map(|_| tx.now + RING_PATIENCE);
            tx.begin_wait(wait.clone()).await?;
            if wait.task.is_none() && wait.on.as_deref() == Some(OWNER) {
                Box::pin(self.notify_of_request(tx, message)).await?;
            }
            if let Some(name) = &wait.on
                && (run.is_some_and(|run| run.is_through_with(name))
                    || tx
                        .member(self.project.id, name)
                        .await?
                        .is_some_and(|it| it.status == Presence::Done))
            {
                self.give_up_wait(tx, &wait, &format!("{name} is done")).await?;
            }
        }
        Ok(())
    }

    async fn run_of(&self, tx: &mut Tx, wait: &Wait) -> Result<Option<Run>> {
        let Some(task) = wait.task else { return Ok(None) };
        tx.run(self.project.id, task).await
    }

    /// The members along which the wait leads back to the one that waits, if it does.
    async fn ring(
        &self,
        tx: &mut Tx,
        wait: &Wait,
        run: Option<&Run>,
    ) -> Result<Option<Vec<String>>> {
        let mut paths =
            Vec::from_iter(wait.on.iter().map(|on| vec![wait.member.clone(), on.clone()]));
        // A person can always be asked.
        let mut seen = HashSet::from([OWNER.to_owned()]);
        while let Some(path) = paths.pop() {
            let last = &path[path.len() - 1];
            if !seen.insert(last.clone()) {
                continue;
            }
            if *last == wait.member {
                return Ok(Some(path).filter(|path| path.len() > 2));
            }
            let asked = tx.awaited_by(self.project.id, last, wait.task).await?;
            let ahead = run.iter().flat_map(|run| run.holds_up(last)).map(str::to_owned);
            paths.extend(asked.into_iter().chain(ahead).map(|next| [&path[..], &[next]].concat()));
        }
        Ok(None)
    }

    /// For a wait that closed a ring a while ago. If the ring is still whole, this breaks it.
    pub(crate) async fn end_deadlock(&self, tx: &mut Tx, wait: Wait) -> Result<()> {
        let run = self.run_of(tx, &wait).await?;
        let Some(ring) = self.ring(tx, &wait, run.as_ref()).await? else {
            return tx.begin_wait(Wait { ring_until: None, ..wait }).await;
        };
        let why = format!("these wait for each other: {}", ring.join(" → "));
        self.give_up_wait(tx, &wait, &format!("{why}. Go on without it")).await?;
        let body = format!("A deadlock was broken by ending request #{}, as {why}.", wait.message);
        self.notify(tx, Notice { kind: Kind::Error, task: wait.task, ..Notice::to(OWNER, body) })
            .await
    }

    /// Ends a wait with an explicit error to the member that was waiting.
    pub(crate) async fn give_up_wait(&self, tx: &mut Tx, wait: &Wait, why: &str) -> Result<()> {
        tx.end_wait(wait.message).await?;
        let body = format!("Your request #{} got no answer: {why}.", wait.message);
        self.notify(tx, Notice::reply(&wait.member, wait.message, Kind::Error, body)).await
    }

    /// For a run that has ended, whose members will neither answer nor read an answer.
    pub(crate) async fn end_waits_of_run(&self, tx: &mut Tx, task: i64, run: &Run) -> Result<()> {
        let (project, holder) = (self.project.id, run.member_name(run.holder));
        let is_through = run.is_branch
            && tx.run(project, run.team_task).await?.is_some_and(|it| it.is_through_with(holder));
        for wait in tx.waits(project, i64::MAX).await? {
            let is_gone = |name: &String| {
                wait.task == Some(task) && run.team.has_member(name)
                    || wait.task == Some(run.team_task) && is_through && name == holder
            };
            let wait = &wait;
            if is_gone(&wait.member) {
                tx.end_wait(wait.message).await?;
            } else if wait.on.as_ref().is_some_and(is_gone) {
                self.give_up_wait(tx, wait, &format!("task {task} has ended")).await?;
            }
        }
        Ok(())
    }

    /// The latest requests that have no answer yet, and role crossings that can still be vetoed.
    pub async fn waits(&self) -> Result<Vec<Wait>> {
        self.read().await?.waits(self.project.id, 1000).await
    }
}

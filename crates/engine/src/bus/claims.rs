//! Claims: leases on a task, or on anything that members can name.

use baton_model::access::{Access, OWNER};
use baton_model::claim::{
    Awaited, Claim, ClaimRequest, DEFAULT_LEASE, MAX_RESOURCE, resource_name, task_resource,
};
use baton_model::error::Code;
use baton_model::message::span;
use baton_model::task::Task;
use baton_model::work::{Move, Moved, WorkState};
use baton_model::{Error, Millis, Result, text};

use super::Actor;
use crate::Scope;
use crate::store::Tx;

impl Actor {
    /// Two runs of one team have members of the same name, who are not the same holder.
    pub(super) fn holds(&self, claim: &Claim) -> bool {
        claim.holder == self.name && claim.attempt == self.attempt.map(|attempt| attempt.id)
    }
}

impl Scope {
    pub async fn claims(&self) -> Result<Vec<Claim>> {
        let mut claims = self.read().await?.claims(self.project.id).await?;
        claims.retain(|claim| claim.expires_at > self.engine.now());
        Ok(claims)
    }

    /// Claiming again renews. A loser's error names the holder.
    pub async fn claim(&self, request: ClaimRequest) -> Result<Claim> {
        let lease =
            request.seconds.map_or(Ok(DEFAULT_LEASE), |seconds| span("a lease", seconds))?;
        let (mut tx, actor) = self.begin_claiming(request.member.as_deref()).await?;
        let claim = self.take(&mut tx, &actor, &request.resource, lease).await?;
        tx.commit().await?;
        Ok(claim)
    }

    /// By its holder, or by a person.
    pub async fn release(&self, request: ClaimRequest) -> Result<()> {
        let (mut tx, actor) = self.begin_claiming(request.member.as_deref()).await?;
        self.let_go(&mut tx, &actor, &request.resource).await?;
        tx.commit().await
    }

    /// Moves a task that no team runs. A member's task is leased to it while it is in progress.
    pub async fn move_task(&self, id: i64, request: Move) -> Result<Moved> {
        request
            .result
            .iter()
            .try_for_each(|result| text::check("the result", result, text::MAX_BODY))?;
        let request = self.mask(request).await?;
        let (mut tx, actor) = self.begin_claiming(request.member.as_deref()).await?;
        let resource = task_resource(id);
        let from = tx.task(self.project.id, id).await?.work_state();
        if request.to == WorkState::InProgress && actor.name != OWNER {
            self.take(&mut tx, &actor, &resource, DEFAULT_LEASE).await?;
        } else {
            let held = self.live_claim(&mut tx, &resource).await?;
            let mut task = self.moved(&mut tx, &actor, id, request.to, held.as_ref()).await?;
            match request.to {
                WorkState::Blocked | WorkState::Failed => task.reason = request.result,
                _ => task.result = request.result.or(task.result),
            }
            tx.update_task(&mut task).await?;
            if request.to != WorkState::InProgress {
                tx.delete_claim(&resource).await?;
            }
        }
        let task = tx.task(self.project.id, id).await?;
        tx.commit().await?;
        Ok(Moved { from, task })
    }

    /// The `a2a` tools let a name claim without registering, so this does too.
    pub(crate) async fn begin_claiming(&self, member: Option<&str>) -> Result<(Tx, Actor)> {
        self.caller.require_participant("claim work")?;
        let mut tx = self.write().await?;
        let actor = self.actor_or_stranger(&mut tx, member).await?;
        if let Some(attempt) = actor.attempt {
            self.own_attempt(&mut tx, attempt.task).await?;
        }
        actor.mark_seen(&mut tx)?;
        Ok((tx, actor))
    }

    /// A refusal leaves the transaction fit to commit.
    pub(crate) async fn take(
        &self,
        tx: &mut Tx,
        actor: &Actor,
        resource: &str,
        lease: Millis,
    ) -> Result<Claim> {
        text::check_filled("what is claimed", resource, MAX_RESOURCE)?;
        let (resource, task) = resource_name(resource);
        let task = match task {
            Some(id) => match tx.task(self.project.id, id).await {
                Err(error) if error.code == Code::NotFound => None,
                found => Some(found?.id),
            },
            None => None,
        };
        let held = self.live_claim(tx, &resource).await?;
        if held.is_none() {
            let waits = tx.timed_waits(self.project.id, &actor.name).await?;
            if waits.iter().any(|it| it.awaited == Awaited::Veto && it.deadline > Some(tx.now)) {
                return Err(Error::conflict(
                    "your ROLE-CROSS can still be vetoed; wait until that is settled",
                ));
            }
        }
        if let Some(id) = task {
            let (before, mut task) = (
                tx.task(self.project.id, id).await?,
                self.moved(tx, actor, id, WorkState::InProgress, held.as_ref()).await?,
            );
            if task != before {
                tx.update_task(&mut task).await?;
            }
        }
        let expires_at = tx.now + lease;
        let claim = match held {
            Some(held) if actor.holds(&held) => Claim { task, lease, expires_at, ..held },
            Some(held) => return Err(held_by_another(&held, tx.now)),
            None => Claim {
                resource,
                holder: actor.name.clone(),
                attempt: actor.attempt.map(|attempt| attempt.id),
                task,
                fence: tx.next_seq(),
                lease,
                expires_at,
                contender: None,
            },
        };
        tx.save_claim(&claim)?;
        Ok(claim)
    }

    pub(super) async fn let_go(&self, tx: &mut Tx, actor: &Actor, resource: &str) -> Result<()> {
        text::check_filled("what is released", resource, MAX_RESOURCE)?;
        let (resource, _) = resource_name(resource);
        let is_person = actor.name == OWNER && self.caller.has(Access::Operator);
        match self.live_claim(tx, &resource).await? {
            Some(claim) if actor.holds(&claim) || is_person => tx.free_claim(&claim, false).await,
            Some(claim) => Err(held_by_another(&claim, tx.now)),
            None => Err(Error::not_found(format!("nobody holds '{resource}'"))),
        }
    }

    pub(super) async fn renew_claims(&self, tx: &mut Tx, actor: &Actor) -> Result<()> {
        for claim in tx.claims(self.project.id).await? {
            if actor.holds(&claim) && claim.expires_at > tx.now {
                tx.save_claim(&Claim { expires_at: tx.now + claim.lease, ..claim })?;
            }
        }
        Ok(())
    }

    /// One that has run out is freed here, whether or not the watchdog has come by.
    pub(crate) async fn live_claim(&self, tx: &mut Tx, resource: &str) -> Result<Option<Claim>> {
        match tx.claim(self.project.id, resource).await? {
            Some(claim) if claim.expires_at <= tx.now => {
                tx.free_claim(&claim, true).await.map(|()| None)
            }
            claim => Ok(claim),
        }
    }

    /// The task as the move leaves it, not yet saved.
    async fn moved(
        &self,
        tx: &mut Tx,
        actor: &Actor,
        id: i64,
        to: WorkState,
        held: Option<&Claim>,
    ) -> Result<Task> {
        let mut task = tx.task(self.project.id, id).await?;
        let member = Some(actor.name.as_str()).filter(|&name| name != OWNER);
        task.move_to(to, member, tx.now)?;
        match held.filter(|&claim| {
            !actor.holds(claim) && (member.is_some() || to == WorkState::InProgress)
        }) {
            Some(claim) => Err(held_by_another(claim, tx.now)),
            None => Ok(task),
        }
    }
}

fn held_by_another(Claim { resource, holder, expires_at, .. }: &Claim, now: Millis) -> Error {
    let seconds = (expires_at - now + 999) / 1000;
    Error::conflict(format!(
        "'{resource}' is held by '{holder}', for {seconds} s more unless renewed"
    ))
}

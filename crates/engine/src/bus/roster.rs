//! Joining the bus, staying on it and leaving it.

use baton_model::access::{Access, Caller};
use baton_model::claim::Awaited;
use baton_model::event::Change;
use baton_model::flow::Stage;
use baton_model::member::{
    Duty, Heartbeat, Member, NewDuty, Origin, Presence, Registration, WatchedProcess,
    check_member_name,
};
use baton_model::task::Status;
use baton_model::{Error, Result};
use baton_runner::process::birth;

use crate::Scope;
use crate::store::Tx;

const MAX_MEMBERS: usize = 10_000;

pub(crate) fn watched(pid: u32) -> WatchedProcess {
    WatchedProcess { pid, birth: birth(pid), host: baton_runner::machine::host() }
}

pub(crate) fn is_running(process: &WatchedProcess) -> bool {
    process.birth.is_some() && process.birth == birth(process.pid)
}

impl Scope {
    pub async fn members(&self) -> Result<Vec<Member>> {
        let mut db = self.read().await?;
        let mut members = db.members(self.project.id).await?;
        if members.iter().any(|member| member.origin == Origin::Team) {
            let mut runs = db.unfinished_runs(self.project.id).await?;
            runs.retain(|run| matches!(run.stage, Stage::Working { .. }));
            for member in members.iter_mut().filter(|member| member.origin == Origin::Team) {
                let is_at_work = runs.iter().any(|run| run.member_name(run.holder) == member.id);
                member.status = if is_at_work { Presence::Working } else { Presence::Idle };
            }
        }
        Ok(members)
    }

    /// A member may register itself again at any time. Only an admin registers others.
    pub async fn register(&self, mut registration: Registration) -> Result<Member> {
        registration.id = registration.id.trim().to_owned();
        let is_itself =
            matches!(&self.caller, Caller::Member { name, .. } if *name == registration.id);
        if !is_itself {
            self.caller.require(Access::Admin, "register other members")?;
        }
        registration.validate()?;
        let process = registration.pid.filter(|_| !self.is_remote()).map(watched);

        let (id, mut tx) = (&registration.id, self.write().await?);
        let mut member = match tx.member(self.project.id, id).await? {
            Some(_) if !registration.upsert && !is_itself => {
                return Err(Error::conflict(format!(
                    "agent '{id}' is already registered; use --upsert to update it"
                )));
            }
            Some(member) => member,
            None => self.admit(&mut tx, id, Origin::Joined).await?,
        };
        // A script writes back the pid that it spawned, perhaps after that process has ended.
        let is_old_news = member.status == Presence::Done
            && member
                .process
                .as_ref()
                .zip(process.as_ref())
                .is_some_and(|(old, new)| old.pid == new.pid && new.birth.is_none());
        if member.origin != Origin::Team {
            member.describe(&registration);
            member.status = if is_old_news { Presence::Done } else { Presence::Active };
        }
        // Baton knows best which process it started.
        if member.origin == Origin::Joined {
            member.process = process.or(member.process.filter(is_running));
        }
        member.last_seen = tx.now;
        tx.save_member(&member).await?;
        tx.commit().await?;
        Ok(member)
    }

    /// A new member, not yet saved, with the broadcasts that it missed.
    pub(crate) async fn admit(&self, tx: &mut Tx, name: &str, origin: Origin) -> Result<Member> {
        check_member_name(name)?;
        if tx.member_names(self.project.id).await?.len() >= MAX_MEMBERS {
            return Err(Error::invalid(format!("a project has at most {MAX_MEMBERS} members")));
        }
        if origin != Origin::Team {
            tx.deliver_past_broadcasts(name).await?;
        }
        Ok(Member::new(name, origin, tx.now))
    }

    /// Stops it if Baton spawned it. False if there was no such member.
    pub async fn unregister(&self, name: &str) -> Result<bool> {
        let name = name.trim();
        check_member_name(name)?;
        if self.caller.name() != name {
            self.caller.require(Access::Admin, "unregister other members")?;
            self.stop_peers(Some(name)).await?;
        }
        let mut tx = self.write().await?;
        match tx.member(self.project.id, name).await? {
            Some(member) if member.origin == Origin::Team => Err(Error::conflict(format!(
                "'{name}' is in a team; take it out of the team instead"
            ))),
            Some(_) => {
                self.dismiss(&mut tx, name).await?;
                tx.commit().await.map(|()| true)
            }
            None => Ok(false),
        }
    }

    pub(crate) async fn dismiss(&self, tx: &mut Tx, name: &str) -> Result<()> {
        self.wind_up(tx, name, "was removed").await?;
        self.drop_calls(tx, name).await?;
        tx.remove_member(name).await
    }

    pub async fn heartbeat(&self, beat: Heartbeat) -> Result<Member> {
        self.caller.require_participant("send heartbeats")?;
        let mut tx = self.write().await?;
        let actor = self.actor(&mut tx, beat.member.as_deref()).await?;
        let before =
            actor.member.clone().ok_or_else(|| Error::invalid("say which member, with --as"))?;
        let (mut member, now) = (before.clone(), tx.now);

        // A team's member is watched through its attempts, of which it may have several.
        if member.origin != Origin::Team {
            // One that has come back is no longer the process that ended.
            if member.status == Presence::Done && member.origin == Origin::Joined {
                member.process.take_if(|process| !is_running(process));
            }
            member.status = beat.status.unwrap_or(member.status);
            member.duty = member.duty.map(|duty| Duty::starting(duty.every, now));
        }
        let is_news = member != before;
        member.last_seen = now;
        if is_news {
            tx.save_member(&member).await?
        } else {
            tx.mark_seen(&member.id)?
        }
        match member.status {
            Presence::Done => self.wind_up(&mut tx, &member.id, "is done").await?,
            _ => self.renew_claims(&mut tx, &actor).await?,
        }
        tx.commit().await?;
        Ok(member)
    }

    /// By the member itself, for which it is also a check-in, or by a person.
    pub async fn set_duty(&self, NewDuty { id, every_seconds }: NewDuty) -> Result<Member> {
        if self.caller.name() != id {
            self.caller.require(Access::Operator, "set another member's duty")?;
        }
        let mut tx = self.write().await?;
        let Some(mut member) = tx.member(self.project.id, &id).await? else {
            return Err(self.unknown_member(&mut tx, &id).await);
        };
        if member.origin == Origin::Team {
            return Err(Error::conflict(format!(
                "'{id}' is in a team, whose runs have limits of their own"
            )));
        }
        member.duty =
            every_seconds.map(|seconds| Duty::starting(i64::from(seconds) * 1000, tx.now));
        tx.save_member(&member).await?;
        tx.commit().await?;
        Ok(member)
    }

    /// For a member that has ended: frees its claims, and tells those who wait on it.
    pub(crate) async fn wind_up(&self, tx: &mut Tx, name: &str, how: &str) -> Result<()> {
        tx.free_claims(|claim| claim.holder == name).await?;
        // A task that a person sent back, or that was imported, is in its hands with no lease.
        for mut task in tx.all_tasks(self.project.id, Some(Status::InProgress)).await? {
            if task.team.is_none() && task.assignee.as_deref() == Some(name) {
                task.reopen(true);
                tx.update_task(&mut task).await?;
            }
        }
        for wait in tx.waits_involving(self.project.id, name).await? {
            match wait.member != name && wait.awaited == Awaited::Answer {
                true => self.give_up_wait(tx, &wait, &format!("{name} {how}")).await?,
                false => tx.end_wait(wait.message).await?,
            }
        }
        Ok(())
    }

    /// Removes the messages, the claims, the peers, and the tasks that were made through the bus.
    /// Teams, runs and other tasks stay.
    pub async fn clear_bus(&self) -> Result<()> {
        self.caller.require(Access::Admin, "clear the bus")?;
        self.stop_peers(None).await?;
        let mut tx = self.write().await?;
        tx.free_claims(|_| true).await?;
        for member in tx.members(self.project.id).await? {
            if member.origin != Origin::Team {
                tx.remove_member(&member.id).await?;
            }
        }
        tx.delete_messages().await?;
        tx.delete_bus_tasks().await?;
        tx.clear_index(self.project.id).await?;
        tx.emit(Change::BusCleared)?;
        tx.commit().await
    }
}

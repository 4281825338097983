//! Notices what does not announce itself: a dead process, a missed deadline, a lapsed lease.
//!
//! It sleeps until something is due. Only while members have processes that Baton did not start
//! does it look at intervals.

use std::path::PathBuf;

use baton_model::access::{Access, WATCHDOG};
use baton_model::claim::{Awaited, Wait};
use baton_model::event::Change;
use baton_model::member::{Duty, Member, Origin, Patience, Patrol, Presence};
use baton_model::message::{Kind, Priority};
use baton_model::{Millis, Result};

use baton_runner::machine::host;

use crate::bus::{Notice, is_running};
use crate::store::Tx;
use crate::{Follower, Scope};

const PROCESS_LOOKS: Millis = 1000;
const WAITS_A_PASS: i64 = 200;

impl Scope {
    /// Makes a pass now, besides those that it makes by itself.
    pub async fn patrol(&self, patience: Patience) -> Result<Patrol> {
        self.caller.require(Access::Operator, "run the watchdog")?;
        Ok(self.pass(patience).await?.0)
    }

    /// While paused it sends nothing and marks nobody done. It catches up afterwards.
    pub async fn pause_watchdog(&self, paused: bool) -> Result<()> {
        self.caller.require(Access::Operator, "pause the watchdog")?;
        let mut tx = self.write().await?;
        tx.set_paused(paused).await?;
        tx.commit().await
    }

    pub(crate) async fn keep_watch(self) {
        self.keep_doing(|events| self.watch_until_due(events)).await
    }

    async fn watch_until_due(&self, mut events: Follower) -> Result<()> {
        let mut due = self.pass(Patience::default()).await?.1;
        loop {
            let Some(time) = due else {
                due = self.due_after(&events.next().await?.event.change);
                continue;
            };
            // A server with something to watch is not idle.
            let _busy = self.engine.0.jobs.token();
            let is_sooner = |change: &Change| self.due_after(change).is_some_and(|new| new < time);
            match events.within(self.engine.sleep_towards(time), is_sooner).await? {
                Some(logged) => due = self.due_after(&logged.event.change),
                None => return Ok(()),
            }
        }
    }

    fn due_after(&self, change: &Change) -> Option<Millis> {
        match change {
            Change::WaitBegan { wait } => wait.due(),
            Change::ClaimChanged { claim } => Some(claim.expires_at),
            // It may be a peer that has ended during a pause.
            Change::MemberChanged { member } if member.origin == Origin::Spawned => {
                Some(self.engine.now() + PROCESS_LOOKS)
            }
            Change::MemberChanged { member } => self.next_look(member, Patience::default()),
            Change::WatchdogPaused { paused: false } => Some(self.engine.now()),
            _ => None,
        }
    }

    fn next_look(&self, member: &Member, patience: Patience) -> Option<Millis> {
        let look = self.is_ours_to_check(member).then(|| self.engine.now() + PROCESS_LOOKS);
        let wake = member
            .duty
            .filter(|_| member.status != Presence::Done)
            .map(|duty| duty.wake_at(patience));
        look.into_iter().chain(wake).min()
    }

    /// A running peer reports its own end. One that ended in a crash or a pause is left to us.
    fn is_ours_to_check(&self, member: &Member) -> bool {
        match member.origin {
            Origin::Joined => {
                member.process.as_ref().is_some_and(|it| it.host == host())
                    && member.status != Presence::Done
            }
            Origin::Spawned => !self.project.peers.lock().contains_key(&member.id),
            Origin::Team => false,
        }
    }

    /// Also returns when the next pass is due.
    async fn pass(&self, patience: Patience) -> Result<(Patrol, Option<Millis>)> {
        let (project, mut tx) = (self.project.id, self.write().await?);
        let (now, mut patrol, mut due) = (tx.now, Patrol::default(), Vec::new());
        if self.is_paused(&mut tx).await? {
            // Nothing announces that the file has gone.
            let look = self.has_pause_file().then_some(now + PROCESS_LOOKS);
            return Ok((Patrol { paused: true, ..patrol }, look));
        }

        for mut member in tx.members(project).await? {
            let is_alive = || {
                member.origin == Origin::Joined && member.process.as_ref().is_some_and(is_running)
                    || self.is_peer_elsewhere(&member)
            };
            if self.is_ours_to_check(&member) && !is_alive() {
                patrol.exited.extend((member.status != Presence::Done).then(|| member.id.clone()));
                self.see_off(&mut tx, &mut member, "its process has gone").await?;
            } else if let Some(duty) = member
                .duty
                .filter(|it| it.wake_at(patience) <= now && member.status != Presence::Done)
            {
                self.wake(&mut tx, &mut member, duty).await?;
                patrol.woken.push(member.id.clone());
            }
            due.extend(self.next_look(&member, patience));
        }
        for claim in tx.claims(project).await? {
            if claim.expires_at <= now {
                tx.free_claim(&claim, true).await?
            } else {
                due.push(claim.expires_at)
            }
        }
        for wait in tx.waits_due_by(project, now, WAITS_A_PASS).await? {
            if wait.deadline.is_none_or(|deadline| deadline > now) {
                self.end_deadlock(&mut tx, wait).await?;
            } else if wait.awaited == Awaited::Answer {
                self.give_up_wait(&mut tx, &wait, "its deadline passed").await?;
            } else {
                tx.end_wait(wait.message).await?;
                let body = "ROLE-CROSS allowed: nobody vetoed it.".to_owned();
                self.notify(&mut tx, Notice::reply(&wait.member, wait.message, Kind::Ack, body))
                    .await?;
            }
        }
        due.extend(tx.waits_due_by(project, Millis::MAX, 1).await?.first().and_then(Wait::due));
        tx.commit().await?;
        Ok((patrol, due.into_iter().min()))
    }

    /// For a member whose process has ended. One that had said it was done goes unannounced.
    pub(crate) async fn see_off(&self, tx: &mut Tx, member: &mut Member, how: &str) -> Result<()> {
        let name = member.id.clone();
        let was_expected = std::mem::replace(&mut member.status, Presence::Done) == Presence::Done;
        (member.origin, member.server) = (Origin::Joined, None);
        tx.save_member(member).await?;
        tx.revoke_process_token(self.project.id, &name, None).await?;
        self.wind_up(tx, &name, "has exited").await?;
        if was_expected || self.is_paused(tx).await? {
            return Ok(());
        }
        let body = format!(
            "[A2A watchdog] {name} EXITED without marking itself done: {how}. Its claims are free."
        );
        // The lowest priority sorts it after whatever the member sent last.
        self.notify(
            tx,
            Notice {
                from: WATCHDOG,
                to: None,
                kind: Kind::Message,
                priority: Priority::Low,
                about: None,
                task: None,
                body,
            },
        )
        .await
    }

    async fn wake(&self, tx: &mut Tx, member: &mut Member, duty: Duty) -> Result<()> {
        member.duty = Some(Duty { woken_at: Some(tx.now), ..duty });
        tx.save_member(member).await?;
        let late = (tx.now - duty.due_at) / 1000;
        let body = format!(
            "[A2A watchdog] wake up: your check-in is {late} s late. Send a heartbeat, or mark yourself done."
        );
        let to = Some(member.id.as_str());
        self.notify(
            tx,
            Notice {
                from: WATCHDOG,
                to,
                kind: Kind::Message,
                priority: Priority::High,
                about: None,
                task: None,
                body,
            },
        )
        .await
    }

    pub(crate) async fn is_paused(&self, tx: &mut Tx) -> Result<bool> {
        Ok(tx.is_paused().await? || self.has_pause_file())
    }

    /// How scripts for the `a2a` tools pause a project.
    fn has_pause_file(&self) -> bool {
        let home = std::env::var_os("A2A_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".a2a")));
        home.is_some_and(|home| home.join(&self.project.name).join("paused").exists())
    }
}

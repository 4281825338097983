//! Schedules. A firing, and the move to the next time, commit together, so each happens once.

mod timing;

use std::time::Duration;

use baton_model::access::Access;
use baton_model::error::Code;
use baton_model::event::Change;
use baton_model::member::Origin;
use baton_model::schedule::{Firing, NewSchedule, Outcome, Schedule, ScheduleState};
use baton_model::task::{Give, NewTask, Task};
use baton_model::{Error, Millis, Result, text};
use serde::{Deserialize, Serialize};

use self::timing::Timing;
pub(crate) use self::timing::interval;
use crate::bus::Notice;
use crate::runs::MAX_GOAL_AS_TITLE;
use crate::runs::planning::Gift;
use crate::store::{Db, Tx};
use crate::{Follower, Scope};

const MAX_SCHEDULES: usize = 500;
const FIRINGS_KEPT: usize = 30;
const TIMES_SHOWN: usize = 3;
/// A clock that goes back by more than this was wrong, and is not waited for.
const CORRECTION: Millis = 24 * 60 * 60 * 1000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Planned {
    pub schedule: Schedule,
    /// Absent while it is paused.
    next: Option<Millis>,
    /// When `next` was worked out.
    planned_at: Millis,
    firings: Vec<Firing>,
    /// The latest firing that was not skipped.
    latest: Option<Outcome>,
}

impl Planned {
    fn plan(&mut self, timing: &Timing, now: Millis) {
        let beat = self.next.unwrap_or(now);
        let mut times =
            std::iter::successors(timing.next(now, beat), |&time| timing.next(time, beat));
        let next = times.find(|time| self.firings.iter().all(|it| it.due != *time));
        (self.next, self.planned_at) = (next.filter(|_| !self.schedule.paused), now);
    }

    fn state(self, now: Millis) -> Result<ScheduleState> {
        let timing = Timing::of(&self.schedule)?;
        let times = std::iter::successors(self.next, |&time| timing.next(time, time));
        let upcoming = times.take(TIMES_SHOWN).map(|at| timing.time(at, now)).collect();
        Ok(ScheduleState {
            when: timing.describe(),
            upcoming,
            schedule: self.schedule,
            firings: self.firings,
        })
    }
}

impl Scope {
    pub async fn schedules(&self) -> Result<Vec<ScheduleState>> {
        let all = self.read().await?.schedules(self.project.id).await?;
        all.into_iter().map(|planned| planned.state(self.engine.now())).collect()
    }

    /// When it would fire. Nothing is saved.
    pub fn preview_schedule(&self, schedule: Schedule) -> Result<ScheduleState> {
        replan(schedule, None, self.engine.now())?.state(self.engine.now())
    }

    pub async fn save_schedule(
        &self,
        NewSchedule { mut schedule, environment }: NewSchedule,
    ) -> Result<ScheduleState> {
        self.caller.require(Access::Operator, "change schedules")?;
        text::check_name("a schedule's name", &schedule.name)?;
        text::check_filled("the goal", &schedule.goal, text::MAX_BODY)?;
        schedule.to = schedule.to.trim().to_owned();
        schedule.goal = self.mask(text::normalize(&schedule.goal)).await?;
        self.check_contract("", &schedule.goal)?;
        if !self.is_for_peer(&mut self.read().await?, &schedule).await? {
            self.accept_gift(Some(Give { to: schedule.to.clone(), ..Give::default() })).await?;
        }
        let mut tx = self.write().await?;
        let all = tx.schedules(self.project.id).await?;
        let before = all.iter().find(|it| it.schedule.name == schedule.name).cloned();
        if before.is_none() && all.len() >= MAX_SCHEDULES {
            return Err(Error::invalid(format!("a project has at most {MAX_SCHEDULES} schedules")));
        }
        self.project
            .schedule_environments
            .lock()
            .insert(schedule.name.clone(), self.trusted(environment));
        store(tx, schedule, before).await
    }

    pub async fn pause_schedule(&self, name: &str, paused: bool) -> Result<ScheduleState> {
        let (tx, before) = self.begin_schedule_change(name).await?;
        let schedule = Schedule { paused, ..before.schedule.clone() };
        store(tx, schedule, Some(before)).await
    }

    pub async fn remove_schedule(&self, name: &str) -> Result<()> {
        let (mut tx, _) = self.begin_schedule_change(name).await?;
        self.project.schedule_environments.lock().remove(name);
        tx.delete_schedule(name).await?;
        tx.commit().await
    }

    async fn begin_schedule_change(&self, name: &str) -> Result<(Tx, Planned)> {
        self.caller.require(Access::Operator, "change schedules")?;
        let mut tx = self.write().await?;
        let all = tx.schedules(self.project.id).await?;
        let names: Vec<&String> = all.iter().map(|it| &it.schedule.name).collect();
        let planned = all.iter().find(|it| it.schedule.name == name).cloned();
        Ok((tx, planned.ok_or_else(|| Error::unknown("schedule", name, &names))?))
    }

    /// Whether it is for a member that Baton does not start for a task.
    async fn is_for_peer(&self, db: &mut Db, schedule: &Schedule) -> Result<bool> {
        Ok(db
            .member(self.project.id, &schedule.to)
            .await?
            .is_some_and(|it| it.origin != Origin::Team))
    }

    pub(crate) async fn keep_schedules(self) {
        self.keep_doing(|events| self.fire_and_wait(events)).await
    }

    async fn fire_and_wait(&self, mut events: Follower) -> Result<()> {
        let due = self.fire_due().await?;
        // A server with a schedule is not idle.
        let _busy = due.map(|_| self.engine.0.jobs.token());
        let sleep = due.map_or(Duration::MAX, |due| self.engine.sleep_towards(due));
        let is_edit = |it: &Change| {
            matches!(it, Change::ScheduleSaved { .. } | Change::ScheduleRemoved { .. })
        };
        events.within(sleep, is_edit).await.map(drop)
    }

    /// Times that were missed come to one firing. Returns when the next is due.
    pub(crate) async fn fire_due(&self) -> Result<Option<Millis>> {
        let mut tx = self.write().await?;
        let (now, mut all) = (tx.now, tx.schedules(self.project.id).await?);
        for planned in &mut all {
            let Some(due) =
                planned.next.filter(|&due| due <= now || now < planned.planned_at - CORRECTION)
            else {
                continue;
            };
            if due <= now {
                // One that cannot fire must not keep the others from it.
                let outcome = match self.fire(&mut tx, planned).await {
                    Err(error) if error.code != Code::Unavailable => {
                        Outcome::Skipped { reason: error.detail }
                    }
                    outcome => outcome?,
                };
                let firing = Firing { due, outcome };
                if !matches!(firing.outcome, Outcome::Skipped { .. }) {
                    planned.latest = Some(firing.outcome.clone());
                }
                planned.firings.push(firing.clone());
                planned.firings.drain(..planned.firings.len().saturating_sub(FIRINGS_KEPT));
                tx.emit(Change::ScheduleFired { name: planned.schedule.name.clone(), firing })?;
            }
            planned.plan(&Timing::of(&planned.schedule)?, now);
            tx.save_schedule(planned).await?;
        }
        tx.commit().await?;
        Ok(all.iter().filter_map(|it| it.next).min())
    }

    async fn fire(
        &self,
        tx: &mut Tx,
        Planned { schedule, latest, .. }: &Planned,
    ) -> Result<Outcome> {
        let (project, Schedule { name, to, goal, .. }) = (self.project.id, schedule);
        let label = format!("schedule:{name}");
        let unfinished = match latest.as_ref().filter(|_| !schedule.overlap) {
            Some(&Outcome::Task { task }) => {
                let is_open =
                    tx.tasks_among(project, &[task]).await?.iter().any(|it| !it.status.is_final());
                is_open.then(|| format!("task #{task} is not finished"))
            }
            Some(&Outcome::Message { message }) => tx
                .is_unread(project, to, message)
                .await?
                .then(|| format!("{to} has not read the last heartbeat")),
            _ => None,
        };
        if let Some(reason) = unfinished {
            return Ok(Outcome::Skipped { reason });
        }

        let is_for_peer = self.is_for_peer(tx, schedule).await?;
        if is_for_peer && schedule.heartbeat.is_some() {
            let notice = Notice::to(to, goal.clone());
            return self
                .notify(tx, notice)
                .await
                .map(|()| Outcome::Message { message: tx.counters().message });
        }
        if !is_for_peer {
            self.team_for(tx, to).await?;
        }
        let title = text::headline(goal.trim_start_matches(['#', ' ']), MAX_GOAL_AS_TITLE);
        let request = NewTask {
            title: if title.is_empty() { name.clone() } else { title },
            description: Some(goal.clone()),
            labels: vec![label],
            assignee: is_for_peer.then(|| to.clone()),
            ..NewTask::default()
        };
        let environment =
            self.project.schedule_environments.lock().get(name).cloned().unwrap_or_default();
        let gift = (!is_for_peer).then(|| Gift { to: to.clone(), target: None, environment });
        let prepare = |task: &mut Task| gift.iter().for_each(|gift| self.bestow(gift, task));
        let task = self.add_task(tx, request, prepare).await?.task;
        if is_for_peer {
            let body =
                format!("Task {} is yours, from the schedule '{name}': {}", task.id, task.title);
            self.notify(tx, Notice::on_task(to, task.id, body)).await?;
        }
        Ok(Outcome::Task { task: task.id })
    }
}

/// Saving it with the same timing does not move a firing that is due.
fn replan(mut schedule: Schedule, before: Option<Planned>, now: Millis) -> Result<Planned> {
    schedule.zone =
        schedule.zone.filter(|zone| !zone.trim().is_empty()).or_else(|| Some(timing::local_zone()));
    let timing = Timing::of(&schedule)?;
    if timing.next(now, now).is_none() {
        return Err(Error::invalid("that pattern matches no time that is still to come"));
    }
    let rhythm =
        |it: &Schedule| (it.cron.clone(), it.zone.clone(), it.heartbeat.clone(), it.paused);
    Ok(match before {
        Some(before) if rhythm(&before.schedule) == rhythm(&schedule) => {
            Planned { schedule, ..before }
        }
        before => {
            let (firings, latest) = before.map(|it| (it.firings, it.latest)).unwrap_or_default();
            let mut planned = Planned { schedule, next: None, planned_at: now, firings, latest };
            planned.plan(&timing, now);
            planned
        }
    })
}

async fn store(mut tx: Tx, schedule: Schedule, before: Option<Planned>) -> Result<ScheduleState> {
    let (now, planned) = (tx.now, replan(schedule, before, tx.now)?);
    tx.save_schedule(&planned).await?;
    tx.emit(Change::ScheduleSaved { schedule: planned.schedule.clone() })?;
    tx.commit().await?;
    planned.state(now)
}

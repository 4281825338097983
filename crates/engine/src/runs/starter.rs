//! Starts a run on each task that was given to a team or role, as soon as it is ready.
//!
//! The task itself is the record of what is due, so a restart loses nothing.

use std::sync::Arc;
use std::time::Duration;

use baton_model::access::{Access, BATON};
use baton_model::environment::Environment;
use baton_model::event::Change;
use baton_model::flow::{Delivery, Input, PLAIN_FOLDER, Run, Stage};
use baton_model::insights::Tally;
use baton_model::links::Tie;
use baton_model::member::Origin;
use baton_model::project::{DAY, is_obstacle};
use baton_model::runtime::Runtime;
use baton_model::task::{Give, Status, Task};
use baton_model::team::{Approval, Crew, Role, Team};
use baton_model::{Error, Result, criteria, text};

use crate::board::packets;
use crate::bus::watchdog::LONGEST_SLEEP;
use crate::store::{A_RUN, Db, Tx, is_outage};
use crate::teams::TEMPLATES;
use crate::{Scope, outage};

/// A [`Give`] that has been checked.
pub(crate) struct Gift {
    pub to: String,
    pub target: Option<String>,
    pub environment: Arc<Environment>,
}

pub(crate) fn put_on(task: &mut Task, run: &mut Run, earlier: Option<&Run>) {
    run.start(task.id, earlier);
    run.packet_folder = packets::folder(task);
    run.describe(task);
}

impl Scope {
    pub(crate) async fn accept_gift(&self, give: Option<Give>) -> Result<Option<Gift>> {
        let Some(Give { to, target, environment }) = give else { return Ok(None) };
        self.caller.require(Access::Operator, "start runs")?;
        let to = to.trim().to_owned();
        self.team_for(&mut self.read().await?, &to).await?;
        let branch = self.target(target.clone()).await?;
        if self.settings().await?.pull_requests.is_some() || self.project.mirror()?.is_of_url() {
            self.refresh(&branch).await?;
        } else if branch != PLAIN_FOLDER {
            self.project.mirror()?.origin.tip(&branch).await?;
        }
        Ok(Some(Gift { to, target, environment: self.trusted(environment) }))
    }

    /// A PATH chooses which programs run, and that is for an admin on this machine to say.
    pub(crate) fn trusted(&self, environment: Environment) -> Arc<Environment> {
        let is_admin = self.caller.require(Access::Admin, "").is_ok() && !self.is_remote();
        Arc::new(if is_admin { environment } else { Environment::new() })
    }

    pub(crate) fn bestow(&self, gift: &Gift, task: &mut Task) {
        (task.given_to, task.target, task.assignee) =
            (Some(gift.to.clone()), gift.target.clone(), None);
        self.project.environments.lock().insert(task.id, gift.environment.clone());
        if task.work.in_beads && !gift.environment.is_empty() {
            *self.project.beads_environment.lock() = gift.environment.clone();
        }
    }

    /// The team of that name; or else a team's member, or a role, as a team of one; or a template.
    pub(crate) async fn team_for(&self, db: &mut Db, name: &str) -> Result<Team> {
        text::check_filled("the team or role", name, text::MAX_PROJECT_NAME)?;
        let teams = db.teams(self.project.id).await?;
        if let Some(team) = teams.iter().find(|team| team.name == name) {
            return Ok(team.clone());
        }
        let alone = |team: &Team| {
            let member = team.members.iter().find(|member| member.id == name)?.clone();
            // The team's policy counted on its other members, so a person takes their place.
            let approval = if team.members.len() == 1 { team.approval } else { Approval::Final };
            let (checks, merge_checks, limits) =
                (team.checks.clone(), team.merge_checks.clone(), team.limits);
            Some(Team {
                name: name.to_owned(),
                members: vec![member],
                approval,
                approvers: team.approvers.clone(),
                approvals: team.approvals,
                checks,
                merge_checks,
                limits,
                ..Team::default()
            })
        };
        let mut seats: Vec<Team> = teams.iter().filter_map(alone).collect();
        seats.dedup();
        let roles = self.all_roles(db).await?;
        match (seats.len(), Role::find(&roles, name)) {
            (1, _) => Ok(seats.remove(0)),
            (0, Ok(role)) => {
                let taken = db
                    .member(self.project.id, &role.name)
                    .await?
                    .is_some_and(|it| it.origin != Origin::Team);
                Ok(Team::of_one(
                    role,
                    format!("{}{}", role.name, if taken { "-agent" } else { "" }),
                ))
            }
            (0, Err(_)) if let Some(template) = TEMPLATES.iter().find(|it| it.name == name) => {
                Ok(template.clone())
            }
            (0, Err(_)) => {
                let names: Vec<&String> = teams
                    .iter()
                    .chain(TEMPLATES.iter())
                    .map(|it| &it.name)
                    .chain(roles.iter().map(|it| &it.name))
                    .collect();
                Err(Error::unknown("team or role", name, &names))
            }
            _ => Err(Error::invalid(format!(
                "several teams have a member '{name}', each set up its own way; name a team"
            ))),
        }
    }

    /// A run from the tip of its target. It calls git, so no write may be open.
    pub(crate) async fn plan_run(&self, name: &str, target: Option<String>) -> Result<Run> {
        let mut db = self.read().await?;
        let team = self.team_for(&mut db, name).await?;
        let crew = self.crew(&mut db, team).await?;
        drop(db);
        self.plan_crew(crew, target).await
    }

    pub(crate) async fn plan_crew(&self, mut crew: Crew, target: Option<String>) -> Result<Run> {
        let settings = self.settings().await?;
        let other_quorums =
            Vec::from_iter(settings.quorum().into_iter().chain(crew.inner_quorums()));
        // Or its work would be paid for, and could never land.
        for quorum in crew.team.quorum().iter().chain(&other_quorums) {
            self.check_quorum(&mut self.read().await?, quorum, false).await?;
        }
        let (target, mirror) = (self.target(target).await?, self.project.mirror()?);
        if target == PLAIN_FOLDER {
            let home = std::env::home_dir().and_then(|it| it.canonicalize().ok());
            if home.is_some_and(|it| it.starts_with(&mirror.origin.path)) {
                return Err(Error::invalid(format!(
                    "members would get a copy of all in {}, which holds your home; start the run in a folder of its own",
                    mirror.origin.path.display()
                )));
            }
            let snapshots = self.code(PLAIN_FOLDER).await?;
            let base = snapshots.snapshot(&mirror.origin.path, &self.engine.0.config.home).await?;
            self.keep_commit(0, PLAIN_FOLDER, &base, None).await?;
            return Ok(Run {
                delivery: Delivery::Document,
                other_quorums,
                ..Run::unstarted(crew, target, base)
            });
        }
        let (base, delivery) = (self.refresh(&target).await?, settings.delivery());
        if crew.team.checks.is_empty() {
            crew.team.checks = settings.checks;
        }
        Ok(Run {
            delivery,
            other_quorums,
            commits_packet: settings.commits_packets,
            ..Run::unstarted(crew, target, base)
        })
    }

    /// Records a run that has been [`put_on`] its task, and so sets it going.
    pub(crate) async fn launch(&self, tx: &mut Tx, task: i64, mut run: Run) -> Result<Run> {
        let project = self.project.id;
        if run.delivery != Delivery::Rehearsal {
            run.criteria = criteria::commands(&tx.packet(project, task).await?.contract);
            let tally =
                Tally { team: run.team.name.clone(), started_at: tx.now, ..Tally::default() };
            tx.save_tally(task, run.number.into(), &tally).await?;
        }
        for seat in run.crew().members() {
            if tx.member(project, &seat.id).await?.is_none() {
                self.seat(tx, seat).await?;
            }
        }
        tx.save_run(task, &run).await?;
        tx.emit(Change::RunAdvanced { task, fence: run.fence, stage: run.stage.clone() })?;
        // This makes its branches.
        match run.stage {
            Stage::Waiting => self.advance(tx, task, None, Input::Used(Default::default())).await,
            _ => Ok(run),
        }
    }

    pub(crate) async fn keep_starting(self) {
        let mut was_halted = true;
        loop {
            if let Err(error) = self.start_and_wait(&mut was_halted).await {
                outage(&error).await;
            }
        }
    }

    async fn start_and_wait(&self, was_halted: &mut bool) -> Result<()> {
        let (mut events, now) = (self.follow_from_now(), self.engine.now());
        let (settings, today) = self.read().await?.budget(self.project.id, now).await?;
        if settings.obstacle(today).is_some() {
            *was_halted = true;
            // Work goes on at midnight, so the server has to be there.
            let _busy = (!settings.stopped).then(|| self.engine.0.jobs.token());
            let until_midnight = Duration::from_millis((DAY - now % DAY).min(LONGEST_SLEEP) as u64);
            let change = events.until(|change| matches!(change, Change::SettingsChanged { .. }));
            return tokio::time::timeout(until_midnight, change)
                .await
                .map_or(Ok(()), |it| it.map(drop));
        }
        if *was_halted {
            let mut tx = self.write().await?;
            self.halt_or_release(&mut tx, BATON).await?;
            tx.commit().await?;
            *was_halted = false;
        }
        let mut runners = self.engine.0.cluster.runners.subscribe();
        let is_queued = self.start_due().await?;
        let is_cause = |change: &Change| {
            let is_halted = |task: &Task| task.reason.as_deref().is_some_and(is_obstacle);
            let may_free_a_slot = matches!(change, Change::RunAdvanced { .. })
                || change.new_state().is_some_and(|task| task.status != Status::InProgress);
            is_queued && may_free_a_slot
                || change.new_state().is_some_and(|task| task.is_due() || is_halted(task))
        };
        tokio::select! {
            cause = events.until(is_cause) => cause.map(drop),
            _ = runners.changed(), if is_queued => Ok(()),
        }
    }

    /// The server's own, and that of the runners which take the project's work.
    fn capacity(&self) -> i64 {
        let runners = self.engine.runners();
        let ours = runners
            .iter()
            .filter(|it| it.is_taking_work() && it.fits(&self.project.name, Runtime::Command, &[]));
        (self.engine.0.config.parallel as i64)
            .max(ours.map(|it| i64::from(it.offer.capacity)).sum())
    }

    /// Starts no more than can work at once, so that each begins from the newest commit and the
    /// most urgent goes next. Returns whether any are left.
    async fn start_due(&self) -> Result<bool> {
        let (project, _busy) = (self.project.id, self.engine.0.jobs.token());
        loop {
            let mut db = self.read().await?;
            let Some(task) = db.next_task(project, A_RUN, 0).await? else { return Ok(false) };
            if db.count_busy_runs(project).await? >= self.capacity() {
                return Ok(true);
            }
            drop(db);
            let planned = self.plan_given(&task).await;
            let mut tx = self.write().await?;
            if tx.task(project, task.id).await? != task {
                continue;
            }
            let mut task = task;
            match planned {
                Ok(mut run) => {
                    (task.given_to, task.target) = (None, None);
                    let earlier = tx.run(project, task.id).await?;
                    put_on(&mut task, &mut run, earlier.as_ref());
                    run.began_after = earlier.map_or(0, |_| tx.counters().event);
                    tx.owe_report(&task).await?;
                    tx.update_task(&mut task).await?;
                    self.launch(&mut tx, task.id, run).await?;
                }
                Err(error) if is_outage(&error) => return Err(error),
                Err(error) => {
                    (task.status, task.reason) =
                        (Status::Blocked, Some(format!("It could not start: {error}.")));
                    tx.update_task(&mut task).await?;
                    self.notify_of(&mut tx, &task, None).await?;
                }
            }
            tx.commit().await?;
        }
    }

    /// Its checkout has to hold its prerequisites' work, so it follows them to their branch.
    async fn plan_given(&self, task: &Task) -> Result<Run> {
        let (mut db, project) = (self.read().await?, self.project.id);
        let prerequisites =
            db.prerequisites(project, &[task.id]).await?.remove(&task.id).unwrap_or_default();
        let mut merged = Vec::new();
        for id in prerequisites.iter().filter(|it| it.tie != Tie::Above).map(|it| it.id) {
            let run = db
                .run(project, id)
                .await?
                .filter(|run| run.stage == Stage::Done && run.delivery != Delivery::Rehearsal);
            merged.extend(
                run.filter(|run| run.handoff.as_ref().is_some_and(|it| !it.empty))
                    .map(|run| (id, run.target, run.head)),
            );
        }
        drop(db);
        let shared =
            merged.first().map(|it| &it.1).filter(|&first| merged.iter().all(|it| it.1 == *first));
        let mut target = task.target.clone();
        if let (None, Some(branch)) = (&target, shared.filter(|it| *it != PLAIN_FOLDER)) {
            target = self.refresh(branch).await.ok().map(|_| branch.clone());
        }
        let mut run = self.plan_run(task.given_to.as_deref().unwrap_or_default(), target).await?;
        if run.target == PLAIN_FOLDER {
            run.to_combine =
                merged.into_iter().filter(|it| it.1 == PLAIN_FOLDER).map(|it| it.2).collect();
            return Ok(run);
        }
        for (id, branch, commit) in
            merged.iter().filter(|it| it.1 != run.target && it.1 != PLAIN_FOLDER)
        {
            if !self.code(branch).await?.is_ancestor(commit, &run.head).await? {
                return Err(Error::conflict(format!(
                    "the work of #{id} went into {branch}, and {} does not have it. Merge it there, or remove the dependency",
                    run.target
                )));
            }
        }
        Ok(run)
    }
}

//! Starts a run on each task that was given to a team or role, as soon as it is ready.
//!
//! The task itself is the record of what is due, so a restart loses nothing.

use std::sync::Arc;

use baton_model::access::Access;
use baton_model::environment::Environment;
use baton_model::event::Change;
use baton_model::flow::{Run, Stage};
use baton_model::links::Tie;
use baton_model::member::Origin;
use baton_model::task::{Give, Status, Task};
use baton_model::team::{Approval, Team};
use baton_model::{Error, Result, criteria, text};

use crate::store::{A_RUN, Db, Tx};
use crate::{PARALLEL_ATTEMPTS, Scope, outage, packets, roles};

/// A [`Give`] that has been checked.
pub(crate) struct Gift {
    pub to: String,
    pub target: Option<String>,
    pub environment: Arc<Environment>,
}

impl Scope {
    pub(crate) async fn accept_gift(&self, give: Option<Give>) -> Result<Option<Gift>> {
        let Some(Give { to, target, environment }) = give else { return Ok(None) };
        self.caller.require(Access::Operator, "start runs")?;
        let to = to.trim().to_owned();
        self.team_for(&mut self.read().await?, &to).await?;
        let origin = self.project.mirror()?.origin.clone();
        origin.tip(&self.target(target.clone()).await?).await?;
        Ok(Some(Gift { to, target, environment: self.trusted(environment) }))
    }

    /// A PATH chooses which programs run, and that is for an admin to say.
    pub(crate) fn trusted(&self, environment: Environment) -> Arc<Environment> {
        let is_admin = self.caller.require(Access::Admin, "").is_ok();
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

    /// The team of that name; or else a team's member, or a role, as a team of one.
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
            Some(Team { name: name.to_owned(), members: vec![member], approval, ..team.clone() })
        };
        let mut seats: Vec<Team> = teams.iter().filter_map(alone).collect();
        seats.dedup();
        let roles = self.all_roles(db).await?;
        match (seats.len(), roles::find(&roles, name)) {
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
            (0, Err(_)) => {
                let names: Vec<&String> = teams
                    .iter()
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
        let (team, known) = (self.team_for(&mut db, name).await?, self.all_roles(&mut db).await?);
        drop(db);
        let roles = team.members.iter().map(|member| roles::find(&known, &member.role).cloned());
        let (roles, target) = (roles.collect::<Result<_>>()?, self.target(target).await?);
        let base = self.project.mirror()?.refresh(&target).await?;
        let mut run = Run::new(team, roles, target, base);
        run.commits_packet =
            self.engine.project_row(&self.project.name).await?.project.commits_packets;
        Ok(run)
    }

    /// Records the run, and so sets it going. The task is for the caller to save.
    pub(crate) async fn launch(&self, tx: &mut Tx, task: &Task, run: &mut Run) -> Result<()> {
        let project = self.project.id;
        if let Some(earlier) = tx.run(project, task.id).await? {
            run.follow(&earlier);
        }
        run.criteria = criteria::commands(&tx.packet(project, task.id).await?.contract);
        run.packet_folder = packets::folder(task);
        for seat in &run.team.members {
            if tx.member(project, &seat.id).await?.is_none() {
                self.seat(tx, seat).await?;
            }
        }
        tx.save_run(task.id, run).await?;
        tx.emit(Change::RunAdvanced { task: task.id, fence: run.fence, stage: run.stage.clone() })
    }

    pub(crate) async fn keep_starting(self) {
        loop {
            let mut events = self.follow_from_now();
            let round = async {
                let is_queued = self.start_due().await?;
                let is_cause = |change: &Change| {
                    change.new_state().is_some_and(|task| {
                        task.is_due() || is_queued && task.status != Status::InProgress
                    })
                };
                events.until(is_cause).await
            };
            if let Err(error) = round.await {
                outage(&error).await;
            }
        }
    }

    /// Starts no more than can work at once, so that each begins from the newest commit and the
    /// most urgent goes next. Returns whether any are left.
    async fn start_due(&self) -> Result<bool> {
        let (project, _busy) = (self.project.id, self.engine.0.jobs.token());
        loop {
            let mut db = self.read().await?;
            let Some(task) = db.next_task(project, A_RUN, 0).await? else { return Ok(false) };
            if db.count_busy_runs(project).await? >= PARALLEL_ATTEMPTS as i64 {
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
                    self.launch(&mut tx, &task, &mut run).await?;
                    (task.given_to, task.target) = (None, None);
                    run.describe(&mut task);
                    tx.owe_report(&task).await?;
                }
                Err(error) => {
                    (task.status, task.reason) =
                        (Status::Blocked, Some(format!("It could not start: {error}.")))
                }
            }
            tx.update_task(&mut task).await?;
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
            let run = db.run(project, id).await?.filter(|run| run.stage == Stage::Done);
            merged.extend(
                run.filter(|run| run.handoff.as_ref().is_some_and(|it| !it.empty))
                    .map(|run| (id, run.target, run.head)),
            );
        }
        drop(db);
        let shared =
            merged.first().map(|it| &it.1).filter(|&first| merged.iter().all(|it| it.1 == *first));
        let mirror = self.project.mirror()?;
        let mut target = task.target.clone();
        if let (None, Some(branch)) = (&target, shared) {
            target = mirror.origin.tip(branch).await.ok().map(|_| branch.clone());
        }
        let run = self.plan_run(task.given_to.as_deref().unwrap_or_default(), target).await?;
        for (id, branch, commit) in merged.iter().filter(|it| it.1 != run.target) {
            if !mirror.is_ancestor(commit, &run.head).await? {
                return Err(Error::conflict(format!(
                    "the work of #{id} went into {branch}, and {} does not have it. Merge it there, or remove the dependency",
                    run.target
                )));
            }
        }
        Ok(run)
    }
}

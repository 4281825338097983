//! Makes a run ready: its team, its target, and the commit that it starts from.

use std::sync::Arc;

use baton_model::access::Access;
use baton_model::environment::Environment;
use baton_model::event::Change;
use baton_model::flow::{Delivery, Input, PLAIN_FOLDER, Run, Stage};
use baton_model::insights::Tally;
use baton_model::member::Origin;
use baton_model::task::{Give, Task};
use baton_model::team::{Approval, Crew, Role, Team};
use baton_model::{Error, Result, criteria, text};

use crate::Scope;
use crate::board::packets;
use crate::store::{Db, Tx};
use crate::teams::TEMPLATES;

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
        let is_admin = self.caller.has(Access::Admin) && !self.is_remote();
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
}

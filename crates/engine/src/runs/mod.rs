//! Starting runs.

mod escalations;
mod highlight;
pub(crate) mod planning;
pub(crate) mod previews;
mod replay;
mod reports;
mod reviews;
mod starter;

use baton_model::access::Access;
use baton_model::environment::Environment;
use baton_model::flow::{PLAIN_FOLDER, Run};
use baton_model::task::{NewRun, NewTask, TaskDetail};
use baton_model::{Error, Result, text};
use baton_runner::git::Repository;

use crate::Scope;
use crate::runs::planning::put_on;
use crate::store::Tx;

pub(crate) const MAX_GOAL_AS_TITLE: usize = 200;

impl Scope {
    pub async fn start_run(&self, request: NewRun) -> Result<TaskDetail> {
        self.caller.require(Access::Operator, "start runs")?;
        text::check_filled("the goal", &request.goal, text::MAX_BODY)?;
        let mut run = match (request.draft, &request.rehearse) {
            (None, _) => self.plan_run(request.team.trim(), request.target).await?,
            (Some(draft), Some(_)) => {
                let draft = self.checked_team(draft).await?;
                let crew = self.crew(&mut self.read().await?, draft).await?;
                self.plan_crew(crew, request.target).await?
            }
            (Some(_), None) => {
                return Err(Error::invalid("a team that is not saved can only be rehearsed"));
            }
        };
        let labels = Vec::from_iter(request.rehearse.is_some().then(|| "rehearsal".to_owned()));
        if let Some(faults) = request.rehearse {
            run.make_rehearsal(faults)?;
        }

        let contract = request.contract.filter(|contract| !contract.trim().is_empty());
        let new_task = NewTask { labels, ..self.task_for_goal(request.goal, contract).await? };

        let mut tx = self.write().await?;
        let created = self.add_task(&mut tx, new_task, |task| put_on(task, &mut run, None)).await?;
        self.launch_and_commit(tx, created, run, request.environment).await
    }

    /// A goal too long for a title is kept whole at the head of the contract.
    pub(crate) async fn task_for_goal(
        &self,
        goal: String,
        contract: Option<String>,
    ) -> Result<NewTask> {
        // Masked first, since a title may end in the middle of a secret.
        let goal = self.mask(goal).await?;
        let (goal, title) = (goal.trim(), text::headline(&goal, MAX_GOAL_AS_TITLE));
        let contract = match contract {
            Some(contract) if title == goal => contract,
            Some(contract) => format!("{goal}\n\n{}", text::normalize(&contract)),
            None => goal.to_owned(),
        };
        Ok(NewTask { title, description: Some(contract), ..NewTask::default() })
    }

    /// For a task that was added in this write.
    async fn launch_and_commit(
        &self,
        mut tx: Tx,
        mut created: TaskDetail,
        run: Run,
        starter: Environment,
    ) -> Result<TaskDetail> {
        let run = self.launch(&mut tx, created.task.id, run).await?;
        run.describe(&mut created.task);
        self.project.environments.lock().insert(created.task.id, self.trusted(starter));
        tx.commit().await?;
        Ok(TaskDetail { run: Some(run), ..created })
    }

    pub(crate) async fn target(&self, chosen: Option<String>) -> Result<String> {
        let origin = self.project.mirror()?.repository().await?.clone();
        let place = origin.path.display();
        let project = self.engine.project_row(&self.project.name).await?.project;
        let chosen = chosen.or(project.target);
        if !origin.path.exists() {
            return Err(origin.gone());
        }
        if Repository::find(&origin.path).await?.is_none() {
            return chosen.map_or(Ok(PLAIN_FOLDER.to_owned()), |branch| {
                Err(Error::invalid(format!(
                    "{place} is not a git repository, so it has no branch '{branch}'"
                )))
            });
        }
        match chosen {
            Some(target) => Ok(target),
            None => origin.current_branch().await?.ok_or_else(|| {
                Error::invalid(format!(
                    "{place} is on no branch; name one with `baton project add --target BRANCH`"
                ))
            }),
        }
    }
}

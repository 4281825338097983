use baton_model::chain::{Action, Handoff, Step};
use baton_model::event::Change;
use baton_model::flow::Run;
use baton_model::{Error, Result};

use super::sql::{from_json, to_json};
use super::{Db, Tx};

impl Db {
    pub async fn run(&mut self, project: i64, task: i64) -> Result<Option<Run>> {
        self.object(sql!("SELECT json FROM runs WHERE project = $1 AND task = $2", project, task))
            .await
    }

    /// The tasks whose runs have an effect due.
    pub async fn active_runs(&mut self, project: i64) -> Result<Vec<i64>> {
        let active =
            sql!("SELECT task FROM runs WHERE project = $1 AND active = 1 ORDER BY task", project);
        self.numbers(active).await
    }

    /// Those whose members are at work, or about to be.
    pub async fn count_busy_runs(&mut self, project: i64) -> Result<i64> {
        let count = sql!(
            "SELECT COUNT(*) FROM runs WHERE project = $1 AND active = 1 AND wants_slot = 1",
            project
        );
        self.number_or_zero(count).await
    }

    /// Those that wait for a person too.
    pub async fn unfinished_runs(&mut self, project: i64) -> Result<Vec<Run>> {
        self.objects(sql!("SELECT json FROM runs WHERE project = $1 AND unfinished = 1", project))
            .await
    }

    /// The same, without those that are part of another.
    pub async fn unfinished_roots(&mut self, project: i64) -> Result<Vec<Run>> {
        self.objects(sql!(
            "SELECT json FROM runs WHERE project = $1 AND unfinished = 1 AND task = root",
            project
        ))
        .await
    }

    /// By task: the root's run, and those below it that have not ended.
    pub async fn runs_from(&mut self, project: i64, root: i64) -> Result<Vec<(i64, Run)>> {
        let family = sql!(
            "SELECT task, json FROM runs WHERE project = $1 AND root = $2 AND (unfinished = 1 OR task = $2)",
            project,
            root,
        );
        let rows = self.rows::<(i64, String)>(family).await?;
        rows.into_iter().map(|(task, json)| Ok((task, from_json(&json)?))).collect()
    }

    pub async fn chain(&mut self, project: i64, task: i64) -> Result<Vec<Step>> {
        let steps = sql!(
            "SELECT json FROM steps WHERE project = $1 AND task = $2 ORDER BY position",
            project,
            task,
        );
        self.objects(steps).await
    }

    /// A handoff, and its task.
    pub async fn handoff(&mut self, project: i64, id: i64) -> Result<(i64, Handoff)> {
        let one =
            sql!("SELECT task, json FROM steps WHERE project = $1 AND handoff = $2", project, id);
        if let Some((task, json)) = self.row::<(i64, String)>(one).await?
            && let Action::HandedOff(handoff) = from_json::<Step>(&json)?.action
        {
            return Ok((task, *handoff));
        }
        Err(Error::not_found(format!("there is no review {id}")))
    }
}

impl Tx {
    pub async fn save_run(&mut self, task: i64, run: &Run) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO runs (project, task, active, unfinished, json, root, wants_slot)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (project, task) DO UPDATE SET active = $3, unfinished = $4, json = $5, root = $6, wants_slot = $7",
            self.project,
            task,
            run.is_active(),
            !run.has_ended(),
            to_json(run)?,
            run.root,
            run.wants_a_slot(),
        );
        self.execute(upsert).await.map(drop)
    }

    pub async fn add_step(&mut self, task: i64, step: Step) -> Result<()> {
        let handoff = match &step.action {
            Action::HandedOff(handoff) => Some(handoff.id),
            _ => None,
        };
        let insert = sql!(
            "INSERT INTO steps (project, task, position, handoff, json)
             SELECT $1, $2, COALESCE(MAX(position), 0) + 1, $3, $4
             FROM steps WHERE project = $1 AND task = $2",
            self.project,
            task,
            handoff,
            to_json(&step)?,
        );
        self.execute(insert).await?;
        self.emit(Change::StepAdded { task, step })
    }
}

//! The one place where a run changes, together with the runs above and below it.

use baton_model::access::{BATON, OWNER};
use baton_model::attempt::{AttemptStatus, Usage};
use baton_model::event::Change;
use baton_model::flow::{Branch, Delivery, Input, Progress, Run, Tree};
use baton_model::packet::Part;
use baton_model::task::{Status, Task};
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::board::packets;
use crate::runs::MAX_GOAL_AS_TITLE;
use crate::store::Tx;

impl Scope {
    pub(crate) async fn apply(&self, task: i64, fence: Option<i64>, input: Input) -> Result<Run> {
        let mut tx = self.write().await?;
        let run = self.advance(&mut tx, task, fence, input).await?;
        tx.commit().await.map(|()| run)
    }

    /// With a `fence`, only if it is still at that stage. Returns the run as it then is.
    pub(crate) async fn advance(
        &self,
        tx: &mut Tx,
        id: i64,
        fence: Option<i64>,
        input: Input,
    ) -> Result<Run> {
        let may_have_left_landing = matches!(
            input,
            Input::MergeProgressed(Progress { landing: false, .. }) | Input::Pushed(_)
        );
        let usage = match input {
            Input::Used(usage @ (Usage { tokens: 1.., .. } | Usage { usd: Some(_), .. })) => {
                Some(usage)
            }
            _ => None,
        };
        // Boxed, or else each of its many callers would hold a copy of this large future.
        let run = Box::pin(self.advance_tree(tx, id, fence, input)).await?;
        if let Some(usage) = usage {
            if run.delivery != Delivery::Rehearsal {
                Box::pin(self.add_to_spending(tx, usage)).await?;
            }
            tx.amend_tally(&run, |tally| tally.charge(&run, usage)).await?;
        }
        // Stopping everything passes over a run that is landing.
        if may_have_left_landing && tx.settings(self.project.id).await?.stopped {
            Box::pin(self.halt_or_release(tx, BATON)).await?;
        }
        Ok(run)
    }

    pub(crate) async fn advance_tree(
        &self,
        tx: &mut Tx,
        id: i64,
        fence: Option<i64>,
        input: Input,
    ) -> Result<Run> {
        let project = self.project.id;
        // A canceled run's last spending can come after its task was reopened.
        let is_heard =
            tx.task(project, id).await?.team.is_some() || matches!(input, Input::Used(_));
        let run = tx.run(project, id).await?.filter(|_| is_heard);
        let run = run.ok_or_else(|| Error::conflict(format!("no team is running task {id}")))?;
        if fence.is_some_and(|fence| fence != run.fence) {
            return Err(Error::conflict("the run has moved on"));
        }
        // Most of these change no stage, and then only the runs above are concerned.
        let mut is_whole = !matches!(input, Input::Used(_) | Input::Messaged { .. });
        let (before, mut tree, effects) = loop {
            let before = self.tree(tx, id, run.clone(), is_whole).await?;
            let (mut tree, mut last_task) = (before.clone(), tx.counters().task);
            let effects = tree.apply(id, input.clone(), tx.now, &mut last_task)?;
            if is_whole
                || tree
                    .0
                    .iter()
                    .all(|(task, run)| before.0.get(task).is_some_and(|it| it.fence == run.fence))
            {
                tx.counters().task = last_task;
                break (before, tree, effects);
            }
            is_whole = true;
        };

        for (parent, branch) in &effects.spawned {
            self.add_subtask(tx, &mut tree, *parent, branch).await?;
        }
        for (task, mut step) in effects.steps {
            step.person = self.person_behind(&step.by);
            if let Some(run) = tree.0.get(&task).filter(|_| step.by == OWNER) {
                tx.amend_tally(run, |tally| tally.note(&step.action)).await?;
            }
            tx.add_step(task, step).await?;
        }
        for (task, run) in &tree.0 {
            if before.0.get(task) != Some(run) {
                self.keep(tx, *task, before.0.get(task), run).await?;
            }
        }
        tree.0.remove(&id).ok_or_else(|| Error::conflict("the run has moved on"))
    }

    /// The account that a step by that name is from.
    pub(crate) fn person_behind(&self, by: &str) -> Option<String> {
        self.caller.account().filter(|_| by == OWNER).map(String::from)
    }

    async fn tree(&self, tx: &mut Tx, id: i64, run: Run, is_whole: bool) -> Result<Tree> {
        let (project, mut tree, mut above) = (self.project.id, Tree::default(), run.parent);
        if is_whole && (run.parent.is_some() || !run.branches.is_empty()) {
            tree.0.extend(tx.runs_from(project, run.root).await?);
        }
        tree.0.insert(id, run);
        while let Some(parent) = above.filter(|it| !tree.0.contains_key(it)) {
            let run = tx.run(project, parent).await?;
            above = run.as_ref().and_then(|run| run.parent);
            tree.0.extend(run.map(|run| (parent, run)));
        }
        Ok(tree)
    }

    async fn add_subtask(
        &self,
        tx: &mut Tx,
        tree: &mut Tree,
        parent: i64,
        branch: &Branch,
    ) -> Result<()> {
        let (project, above) = (self.project.id, &tree.0[&parent]);
        let (whole, terms) =
            (tx.task(project, parent).await?, tx.packet(project, parent).await?.contract);
        let (title, contract, by) = match &branch.delegation {
            Some(delegation) => {
                let words = delegation.instructions.trim();
                let contract =
                    format!("{words}\n\n## Task {parent}, which this is part of\n\n{terms}");
                (words.to_owned(), contract, above.member_name(above.holder).to_owned())
            }
            None => (
                format!("{}: {}", above.member_name(branch.member), whole.title),
                terms,
                BATON.to_owned(),
            ),
        };
        let mut task = Task {
            id: branch.task,
            title: text::headline(&title, MAX_GOAL_AS_TITLE),
            priority: whole.priority,
            parent: Some(parent),
            created_at: tx.now,
            updated_at: tx.now,
            since: tx.now,
            ..Task::default()
        };
        tree.0.entry(task.id).and_modify(|run| {
            run.packet_folder = packets::folder(&task);
            run.describe(&mut task);
        });
        tx.add_task(&task)?;
        tx.relink(&task, None).await?;
        tx.add_first_revision(task.id, Part::CONTRACT, &by, contract.as_bytes()).await.map(drop)
    }

    /// Saves a run, and all that follows from what has changed in it.
    async fn keep(&self, tx: &mut Tx, id: i64, before: Option<&Run>, run: &Run) -> Result<()> {
        tx.save_run(id, run).await?;
        if before.is_some_and(|it| it.spent != run.spent) {
            tx.emit(Change::UsageChanged { task: id, spent: run.spent })?;
        }
        if before.is_none_or(|it| it.fence != run.fence) {
            tx.end_running_attempt(id, AttemptStatus::Stopped).await?;
            tx.emit(Change::RunAdvanced { task: id, fence: run.fence, stage: run.stage.clone() })?;
        }
        let task_before = tx.task(self.project.id, id).await?;
        let mut task = task_before.clone();
        match task.team {
            Some(_) => run.describe(&mut task),
            None => task.cost = Some(run.cost()),
        }
        if run.has_ended() && before.is_some_and(|it| !it.has_ended()) {
            self.end_waits_of_run(tx, id, run).await?;
        }
        if task.status != task_before.status {
            tx.owe_report(&task).await?;
            if run.parent.is_none() {
                let now = tx.now;
                tx.amend_tally(run, |tally| tally.follow(&task, now)).await?;
            }
        }
        if task != task_before {
            tx.update_task(&mut task).await?;
        }
        let is_news = task.status != task_before.status
            || task.status == Status::Blocked && task.reason != task_before.reason;
        if is_news {
            self.notify_of(tx, &task, Some(run)).await?;
        }
        Ok(())
    }
}

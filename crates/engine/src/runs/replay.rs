//! Looking back on a run, and starting another from one of its handoffs.

use baton_model::access::{Access, OWNER};
use baton_model::attempt::AttemptStatus;
use baton_model::chain::{Action, Handoff, Step};
use baton_model::event::Change;
use baton_model::flow::{Delivery, Fork, PLAIN_FOLDER};
use baton_model::replay::{History, ToolCalls};
use baton_model::report::report;
use baton_model::task::{NewTask, TaskDetail};
use baton_model::team::Role;
use baton_model::{Error, Result, text};

use crate::Scope;
use crate::overview::insights::utc;
use crate::runs::planning::put_on;

const EVENTS_AT_ONCE: i64 = 2000;

impl Scope {
    /// Of the whole run that the task is, or is part of.
    pub async fn run_history(&self, task: i64, after: i64) -> Result<History> {
        // It holds the members' direct messages.
        self.caller.require(Access::Viewer, "replay a run")?;
        let (mut db, project) = (self.read().await?, self.project.id);
        let root = db.run(project, task).await?.ok_or_else(|| never_run(task))?.root;
        let after = after.max(db.run(project, root).await?.map_or(0, |run| run.began_after));
        let events = db.events_of_run(project, root, after, EVENTS_AT_ONCE).await?;
        let told = events.iter().filter_map(|it| match &it.change {
            Change::AttemptChanged { attempt } => Some(attempt.id),
            _ => None,
        });
        let running = db
            .attempts_from(project, root)
            .await?
            .into_iter()
            .filter(|it| it.status == AttemptStatus::Running);
        let attempts = std::collections::BTreeSet::from_iter(told.chain(running.map(|it| it.id)));
        let mut tool_calls = Vec::new();
        for attempt in attempts {
            tool_calls.push(ToolCalls { attempt, calls: db.tool_calls(project, attempt).await? });
        }
        Ok(History { more: events.len() as i64 == EVENTS_AT_ONCE, events, tool_calls })
    }

    /// Its chain, as Markdown.
    pub async fn task_report(&self, task: i64) -> Result<String> {
        Ok(report(&self.task(task).await?, |at| utc(at, "%F %T UTC")))
    }

    /// The other run stays as it is. The new one has the team that it had, but for the swaps.
    pub async fn fork(&self, handoff: i64, fork: Fork) -> Result<TaskDetail> {
        self.caller.require(Access::Operator, "start runs")?;
        let (mut db, project) = (self.read().await?, self.project.id);
        let (task, handoff) = db.handoff(project, handoff).await?;
        let root = db.run(project, task).await?.ok_or_else(|| never_run(task))?.root;
        let earlier = db.run(project, root).await?.ok_or_else(|| never_run(root))?;
        let (whole, terms, known) = (
            db.task(project, root).await?,
            db.packet(project, root).await?.contract,
            self.all_roles(&mut db).await?,
        );
        drop(db);

        let mut crew = earlier.crew();
        for swap in fork.swaps {
            let role = swap.role.as_ref().map(|name| Role::find(&known, name)).transpose()?;
            let at = crew.team.swap(swap)?;
            let member = &mut crew.team.members[at];
            if let Some(role) = role.filter(|it| it.name != crew.roles[at].name) {
                (member.role, member.tools, crew.roles[at]) =
                    (role.name.clone(), Vec::new(), role.clone());
            }
            crew.inner.retain(|name, _| *name != member.id || member.team.is_some());
        }
        crew.team.validate()?;
        let mut run = self
            .plan_crew(crew, Some(handoff.target.clone()).filter(|it| it != PLAIN_FOLDER))
            .await?;
        // A swap does not take a team's approvers away.
        for quorum in earlier.other_quorums {
            run.other_quorums.extend(Some(quorum).filter(|it| !run.other_quorums.contains(it)));
        }
        if earlier.delivery == Delivery::Rehearsal {
            run.make_rehearsal(Vec::new())?;
        }
        let goal = fork.goal.unwrap_or(whole.title);
        text::check_filled("the goal", &goal, text::MAX_BODY)?;
        let new_task = NewTask {
            priority: Some(whole.priority),
            labels: whole.labels,
            ..self.task_for_goal(goal, Some(fork.contract.unwrap_or(terms))).await?
        };

        // It gets a number of its own, or else a decision on it would go to the other run.
        let mut tx = self.write().await?;
        let origin = Action::Forked { task: root, handoff: handoff.id };
        let handoff = Handoff { id: 0, contract_revision: 1, ..handoff };
        run.go_on_from(root, handoff.clone(), fork.start_with.as_deref())?;
        let created = self.add_task(&mut tx, new_task, |task| put_on(task, &mut run, None)).await?;
        let handoff = Handoff { id: tx.next_id(|last| &mut last.handoff), ..handoff };
        run.handoff = Some(handoff.clone());
        for (by, action) in
            [(OWNER.to_owned(), origin), (handoff.from.clone(), Action::HandedOff(handoff.into()))]
        {
            tx.add_step(
                created.task.id,
                Step { at: tx.now, person: self.person_behind(&by), by, action },
            )
            .await?;
        }
        self.launch_and_commit(tx, created, run, fork.environment).await
    }
}

fn never_run(task: i64) -> Error {
    Error::not_found(format!("no team has run task {task}"))
}

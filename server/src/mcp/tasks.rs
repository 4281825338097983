use baton_model::attempt::{Rejection, Report, Verdict};
use baton_model::board::{Order, TaskFilter};
use baton_model::flow::Delegation;
use baton_model::task::{NewRun, NewTask, Status, Task, TaskDetail};
use baton_model::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::Agent;

/// As much of a task as a model needs.
fn brief(task: &Task) -> Value {
    let Task { id, title, status, priority, reason, result, outcome, .. } = task;
    json!({ "id": id, "title": title, "status": status, "priority": priority, "with": task.holder(), "reason": reason, "result": result, "outcome": outcome })
}

fn story(TaskDetail { task, chain, run, .. }: &TaskDetail) -> Value {
    let mut story = brief(task);
    story["history"] = chain
        .iter()
        .map(|step| format!("{} {}. {}", step.by, step.action.phrase(), step.action.note()))
        .collect();
    story["commit"] = json!(run.as_ref().map(|run| &run.head));
    story
}

#[derive(Deserialize, JsonSchema)]
pub struct Completion {
    #[serde(flatten)]
    report: Report,
    /// Your own, unless you claimed one.
    task: Option<i64>,
}

pub async fn complete(agent: Agent, Completion { report, task }: Completion) -> Result<()> {
    let task = agent.task(task)?;
    match agent.attempt {
        Some(own) if own.task == task => {
            agent.scope.give_verdict(task, Verdict::Done(report)).await
        }
        _ => agent.scope.finish_claimed(task, report.summary, agent.member).await,
    }
}

pub async fn reject(agent: Agent, rejection: Rejection) -> Result<()> {
    agent.scope.give_verdict(agent.task(None)?, Verdict::Reject(rejection)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    plan: String,
}

pub async fn accept(agent: Agent, Plan { plan }: Plan) -> Result<()> {
    agent.scope.acknowledge_handoff(agent.task(None)?, plan).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subtask {
    /// A name, a role or a capability.
    to: String,
    /// All that they will know of it.
    instructions: String,
    /// A subtask of yours that this one takes the place of.
    replaces: Option<i64>,
}

pub async fn delegate(
    agent: Agent,
    Subtask { to, instructions, replaces }: Subtask,
) -> Result<Value> {
    let task = match (agent.attempt, replaces) {
        (Some(own), _) => {
            agent
                .scope
                .delegate(
                    own.task,
                    Delegation { to, instructions, replaces, ..Delegation::default() },
                )
                .await?
        }
        (None, None) => {
            agent
                .scope
                .start_run(NewRun {
                    team: to,
                    goal: instructions,
                    environment: agent.environment,
                    ..NewRun::default()
                })
                .await?
                .task
        }
        (None, Some(_)) => return Err(Error::invalid("cancel that task, and delegate again")),
    };
    Ok(brief(&task))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Awaited {
    task: Option<i64>,
    /// Seconds. Many clients give up on a call after 60.
    #[serde(default)]
    wait: f64,
}

pub async fn get(agent: Agent, Awaited { task, wait }: Awaited) -> Result<Value> {
    Ok(story(&agent.scope.await_task(agent.task(task)?, wait).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    status: Option<Status>,
    label: Option<String>,
    /// Words in the title.
    search: Option<String>,
    /// How many to pass over, to see more than the first 100.
    offset: Option<u32>,
}

pub async fn list(agent: Agent, Filter { status, label, search, offset }: Filter) -> Result<Value> {
    let filter = TaskFilter {
        status,
        label,
        q: search,
        offset,
        order: Order::Urgent,
        ..TaskFilter::default()
    };
    Ok(agent.scope.tasks(filter).await?.iter().map(brief).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    title: String,
    /// Its contract.
    description: Option<String>,
    /// From 0, the most urgent, to 4.
    priority: Option<u8>,
    #[serde(default)]
    depends_on: Vec<i64>,
}

pub async fn create(
    agent: Agent,
    Draft { title, description, priority, depends_on }: Draft,
) -> Result<Value> {
    let depends_on = depends_on.into_iter().map(Into::into).collect();
    Ok(brief(
        &agent
            .scope
            .create_task(NewTask { title, description, priority, depends_on, ..NewTask::default() })
            .await?
            .task,
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Named {
    /// Your own, unless given.
    pub task: Option<i64>,
}

pub async fn cancel(agent: Agent, Named { task }: Named) -> Result<()> {
    agent.scope.cancel_task(agent.task(task)?).await
}

#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

pub async fn teams(agent: Agent, Nothing {}: Nothing) -> Result<Value> {
    let (own, roles) = (agent.scope.teams().await?, agent.scope.roles().await?);
    let mut templates = agent.scope.team_templates();
    templates.retain(|template| own.iter().all(|it| it.name != template.name));
    let teams = [own, templates].concat();
    let teams = teams.iter().map(|it| json!({ "name": it.name, "pattern": it.pattern, "roles": Vec::from_iter(it.members.iter().map(|it| &it.role)) }));
    let roles = roles.iter().map(|it| json!({ "name": it.name, "does": it.description }));
    Ok(json!({ "teams": Vec::from_iter(teams), "roles": Vec::from_iter(roles) }))
}

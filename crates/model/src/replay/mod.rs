//! A run's part of the log, and how the run stood after any of its events.

mod timeline;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::timeline::{Lane, Span, SpanKind, Timeline};
use crate::Millis;
use crate::access::OWNER;
use crate::attempt::{Attempt, AttemptStatus, Usage};
use crate::chain::Action;
use crate::claim::Wait;
use crate::event::{Change, Event};
use crate::flow::Stage;
use crate::task::{Status, Task};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct History {
    /// Of the run and its subtasks, oldest first.
    pub events: Vec<Event>,
    /// Whether to ask again, after the last of these.
    pub more: bool,
    /// For each attempt that is running or that these events tell of.
    pub tool_calls: Vec<ToolCalls>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCalls {
    pub attempt: i64,
    /// When each was made, and its first line.
    pub calls: Vec<(Millis, String)>,
}

impl History {
    pub fn cursor(&self) -> i64 {
        self.events.last().map_or(0, |last| last.seq)
    }

    pub fn extend(&mut self, later: Self) {
        self.tool_calls.retain(|old| later.tool_calls.iter().all(|new| new.attempt != old.attempt));
        self.tool_calls.extend(later.tool_calls);
        self.events.extend(later.events);
        self.more = later.more;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scene {
    pub tasks: BTreeMap<i64, Task>,
    stages: BTreeMap<i64, Stage>,
    /// By task: its latest.
    attempts: BTreeMap<i64, Attempt>,
    waits: BTreeMap<i64, Wait>,
    pub spent: Usage,
    /// The last one: its task and its id.
    pub handoff: Option<(i64, i64)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doing {
    Working,
    BeingChecked,
    Queued,
    Stopped,
    WaitingFor(Vec<String>),
}

impl Scene {
    pub fn after(root: i64, events: &[Event]) -> Self {
        let (mut scene, mut tasks, mut attempts) =
            (Self::default(), BTreeMap::new(), BTreeMap::new());
        for Event { change, .. } in events {
            match change {
                Change::TaskCreated { task } | Change::TaskChanged { task } => {
                    tasks.extend([(task.id, task)])
                }
                Change::AttemptChanged { attempt } => attempts.extend([(attempt.task, attempt)]),
                Change::RunAdvanced { task, stage, .. } => {
                    drop(scene.stages.insert(*task, stage.clone()))
                }
                Change::WaitBegan { wait } => drop(scene.waits.insert(wait.message, wait.clone())),
                Change::WaitEnded { message, .. } => drop(scene.waits.remove(message)),
                Change::UsageChanged { task, spent } if *task == root => scene.spent = *spent,
                Change::StepAdded { task, step } if let Action::HandedOff(it) = &step.action => {
                    scene.handoff = Some((*task, it.id))
                }
                _ => {}
            }
        }
        scene.tasks = tasks.into_iter().map(|(id, it)| (id, it.clone())).collect();
        scene.attempts = attempts.into_iter().map(|(id, it)| (id, it.clone())).collect();
        scene
    }

    /// By member, with its task. Those that are idle are left out.
    pub fn doings(&self) -> BTreeMap<&str, (i64, Doing)> {
        let mut doings = BTreeMap::new();
        for task in self.tasks.values().filter(|it| !it.status.is_final()) {
            let attempt = self.attempts.get(&task.id);
            let (Some(name), Some(stage)) = (
                task.assignee.as_ref().or(attempt.map(|it| &it.member)),
                self.stages.get(&task.id),
            ) else {
                continue;
            };
            let waits = self.waits.values().filter(|it| it.member == *name);
            let awaited: Vec<String> = waits.filter_map(|it| it.on.clone()).collect();
            let doing = match stage {
                Stage::Blocked { .. } => Doing::Stopped,
                Stage::Checking => Doing::BeingChecked,
                Stage::Waiting => Doing::WaitingFor(self.holders_below(task.id)),
                Stage::Asking | Stage::Working { .. } if task.status == Status::Blocked => {
                    Doing::WaitingFor(vec![OWNER.to_owned()])
                }
                Stage::Working { .. } if !awaited.is_empty() => Doing::WaitingFor(awaited),
                Stage::Working { .. }
                    if attempt.is_some_and(|it| it.status == AttemptStatus::Running) =>
                {
                    Doing::Working
                }
                Stage::Working { .. } | Stage::Held { .. } => Doing::Queued,
                _ => continue,
            };
            // A member with several subtasks shows the one that it works on.
            if !matches!(doings.get(name.as_str()), Some((_, Doing::Working))) {
                doings.insert(name.as_str(), (task.id, doing));
            }
        }
        doings
    }

    fn holders_below(&self, task: i64) -> Vec<String> {
        let parts =
            self.tasks.values().filter(|it| it.parent == Some(task) && !it.status.is_final());
        parts.filter_map(|it| it.holder().cloned()).collect()
    }

    pub fn is_merging(&self, root: i64) -> bool {
        matches!(self.stages.get(&root), Some(Stage::Merging { .. }))
    }
}

//! What needs a person, across projects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::flow::{Run, Stage};
use crate::message::Message;
use crate::task::{DEFAULT_PRIORITY, Status, Task};
use crate::text::headline;

const HEADLINE: usize = 200;

words! {
    /// In order of urgency. The first two keep a member waiting in mid-turn.
    NeedKind, "kind of need" {
        Permission = "permission",
        Question = "question",
        Escalation = "escalation",
        Turn = "turn",
        Review = "review",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Need {
    pub project: String,
    pub kind: NeedKind,
    pub priority: u8,
    pub since: Millis,
    pub title: String,
    /// What is asked, in one line.
    pub about: String,
    pub task: Option<i64>,
    /// In place of a task: the request of a member that joined by itself.
    pub message: Option<Message>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attention {
    /// With those that `needs` leaves out.
    pub count: i64,
    /// The most urgent first.
    pub needs: Vec<Need>,
    pub running: Vec<ProjectTask>,
    /// The latest first.
    pub ended: Vec<ProjectTask>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectTask {
    pub project: String,
    pub task: Task,
}

impl Need {
    pub fn of_task(project: &str, task: Task, run: Option<&Run>) -> Self {
        let reason = task.reason.or(task.assignee).unwrap_or_default();
        let (kind, about) = match run.map(|run| (run, &run.question, &run.stage)) {
            Some((_, Some(question), _)) if question.rule.is_some() => {
                (NeedKind::Permission, reason)
            }
            Some((_, Some(_), _)) => (NeedKind::Question, reason),
            Some((run, _, Stage::Asking)) => {
                (NeedKind::Turn, format!("It is your turn, as {}.", run.member_name(run.holder)))
            }
            Some((Run { handoff: Some(last), .. }, _, Stage::Reviewing)) => {
                (NeedKind::Review, format!("{}: {}", last.from, last.report.summary.trim()))
            }
            _ if task.status == Status::InReview => (NeedKind::Review, reason),
            _ => (NeedKind::Escalation, reason),
        };
        Self {
            project: project.to_owned(),
            kind,
            priority: task.priority,
            since: task.since,
            title: task.title,
            about: headline(&about, HEADLINE),
            task: Some(task.id),
            message: None,
        }
    }

    pub fn of_request(project: &str, message: Message) -> Self {
        Self {
            project: project.to_owned(),
            kind: NeedKind::Question,
            priority: DEFAULT_PRIORITY,
            since: message.sent_at,
            title: format!("{} asks you", message.sender),
            about: headline(&message.body, HEADLINE),
            task: None,
            message: Some(message),
        }
    }

    /// The same for as long as the same thing is asked.
    pub fn key(&self) -> String {
        let Self { project, task, kind, since, message, .. } = self;
        format!("{project}/{kind}/{since}/{:?}", task.or(message.as_ref().map(|it| it.id)))
    }
}

/// Something that a search found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    pub project: String,
    pub kind: HitKind,
    pub title: String,
    pub excerpt: String,
    /// The dashboard's page for it.
    pub page: String,
}

words! {
    HitKind, "kind of result" {
        Task = "task",
        Packet = "packet",
        Message = "message",
    }
}

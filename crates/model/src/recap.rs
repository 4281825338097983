//! The morning's summary: what came of each run, and what the person has to do about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attempt::Cost;
use crate::flow::{Delivery, Run, Stage};
use crate::proof::tally;
use crate::review::Review;
use crate::task::{Status, Task};
use crate::text::headline;

pub const DEFAULT_HOURS: u32 = 24;

words! {
    /// In the order of the summary.
    Standing, "standing" {
        Stopped = "stopped",
        InReview = "in_review",
        UnderWay = "under_way",
        Landed = "landed",
        Closed = "closed",
    }
}

impl Standing {
    pub const fn title(self) -> &'static str {
        match self {
            Self::Stopped => "Stopped for you",
            Self::InReview => "To review",
            Self::UnderWay => "Under way",
            Self::Landed => "Delivered",
            Self::Closed => "Ended with nothing delivered",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recap {
    pub entries: Vec<Entry>,
    /// Of all of them.
    pub cost: Cost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RecapEntry")]
pub struct Entry {
    pub task: i64,
    pub title: String,
    pub standing: Standing,
    pub outcome: String,
    pub cost: Option<Cost>,
    /// Absent where nothing is left for a person to do.
    pub next: Option<String>,
    pub review: Option<i64>,
    pub conflicts_with: Vec<i64>,
    pub pull_request: Option<String>,
}

impl Entry {
    pub fn of(task: Task, run: Option<&Run>, review: Option<&Review>) -> Self {
        let said = task.reason.as_ref().or(task.result.as_ref()).map(|it| headline(it, 300));
        let said = |otherwise: &str| said.clone().unwrap_or_else(|| otherwise.to_owned());
        let conclusion = task.outcome.map(|it| {
            // In the words of the member that found it so.
            let mut remarks = run.iter().flat_map(|run| &run.remarks).map(|it| it.text.as_str());
            headline(remarks.rfind(|text| text.starts_with(it.title())).unwrap_or(it.title()), 300)
        });
        let is_in_pull_request = run.is_some_and(Run::waits_for_pull_request);
        let (standing, outcome, next) = match (task.status, run, review) {
            (.., Some(review)) => match conclusion {
                Some(words) => (Standing::InReview, words, Some("Accept that, or send it back")),
                None if review.checks.iter().any(|it| !it.passed) => (
                    Standing::InReview,
                    tally(&review.checks),
                    Some("Weigh the failure, then review"),
                ),
                None => (Standing::InReview, tally(&review.checks), Some("Review")),
            },
            (Status::Done, ..) if let Some(words) = conclusion => (Standing::Closed, words, None),
            (Status::Done, Some(run), _) if run.delivery == Delivery::Document => {
                (Standing::Landed, said("Done"), Some("Download"))
            }
            (Status::Done, ..) => (Standing::Landed, said("Done"), None),
            (Status::Canceled, ..) => (Standing::Closed, "Canceled".to_owned(), None),
            (Status::Failed, ..) => (Standing::Closed, said("Failed"), Some("Reopen, or leave")),
            _ if task.needs_person() => (Standing::Stopped, said("Stopped"), Some(remedy(run))),
            _ if is_in_pull_request => (Standing::UnderWay, said(""), Some("Merge it on GitHub")),
            (_, None, _) => (Standing::UnderWay, said("Queued"), None),
            (_, Some(run), _) => (Standing::UnderWay, said(doing(run)), None),
        };
        Self {
            task: task.id,
            title: task.title,
            standing,
            outcome,
            cost: task.cost,
            next: next.map(String::from),
            review: review.map(|it| it.id),
            conflicts_with: review.map(|it| it.conflicts_with.clone()).unwrap_or_default(),
            pull_request: run.and_then(|run| Some(run.pull_request.as_ref()?.url.clone())),
        }
    }
}

fn remedy(run: Option<&Run>) -> &'static str {
    match run {
        Some(Run { question: Some(question), .. }) if question.rule.is_some() => "Allow or deny",
        Some(Run { question: Some(_), .. } | Run { stage: Stage::Asking, .. }) => "Answer",
        Some(Run { stage: Stage::Merging { .. }, .. }) => "Clear the way",
        Some(Run { is_taken_over: true, .. }) => "Hand it back",
        _ => "Resume, or cancel",
    }
}

fn doing(run: &Run) -> &'static str {
    match run.stage {
        Stage::Checking => "Being checked",
        Stage::Merging { .. } => "In the merge queue",
        _ => "Being worked on",
    }
}

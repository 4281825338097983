//! The news in a project's log, and how to pick from it.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::{Change, Event};
use crate::message::{Kind, Receipt};
use crate::search::Query;
use crate::{Result, macros, text};

/// How many events the feed gives at a time.
pub const PAGE: usize = 100;
/// The type of news that is not a message.
pub const ACTIVITY: &str = "activity";
const MAX_QUERY: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Filter {
    /// Sent by, sent to or done by this member.
    pub member: Option<String>,
    pub task: Option<i64>,
    /// A message type; `message` for all of them; or `activity` for new tasks and their steps.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub thread: Option<String>,
    /// Words to search for. Takes `"a phrase"`, `prefix*`, `OR` and `NOT`.
    pub q: Option<String>,
    /// Only what came before this event.
    pub before: Option<i64>,
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    /// The latest that match, oldest first.
    pub events: Vec<Event>,
    pub receipts: Vec<Receipt>,
}

/// Something that news can be looked up by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Facet {
    Member(String),
    Task(i64),
    Type(&'static str),
    Thread(String),
    /// Any member may see it.
    Public,
}

/// A filter, made ready to test many events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub facets: Vec<Facet>,
    pub query: Option<Query>,
}

pub fn types() -> Vec<&'static str> {
    Kind::ALL.iter().map(|kind| kind.as_str()).chain([ACTIVITY]).collect()
}

impl Filter {
    pub fn selection(&self) -> Result<Selection> {
        self.q.iter().try_for_each(|q| text::check_filled("the search", q, MAX_QUERY))?;
        self.thread
            .iter()
            .try_for_each(|it| text::check_filled("the thread", it, crate::message::MAX_THREAD))?;
        let kind =
            self.kind.as_ref().map(|kind| macros::find_word("type", kind, &types())).transpose()?;
        let facets = [
            self.member.clone().map(Facet::Member),
            self.task.map(Facet::Task),
            kind.map(|at| Facet::Type(types()[at])),
            self.thread.clone().map(Facet::Thread),
        ];
        Ok(Selection {
            facets: facets.into_iter().flatten().collect(),
            query: self.q.as_deref().map(Query::parse),
        })
    }
}

impl Selection {
    pub fn matches(&self, change: &Change) -> bool {
        let has_facets = || {
            let facets = facets(change);
            self.facets.iter().all(|wanted| facets.contains(wanted))
        };
        change.is_news()
            && (self.facets.is_empty() || has_facets())
            && self.query.as_ref().is_none_or(|query| query.matches(&searchable(change)))
    }
}

pub fn facets(change: &Change) -> Vec<Facet> {
    match change {
        Change::MessageSent { message } => [
            Some(Facet::Member(message.sender.clone())),
            Some(message.recipient.clone().map_or(Facet::Public, Facet::Member)),
            Some(Facet::Type(Kind::Message.as_str())),
            (message.kind != Kind::Message).then(|| Facet::Type(message.kind.as_str())),
            Some(Facet::Thread(message.thread_name())),
            message.task.map(Facet::Task),
        ]
        .into_iter()
        .flatten()
        .collect(),
        Change::TaskCreated { task } => {
            vec![Facet::Type(ACTIVITY), Facet::Public, Facet::Task(task.id)]
        }
        Change::StepAdded { task, step } => {
            vec![
                Facet::Type(ACTIVITY),
                Facet::Public,
                Facet::Task(*task),
                Facet::Member(step.by.clone()),
            ]
        }
        _ => Vec::new(),
    }
}

pub fn searchable(change: &Change) -> Cow<'_, str> {
    match change {
        Change::MessageSent { message } => message.body.as_str().into(),
        Change::TaskCreated { task } => task.title.as_str().into(),
        Change::StepAdded { step, .. } => step.action.note().into(),
        _ => "".into(),
    }
}

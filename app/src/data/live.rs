//! Follows the project's log over a WebSocket.

use std::collections::BTreeMap;
use std::task::Poll;

use baton_model::error::Code;
use baton_model::event::{Change, Event};
use baton_model::paths;
use futures::StreamExt;
use futures::future::{abortable, poll_fn};
use gloo_net::websocket::futures::WebSocket;
use gloo_net::websocket::{Message, State};
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::IgnoredAny;

use super::Api;

const FIRST_RETRY_MILLIS: u32 = 200;
const LATER_RETRIES_MILLIS: u32 = 3000;
/// Past this many, all are taken as changed, so that a tab left open does not grow.
const MOST_TOPICS: usize = 1000;

/// The name of the project that is on screen.
#[derive(Clone, Copy)]
pub struct CurrentProject(pub Memo<String>);

impl CurrentProject {
    pub fn name() -> String {
        use_context::<Self>().map(|project| project.0.get_untracked()).unwrap_or_default()
    }
}

/// What a screen shows, and so which events outdate it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Board,
    Teams,
    Roster,
    Schedules,
    Task(i64),
    AnyTask,
}

impl Topic {
    /// An old id does not say which events are about its task.
    pub fn of_task(name: &str) -> Self {
        name.parse().map_or(Self::AnyTask, Self::Task)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Connection {
    Opening,
    Open,
    Lost,
}

#[derive(Clone, Copy)]
pub struct Live {
    pub connection: RwSignal<Connection>,
    /// The event after which we began to follow. Any topic may have changed up to there.
    since: RwSignal<i64>,
    latest: RwSignal<BTreeMap<Topic, i64>>,
}

impl Default for Live {
    fn default() -> Self {
        let connection = RwSignal::new(Connection::Opening);
        Self { connection, since: RwSignal::default(), latest: RwSignal::default() }
    }
}

impl Live {
    pub fn start(self, project: String, after: i64) {
        Effect::new(move || self.restart(after));
        follow(project, after, true, self.connection, move |Event { seq, change, .. }| {
            let topics: &[Topic] = match change {
                Change::BusCleared => return self.restart(seq),
                _ if self.latest.read_untracked().len() > MOST_TOPICS => return self.restart(seq),
                Change::TaskCreated { .. } | Change::TaskChanged { .. } => &[Topic::Board],
                Change::TeamSaved { .. }
                | Change::TeamRemoved { .. }
                | Change::RoleSaved { .. }
                | Change::RoleRemoved { .. }
                | Change::SharesChanged
                | Change::HooksChanged
                | Change::RemotesChanged => &[Topic::Teams],
                Change::SettingsChanged { .. } => &[Topic::Teams, Topic::Board],
                Change::ScheduleSaved { .. }
                | Change::ScheduleRemoved { .. }
                | Change::ScheduleFired { .. } => &[Topic::Schedules],
                Change::DocumentWritten { .. }
                | Change::CommentAdded { .. }
                | Change::ContextChanged { .. }
                | Change::CallUpdated { .. }
                | Change::PushesChanged { .. }
                | Change::UsageChanged { .. }
                | Change::MessageSent { .. }
                | Change::StepAdded { .. } => &[],
                _ => &[Topic::Roster],
            };
            // A task's page also lists its subtasks and those that depend on it.
            let linked = change
                .new_state()
                .into_iter()
                .flat_map(|it| it.depends_on.iter().chain(&it.parent));
            let tasks = linked
                .copied()
                .chain(change.task())
                .flat_map(|id| [Topic::Task(id), Topic::AnyTask]);
            self.latest
                .write()
                .extend(topics.iter().copied().chain(tasks).map(|topic| (topic, seq)));
        });
    }

    fn restart(self, after: i64) {
        self.latest.set(BTreeMap::new());
        self.since.set(after);
    }

    /// The last event that may have changed `topic`.
    pub fn latest(self, topic: Topic) -> i64 {
        self.latest.read().get(&topic).copied().unwrap_or_else(|| self.since.get())
    }
}

/// Calls `take` once for each event after `after`, across lost connections, until the view goes.
/// `quiet` leaves out receipts, and messages outside runs.
pub fn follow(
    project: String,
    after: i64,
    quiet: bool,
    connection: RwSignal<Connection>,
    take: impl Fn(Event) + Copy + 'static,
) {
    Effect::new(move || {
        let api = Api::new(project.clone());
        let (following, handle) = abortable(keep_following(api, after, quiet, connection, take));
        spawn_local(async move { following.await.unwrap_or_default() });
        on_cleanup(move || handle.abort());
    });
}

async fn keep_following(
    api: Api,
    mut cursor: i64,
    quiet: bool,
    connection: RwSignal<Connection>,
    take: impl Fn(Event),
) {
    let mut retries = Retries::default();
    loop {
        let path =
            paths::project_api(&api.project, &format!("events?after={cursor}&quiet={quiet}"));
        if let Some(mut socket) = connect(&path).await {
            connection.set(Connection::Open);
            retries = Retries::default();
            while let Some(Ok(Message::Text(json))) = socket.next().await {
                // An event that we cannot read comes from a newer server, which has a newer page.
                let Ok(event) = serde_json::from_str::<Event>(&json) else { return reload() };
                cursor = event.seq;
                take(event);
            }
        } else if cannot_resume(api.clone(), cursor).await {
            return reload();
        }
        connection.set(Connection::Lost);
        retries.pause().await;
    }
}

#[derive(Default)]
pub(super) struct Retries(u32);

impl Retries {
    pub async fn pause(&mut self) {
        self.0 = (self.0 * 2).clamp(FIRST_RETRY_MILLIS, LATER_RETRIES_MILLIS);
        TimeoutFuture::new(self.0).await;
    }
}

pub(super) async fn connect(path: &str) -> Option<WebSocket> {
    let origin = window().location().origin().ok()?.replacen("http", "ws", 1);
    let mut socket = WebSocket::open(&format!("{origin}{path}")).ok()?;
    // Readiness alone would not wake for a socket that closes, with no error, before it has opened.
    poll_fn(|context| match futures::SinkExt::poll_ready_unpin(&mut socket, context) {
        Poll::Pending => socket.poll_next_unpin(context).map(drop),
        Poll::Ready(_) => Poll::Ready(()),
    })
    .await;
    matches!(socket.state(), State::Open).then_some(socket)
}

/// A socket does not say why it failed, so this asks: signed out, or a log that is not ours?
async fn cannot_resume(mut api: Api, cursor: i64) -> bool {
    match api.get::<IgnoredAny>("members").await {
        Ok(_) => api.seq.is_some_and(|last| last < cursor),
        Err(error) => error.code != Code::Unavailable,
    }
}

pub fn reload() {
    let _ = window().location().reload();
}

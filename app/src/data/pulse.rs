//! Follows what needs the person, in all projects, from whichever page is open.

use baton_model::attention::{Attention, Need};
use baton_model::error::Code;
use baton_model::project::ProjectSummary;
use baton_model::{Result, paths};
use futures::StreamExt;
use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos::wasm_bindgen::JsCast;
use leptos::wasm_bindgen::closure::Closure;
use serde::{Deserialize, Serialize};
use web_sys::{Notification, NotificationOptions, NotificationPermission};

use super::live::{Retries, connect, reload};
use super::{Api, Connection, Screen, Topic};

/// More at once would be noise, and the tab's title has the count.
const NOTIFIED_AT_ONCE: usize = 3;
const BEATS_AT_ONCE: usize = 1000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Everything {
    pub projects: Vec<ProjectSummary>,
    pub attention: Attention,
}

impl Screen for Everything {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let (projects, attention) =
            futures::try_join!(api.get_global("projects"), api.get_global("attention"))?;
        Ok(Self { projects, attention })
    }
}

#[derive(Clone, Copy)]
pub struct Pulse {
    pub connection: RwSignal<Connection>,
    /// Absent until the browser has asked.
    pub latest: RwSignal<Option<Everything>>,
}

impl Pulse {
    pub fn provide() {
        let pulse =
            Self { connection: RwSignal::new(Connection::Opening), latest: RwSignal::default() };
        Effect::new(move || spawn_local(pulse.keep_following(Api::new(String::new()))));
        provide_context(pulse);
    }

    pub fn count(self) -> Option<i64> {
        self.latest.read().as_ref().map(|it| it.attention.count).filter(|&count| count > 0)
    }

    async fn keep_following(self, mut api: Api) {
        let mut retries = Retries::default();
        loop {
            if let Some(socket) = connect(&paths::api("pulse")).await {
                // One reading answers all that came during the last, so a slow tab builds no backlog.
                let mut beats = socket.ready_chunks(BEATS_AT_ONCE);
                while beats.next().await.is_some_and(|all| all.iter().all(|it| it.is_ok())) {
                    let Ok(fresh) = Everything::load(&mut api, (), None).await else { break };
                    retries = Retries::default();
                    self.take(fresh);
                }
            } else if Everything::load(&mut api, (), None)
                .await
                .is_err_and(|it| it.code == Code::Unauthenticated)
            {
                return reload();
            }
            self.connection.set(Connection::Lost);
            retries.pause().await;
        }
    }

    fn take(self, fresh: Everything) {
        if let Some(before) = &*self.latest.read_untracked() {
            let known: Vec<String> = before.attention.needs.iter().map(Need::key).collect();
            let new = fresh.attention.needs.iter().filter(|it| !known.contains(&it.key()));
            new.take(NOTIFIED_AT_ONCE).for_each(notify);
        }
        self.latest.set(Some(fresh));
        self.connection.set(Connection::Open);
    }
}

/// Absent where the browser has no notifications, as on a phone.
pub fn notification_permission() -> Option<NotificationPermission> {
    window().get("Notification").map(|_| Notification::permission())
}

fn notify(need: &Need) {
    if notification_permission() != Some(NotificationPermission::Granted)
        || document().has_focus() == Ok(true)
    {
        return;
    }
    let options = NotificationOptions::new();
    options.set_body(&need.about);
    // So that several tabs show it once.
    options.set_tag(&need.key());
    let page = need.task.map_or("/".to_owned(), |task| paths::task_page(&need.project, task));
    let open =
        Closure::once_into_js(move || drop((window().focus(), window().location().assign(&page))));
    if let Ok(shown) =
        Notification::new_with_options(&format!("{}: {}", need.project, need.title), &options)
    {
        shown.set_onclick(Some(open.unchecked_ref()));
    }
}

//! Loads a screen's data before it is drawn, and again whenever the log says that it is stale.

use baton_model::Result;
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Api, Connection, CurrentProject, Live, Topic};
use crate::components::LoadFailure;

/// However fast events come, a screen is read again only this often.
const REST_MILLIS: u32 = 100;
const RETRY_MILLIS: u32 = 2000;

pub trait Screen: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The part of the address that says which data.
    type Key: Clone + PartialEq + Send + Sync + 'static;

    fn topic(key: &Self::Key) -> Option<Topic>;

    /// `shown` is what is on screen now, from which costly parts can be kept.
    fn load(
        api: &mut Api,
        key: Self::Key,
        shown: Option<Self>,
    ) -> impl Future<Output = Result<Self>> + Send;
}

/// Data that includes the events up to `seq`.
pub struct Snapshot<T: 'static> {
    pub data: RwSignal<T>,
    pub seq: i64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Loaded<T> {
    data: T,
    seq: i64,
}

async fn read<T: Screen>(mut api: Api, key: T::Key, shown: Option<T>) -> Result<Loaded<T>> {
    let data = T::load(&mut api, key, shown).await?;
    Ok(Loaded { data, seq: api.seq.unwrap_or(0) })
}

/// Draws once for each key. Later changes go through the signal, so that what a person has
/// opened, selected or typed stays as it is.
pub fn screen<T: Screen>(
    key: impl Fn() -> T::Key + Send + Sync + 'static,
    draw: fn(RwSignal<T>) -> AnyView,
) -> AnyView {
    load(
        key,
        move |snapshot| draw(snapshot.data),
        |error| view! { <LoadFailure error /> }.into_any(),
    )
}

pub fn load<T: Screen>(
    key: impl Fn() -> T::Key + Send + Sync + 'static,
    draw: impl Fn(Snapshot<T>) -> AnyView + Copy + Send + Sync + 'static,
    draw_failure: fn(baton_model::Error) -> AnyView,
) -> AnyView {
    let project = use_context::<CurrentProject>();
    let source = Memo::new(move |_| (project.map(|it| it.0.get()).unwrap_or_default(), key()));
    let first = Resource::new(
        move || source.get(),
        |(project, key)| read::<T>(Api::new(project), key, None),
    );
    let content = move || {
        Suspend::new(async move {
            match first.await {
                Ok(Loaded { data, seq }) => {
                    let data = RwSignal::new(data);
                    keep_fresh(data, seq, source.get_untracked());
                    draw(Snapshot { data, seq })
                }
                Err(error) => draw_failure(error),
            }
        })
    };
    view! { <Transition>{content}</Transition> }.into_any()
}

fn keep_fresh<T: Screen>(data: RwSignal<T>, seq: i64, (project, key): (String, T::Key)) {
    let (Some(live), Some(topic)) = (use_context::<Live>(), T::topic(&key)) else { return };
    let (seq, busy) = (RwSignal::new(seq), RwSignal::new(false));
    Effect::new(move || {
        if busy.get()
            || live.connection.get() != Connection::Open
            || live.latest(topic) <= seq.get()
        {
            return;
        }
        busy.set(true);
        let fresh = read(Api::new(project.clone()), key.clone(), Some(data.get_untracked()));
        spawn_local(async move {
            let fresh = fresh.await;
            let rest = if fresh.is_ok() { REST_MILLIS } else { RETRY_MILLIS };
            if let Ok(fresh) = fresh {
                data.try_set(fresh.data);
                seq.try_set(fresh.seq);
            }
            TimeoutFuture::new(rest).await;
            busy.try_set(false);
        });
    });
}

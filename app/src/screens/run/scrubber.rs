//! Goes back to any moment of the run, and plays it from there.

use baton_model::paths;
use icondata_lu::{LuGitFork, LuPause, LuPlay};
use leptos::prelude::*;

use super::View;
use crate::components::{Button, Icon, duration, every};
use crate::data::{Browser, CurrentProject};

const STEP_MILLIS: u64 = 600;

pub fn scrubber(view: View) -> AnyView {
    // What was written at one time is one moment, known by its last event.
    let moments = Memo::new(move |_| {
        let events = &view.page.read().history.events;
        Vec::from_iter(
            events.chunk_by(|one, next| one.at == next.at).filter_map(|it| Some(it.last()?.seq)),
        )
    });
    let last = move || moments.read().len().saturating_sub(1);
    let place = move || {
        view.at.get().map_or_else(last, |seq| {
            moments.read().partition_point(|&it| it <= seq).saturating_sub(1)
        })
    };
    let go_to = move |place: usize| {
        view.at.set(moments.read_untracked().get(place).copied().filter(|_| place < untrack(last)))
    };
    let is_playing = RwSignal::new(false);
    every(STEP_MILLIS, move || {
        if is_playing.get_untracked() {
            go_to(untrack(place) + 1);
            is_playing.set(view.at.get_untracked().is_some());
        }
    });
    let play = move || {
        view.at.get_untracked().is_none().then(|| go_to(0));
        is_playing.update(|it| *it = !*it);
    };
    let elapsed = move || {
        duration(
            (view.time() - view.page.read().history.events.first().map_or(0, |it| it.at)).max(0)
                as u64,
        )
    };
    let (browser, has_ended) =
        (expect_context::<Browser>(), Memo::new(move |_| view.run.read().has_ended()));
    let state = move || match view.at.get() {
        Some(_) => format!("Replay, at {}", elapsed()),
        None if has_ended.get() => format!("Ended after {}", elapsed()),
        None => format!("Now, at {}", elapsed()),
    };
    let project = CurrentProject::name();
    let fork = Memo::new(move |_| {
        let (task, handoff) = view.scene.read().handoff?;
        Some(format!("{}/fork?from={handoff}", paths::task_page(&project, task)))
    });
    view! {
        <header class="panel-header">
            <h2>
                "Timeline " <span class="muted" title=move || browser.exact(view.time())>
                    {state}
                </span>
            </h2>
            <div class="actions">
                <a class="button quiet" href=fork hidden=move || fork.read().is_none()>
                    <Icon icon=LuGitFork />
                    "New run from here"
                </a>
                <Button
                    label="Back to now"
                    disabled=Signal::derive(move || view.at.read().is_none())
                    act=move || view.at.set(None)
                />
            </div>
        </header>
        <div class="scrubber">
            <button class="button" disabled=move || !browser.ready.get() on:click=move |_| play()>
                {move || view! { <Icon icon=if is_playing.get() { LuPause } else { LuPlay } /> }}
                {move || if is_playing.get() { "Hold" } else { "Replay" }}
            </button>
            <input
                type="range"
                aria-label="Moment"
                aria-valuetext=state
                disabled=move || !browser.ready.get()
                max=last
                value=untrack(place)
                prop:value=move || {
                    moments.track();
                    place()
                }
                on:input:target=move |event| {
                    is_playing.set(false);
                    event.target().value().parse().into_iter().for_each(go_to);
                }
            />
        </div>
    }
    .into_any()
}

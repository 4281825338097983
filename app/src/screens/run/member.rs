//! One member of the run: its transcripts, and the ways to steer it.

use std::collections::BTreeMap;

use baton_model::access::{BATON, OWNER};
use baton_model::attempt::Attempt;
use baton_model::event::Change;
use baton_model::message::NewMessage;
use baton_model::replay::Doing;
use icondata_lu::{LuPause, LuPlay, LuSend, LuSquare, LuX};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde_json::json;

use super::View;
use crate::components::{Button, Field, Form, Icon, MemberName, Menu, TextArea, plain_options};
use crate::data::{Submit, draft};
use crate::screens::{confirm, route, task, task_page};

pub fn panel(view: View) -> AnyView {
    let chosen = Memo::new(move |_| view.member.get());
    let panel = move |name: String| {
        let content = if [OWNER, BATON].contains(&name.as_str()) {
            waiting_tasks(view)
        } else {
            member(view, name.clone())
        };
        view! {
            <section class="panel stack" aria-label="Member">
                <header class="panel-header">
                    <h2>
                        <MemberName name />
                    </h2>
                    <Button
                        class="quiet square"
                        icon=LuX
                        label="Close"
                        act=move || view.member.set(None)
                    />
                </header>
                {content}
            </section>
        }
        .into_any()
    };
    (move || chosen.get().map(|name| untrack(|| panel(name)))).into_any()
}

fn waiting_tasks(view: View) -> AnyView {
    let links =
        move || {
            let scene = view.scene.read();
            let waiting =
                scene.tasks.values().filter(|it| it.id == view.root() || it.waits_for_person());
            waiting.map(|it| view! {
                <a href=task_page(
                    it.id,
                )>{format!("Open #{} {}, for its checks and decisions", it.id, it.title)}</a>
            }).collect_view()
        };
    links.into_any()
}

fn member(view: View, name: String) -> AnyView {
    let inner = view
        .run
        .read_untracked()
        .inner
        .get(&name)
        .map(|crew| Vec::from_iter(crew.members().into_iter().map(|it| it.id.clone())));
    let (is_team, names) = (inner.is_some(), inner.unwrap_or_else(|| vec![name.clone()]));
    let name = StoredValue::new(name);
    let attempts = Memo::new(move |_| {
        let events = &view.page.read().history.events[..view.seen.get()];
        let own = events.iter().filter_map(|it| match &it.change {
            Change::AttemptChanged { attempt } if names.contains(&attempt.member) => {
                Some((attempt.id, attempt))
            }
            _ => None,
        });
        BTreeMap::<i64, Attempt>::from_iter(
            BTreeMap::from_iter(own).into_iter().map(|(id, it)| (id, it.clone())),
        )
    });
    let transcript = move |id: i64| {
        let first = attempts.read_untracked()[&id].clone();
        let is_latest = attempts.read_untracked().keys().next_back() == Some(&id);
        task::attempt(
            Memo::new(move |_| attempts.read().get(&id).unwrap_or(&first).clone()),
            is_latest,
        )
    };
    let can_steer =
        Memo::new(move |_| !is_team && view.at.read().is_none() && !view.run.read().has_ended());
    view! {
        <Show when=move || can_steer.get()>{steering(view, name)}</Show>
        <p class="muted" hidden=move || !attempts.read().is_empty()>
            "It has made no attempt yet."
        </p>
        <For
            each=move || Vec::from_iter(attempts.read().keys().rev().copied())
            key=|&id| id
            children=transcript
        />
    }
    .into_any()
}

fn steering(view: View, name: StoredValue<String>) -> AnyView {
    let (submit, project) = (Submit::default(), StoredValue::new(route("")));
    let words = draft(route(&format!("tasks/{} {}", view.root(), name.get_value())), String::new());
    let send = move || {
        let message = NewMessage {
            to: name.get_value(),
            body: words.value.get_untracked(),
            task: Some(untrack(|| team_task(view, name))),
            ..NewMessage::default()
        };
        submit
            .post(project.get_value() + "messages", &message, move |_: IgnoredAny| words.discard());
    };
    let held = Memo::new(move |_| {
        view.scene
            .read()
            .doings()
            .remove(name.read_value().as_str())
            .map(|(task, doing)| (task, doing == Doing::Stopped))
    });
    let controls = move |(task, is_stopped): (i64, bool)| {
        let post = move |verb: &str, body| {
            submit.post(
                format!("{}tasks/{task}/{verb}", project.get_value()),
                &body,
                |_: IgnoredAny| (),
            )
        };
        let (label, verb, icon) =
            if is_stopped { ("Resume", "resume", LuPlay) } else { ("Pause", "pause", LuPause) };
        let stop = move || {
            let what = if task == view.root() {
                "The whole run is canceled"
            } else {
                "Its subtask is canceled"
            };
            confirm(&format!("Stop {}? {what}, and cannot be resumed.", name.get_value()))
                .then(|| post("cancel", json!({})));
        };
        let others = view
            .run
            .get_untracked()
            .team
            .members
            .into_iter()
            .map(|it| it.id)
            .filter(|it| *it != *name.read_value());
        let options = plain_options(Some("Give its work to…"), others);
        view! {
            <Button icon label act=move || post(verb, json!({})) />
            <Button class="danger" icon=LuSquare label="Stop" act=stop />
            {(options.len() > 1)
                .then(|| {
                    view! {
                        <Menu
                            label="Give its work to"
                            options
                            choose=move |to: String| post("reassign", json!({ "to": to }))
                        />
                    }
                })}
        }
        .into_any()
    };
    view! {
        <Form class="stack" submit on_submit=send>
            <Field label="Steer it">
                <TextArea
                    value=words.value
                    rows=2
                    placeholder="It hears this in mid-turn if its CLI can, and otherwise next"
                />
            </Field>
            <div class="actions steering">
                <button
                    class="button primary"
                    disabled=move || words.value.read().trim().is_empty()
                >
                    <Icon icon=LuSend />
                    "Send"
                </button>
                {move || held.get().map(controls)}
            </div>
        </Form>
    }
    .into_any()
}

/// The task whose messages the member reads. A team within the team has its own.
fn team_task(view: View, name: StoredValue<String>) -> i64 {
    let scene = view.scene.read();
    let own = scene.doings().get(name.read_value().as_str()).map_or(view.root(), |it| it.0);
    let above = |task: &&baton_model::task::Task| {
        scene.tasks.get(&task.parent?).filter(|it| it.team == task.team)
    };
    std::iter::successors(scene.tasks.get(&own), above).last().map_or(view.root(), |it| it.id)
}

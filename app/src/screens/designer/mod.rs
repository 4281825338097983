//! Who is in this team, and how does work go through it?

mod calling;
mod canvas;
mod design;
mod inspector;
mod library;
mod member;
mod pattern;
mod rival;
mod rules;
mod undo;
mod yaml;

use baton_model::project::ProjectSummary;
use baton_model::runtime::Runtime;
use baton_model::task::TaskDetail;
use baton_model::team::Team;
use baton_model::{Error, Result, paths};
use icondata_lu::{LuFlaskConical, LuRedo2, LuUndo2};
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use self::design::{Design, Piece};
use self::rival::Rival;
use self::undo::Undo;
use self::yaml::Yaml;
use super::teams::{Roster, rehearsal};
use super::{navigator, page, route};
use crate::components::{Button, Form, LoadFailure, Title, listen, typing_in};
use crate::data::{Api, CurrentProject, Screen, Submit, Topic, draft, screen};

/// What a team can be made of.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Stock {
    roster: Roster,
    installed: Vec<Runtime>,
    target: Option<String>,
}

impl Screen for Stock {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        Some(Topic::Teams)
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let (mut second, mut third) = (api.clone(), api.clone());
        let (roster, installed, summary) = futures::try_join!(
            Roster::load(api, (), None),
            second.get("runtimes"),
            third.get::<ProjectSummary>("summary")
        )?;
        Ok(Self { roster, installed, target: summary.project.target })
    }
}

#[component]
pub fn Designer() -> impl IntoView {
    screen(
        || (),
        |stock: RwSignal<Stock>| {
            let query = use_query_map();
            let asked =
                Memo::new(move |_| ["team", "copy", "peer"].map(|key| query.read().get(key)));
            let content = move || {
                let [name, copy, peer] = asked.get();
                let Some(wanted) = name.as_ref().or(copy.as_ref()) else {
                    return untrack(|| designer(stock, None, None, peer));
                };
                match stock.with_untracked(|it| it.roster.all()).into_iter().find(|team| team.name == *wanted) {
                    Some(team) if name.is_none() => {
                        untrack(|| designer(stock, Some(Team { name: format!("{wanted}-copy"), ..team }), None, peer))
                    }
                    Some(team) => untrack(|| designer(stock, Some(team), name, peer)),
                    None => view! { <LoadFailure error=Error::not_found(format!("No team is named '{wanted}'.")) /> }.into_any(),
                }
            };
            content.into_any()
        },
    )
}

/// `name` is the one that the team has now, if it can be run already.
fn designer(
    stock: RwSignal<Stock>,
    start: Option<Team>,
    name: Option<String>,
    peer: Option<String>,
) -> AnyView {
    let (submit, go, address) = (Submit::default(), navigator(), route("teams"));
    let is_own = move |name: &String| {
        stock.read_untracked().roster.teams.iter().any(|own| own.name == *name)
    };
    let saved_name = name.clone().filter(is_own);
    let verb = if saved_name.is_some() { "Edit" } else { "Adapt" };
    let title = name.as_ref().map_or("New team".to_owned(), |name| format!("{verb} {name}"));
    let start = start.unwrap_or_else(|| {
        let mut team = Team {
            name: "build-and-review".to_owned(),
            checks: vec![String::new()],
            ..Team::default()
        };
        for piece in [
            peer.clone().map_or(Piece::Role("engineer".into()), Piece::Peer),
            Piece::Role("reviewer".into()),
        ] {
            team.members.push(piece.member(&team, &stock.read_untracked()));
        }
        team
    });
    let key = format!("{address} {title} {} {peer:?}", start.name);
    let form = draft(key.clone(), start);
    let (design, rival) =
        (Design::new(form.value, stock), Rival::watch(&key, stock, saved_name.clone()));
    let (undo, yaml, teams_page, run_page) =
        (Undo::follow(design.team), Yaml::follow(&key, design), page("teams"), page("runs/new"));

    let discard = move || {
        form.discard();
        yaml.discard();
        rival.forget();
    };

    // What is typed in the YAML view is the newer, until the team has been read from it.
    let finished = move || {
        submit.error.set(yaml.obstacle());
        yaml.obstacle().is_none().then(|| untrack(|| design.finished()))
    };
    let save = move || {
        let Some(team) = finished() else { return };
        if is_own(&team.name) && saved_name.as_ref() != Some(&team.name) {
            return submit.error.set(Some(format!("Another team is named '{}'.", team.name)));
        }
        if rival.is_unsettled() {
            return submit.error.set(Some("Choose which version to keep first.".to_owned()));
        }
        let next = match saved_name {
            Some(_) => teams_page.clone(),
            None => format!("{run_page}?team={}", paths::encode(&team.name)),
        };
        submit.post(address.clone(), &team, move |_: Team| {
            discard();
            go(next);
        });
    };
    let (runs, project) = (route("runs"), CurrentProject::name());
    let rehearse = move || {
        let (Some(team), project) = (finished(), project.clone()) else { return };
        submit.post(runs.clone(), &rehearsal(team), move |started: TaskDetail| {
            go(paths::task_page(&project, started.task.id) + "/run")
        });
    };
    let keys = move |event: KeyboardEvent| {
        if (event.ctrl_key() || event.meta_key())
            && event.key().eq_ignore_ascii_case("z")
            && typing_in().is_none()
        {
            event.prevent_default();
            if event.shift_key() { undo.redo() } else { undo.undo() }
        }
    };
    // On the window, since a removed member takes the focus with it.
    listen(leptos::ev::keydown, keys);
    view! {
        <Title text=title.clone() />
        <Form class="designer" submit on_submit=save>
            <header class="page-header">
                <h1>{title}</h1>
                <div class="actions">
                    <Button
                        class="quiet square"
                        icon=LuUndo2
                        label="Undo"
                        disabled=undo.has_no_past
                        act=move || undo.undo()
                    />
                    <Button
                        class="quiet square"
                        icon=LuRedo2
                        label="Redo"
                        disabled=undo.has_no_future
                        act=move || undo.redo()
                    />
                    <a class="button quiet" href=page("teams") on:click=move |_| discard()>
                        "Cancel"
                    </a>
                    <Button icon=LuFlaskConical label="Rehearse" act=rehearse />
                    <button class="button primary">"Save team"</button>
                </div>
            </header>
            {rival.notice(design.team)}
            <div class="designer-panes">
                {library::library(design)} {canvas::canvas(design)}
                {inspector::inspector(design, yaml, submit)}
            </div>
        </Form>
        {name
            .map(|name| {
                view! {
                    <section class="content stack" aria-label="Call it">
                        <h2>"Call it"</h2>
                        {calling::calling(
                            name,
                            Memo::new(move |_| stock.read().roster.shares.clone()),
                        )}
                    </section>
                }
            })}
    }
    .into_any()
}

//! What a person can do with a task that has no run under way.

use baton_model::board::TaskEdit;
use baton_model::task::{Status, Task, TaskDetail};
use icondata_lu::LuPlay;
use leptos::prelude::*;

use super::callout::{callout, said};
use super::details::Edits;
use crate::components::{ContractWarning, Field, Form, Icon, Select};
use crate::screens::crews::{self, Crews};

/// As much of the task as decides what is offered.
#[derive(Clone, PartialEq)]
pub struct Standing {
    status: Status,
    is_unstarted: bool,
    needs_person: bool,
    given_to: Option<String>,
    words: Option<String>,
}

impl Standing {
    pub fn of(task: &Task) -> Self {
        let words = task.reason.clone().or(task.result.clone());
        Self {
            status: task.status,
            is_unstarted: task.is_unstarted(),
            needs_person: task.needs_person(),
            given_to: task.given_to.clone(),
            words,
        }
    }
}

pub fn steering(standing: Standing, detail: Memo<TaskDetail>, crews: Crews) -> AnyView {
    let Standing { status, is_unstarted, needs_person, given_to, words } = standing;
    let edits = Edits::new(detail.read_untracked().task.id);
    let button = move |label: &'static str, edit: TaskEdit| {
        view! {
            <button type="button" class="button" on:click=move |_| edits.send(edit.clone())>
                {label}
            </button>
        }
    };
    let to = |status| TaskEdit { status: Some(status), ..TaskEdit::default() };
    let (done, take_back) =
        (("Mark as done", to(Status::Done)), ("Take it back", crews::hand_to("")));
    let claiming = format!(
        "Give it to someone, or a member takes it with `baton task claim {} --as NAME`.",
        detail.read_untracked().task.id
    );
    let by_member = "No team runs this task, so Baton has no diff or checks for it.";
    let (title, about, moves) = match (status, &given_to) {
        (_, Some(name)) if is_unstarted => (
            format!("Given to {name}"),
            "It starts by itself when it is ready and there is room.",
            vec![take_back],
        ),
        (Status::Blocked, Some(_)) => {
            ("It has not started".into(), "", vec![("Try again", to(Status::Open)), take_back])
        }
        (Status::Open, _) => ("Ready to start".into(), claiming.as_str(), vec![done]),
        _ if is_unstarted => ("Not ready yet".into(), "", vec![]),
        (Status::InProgress, _) => {
            ("Under way".into(), by_member, vec![done, ("Open it to anyone", to(Status::Open))])
        }
        (Status::InReview, _) => (
            "Marked as ready for review".into(),
            by_member,
            vec![
                done,
                ("Put back in progress", to(Status::InProgress)),
                ("Open it to anyone", to(Status::Open)),
            ],
        ),
        (Status::Blocked, _) => (
            "Marked as blocked".into(),
            "",
            vec![
                ("Put back in progress", to(Status::InProgress)),
                ("Open it to anyone", to(Status::Open)),
            ],
        ),
        (Status::Done | Status::Failed | Status::Canceled, _) => {
            (crate::components::status_label(status).into(), "", vec![("Reopen", to(Status::Open))])
        }
    };

    let about = Some(about.to_owned()).filter(|it| !it.is_empty());
    let choice = RwSignal::new(String::new());
    let contract = Memo::new(move |_| detail.read().packet.contract.clone());
    let giving = (is_unstarted && given_to.is_none()).then(|| {
        let label = move || match crews::hand_to(&choice.read()).assignee {
            Some(member) if !member.is_empty() => "Assign",
            _ if status == Status::Open => "Start",
            _ => "Start when ready",
        };
        view! {
            <Field label="Give it to">
                <Select
                    options=crews.options("Choose a team, role or member", true)
                    value=choice
                    set=move |name| choice.set(name)
                />
            </Field>
            <button class="button primary" disabled=move || choice.read().is_empty()>
                <Icon icon=LuPlay />
                {label}
            </button>
        }
    });
    let form = view! {
        <Form
            class="stack"
            submit=edits.submit
            on_submit=move || edits.send(crews::hand_to(&choice.get_untracked()))
        >
            {words.map(said)}
            {about.map(said)}
            {is_unstarted.then(|| view! { <ContractWarning contract /> })}
            <div class="inline-fields">
                {giving} {moves.into_iter().map(|(label, edit)| button(label, edit)).collect_view()}
            </div>
        </Form>
    };
    callout(
        if is_unstarted && !needs_person { Status::Open } else { status },
        &title,
        form.into_any(),
    )
}

//! Queues a run for each GitHub issue that a search finds.

use baton_model::github::{Batch, BatchIssue, IssueImport};
use baton_model::task::{Give, Status};
use baton_model::text::count;
use icondata_lu::LuPlay;
use leptos::prelude::*;

use crate::components::{Button, Field, Form, Select, TextInput};
use crate::data::Submit;
use crate::screens::crews::Crews;
use crate::screens::task::callout;
use crate::screens::{page, route};

pub fn issues(crews: Signal<Crews>) -> AnyView {
    let (submit, address, summary) = (
        Submit::default(),
        StoredValue::new(route("import/github")),
        StoredValue::new(page("summary")),
    );
    let (query, team) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    // With the choices that it is for, so that a budget for others is never confirmed.
    let outcome = RwSignal::new(None::<((String, String), Batch)>);
    let send = move |confirmed: Option<Vec<u64>>| {
        let (query, to) = (query.get_untracked(), team.get_untracked());
        let request = IssueImport {
            query: query.clone(),
            give: Give { to: to.clone(), ..Give::default() },
            confirmed,
        };
        submit.post(address.get_value(), &request, move |batch| {
            outcome.set(Some(((query, to), batch)))
        });
    };
    let result = move || {
        let (_, batch) = outcome.get().filter(|(asked, _)| *asked == (query.get(), team.get()))?;
        let known = (batch.known > 0).then(|| view! { <p class="muted">{format!("Already here: {}.", count(batch.known, "issue"))}</p> });
        let (runs, numbers, budget) =
            (count(batch.issues.len(), "run"), batch.numbers(), batch.budget());
        Some(match batch.issues.first().map(|it| it.task) {
            None => callout(
                Status::Open,
                &format!("No new issue of {} matches", batch.repository),
                known.into_any(),
            ),
            Some(Some(_)) => callout(
                Status::Done,
                &format!("Queued {runs}"),
                view! {
                    <a class="button" href=summary.get_value()>
                        "See the summary"
                    </a>
                }
                .into_any(),
            ),
            Some(None) => {
                let line = |BatchIssue { number, title, .. }| {
                    view! {
                        <li>
                            <span class="muted">{format!("#{number} ")}</span>
                            {title}
                        </li>
                    }
                };
                let content = view! {
                    <p role="status">{budget}</p>
                    <Button
                        class="primary"
                        icon=LuPlay
                        label=format!("Start {runs}")
                        act=move || send(Some(numbers.clone()))
                    />
                    {known}
                    <ul>{batch.issues.into_iter().map(line).collect_view()}</ul>
                };
                callout(Status::InReview, &format!("From {}", batch.repository), content.into_any())
            }
        })
    };
    view! {
        <Form class="panel stack" submit on_submit=move || send(None)>
            <h2>"GitHub issues"</h2>
            <p class="muted">
                "One run for each open issue that the search finds, through " <code>"gh"</code>
                ". You see the budget first."
            </p>
            <div class="inline-fields">
                <Field label="Issue search">
                    <TextInput
                        class="mono"
                        placeholder="label:bug no:assignee"
                        value=query
                        set=move |text| query.set(text)
                    />
                </Field>
                <Field label="Team for the issues">
                    <Select
                        options=Signal::derive(move || crews.read().options("Choose one", false))
                        value=team
                        set=move |name| team.set(name)
                    />
                </Field>
                <button class="button" disabled=move || team.read().is_empty()>
                    "Find issues"
                </button>
            </div>
            {result}
        </Form>
    }
    .into_any()
}

//! What the repository suggests, to accept and to try on its target branch.

use baton_model::project::SettingsEdit;
use baton_model::proof::{Proof, tally};
use baton_model::proposal::{Acceptance, Proposal};
use baton_model::runtime::Checkup;
use baton_model::text::{printable, short_commit};
use icondata_lu::{LuCheck, LuListChecks};
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::IgnoredAny;

use super::route;
use crate::components::{Button, Checkbox, Problem, check_result, output};
use crate::data::{Api, CurrentProject, Submit};

/// It is read only in the browser, since the first reading copies the repository.
pub fn proposal(pushes: Signal<bool>) -> AnyView {
    let (submit, found, proof) =
        (Submit::default(), RwSignal::new(Proposal::default()), RwSignal::new(None::<Proof>));
    let (project, address) =
        (StoredValue::new(CurrentProject::name()), StoredValue::new(route("")));
    Effect::new(move || {
        let mut api = Api::new(project.get_value());
        spawn_local(async move {
            match api.get("proposal").await {
                Ok(proposal) => drop(found.try_set(proposal)),
                Err(error) => drop(submit.error.try_set(Some(error.detail))),
            }
        })
    });
    let prove = move || {
        proof.set(None);
        submit
            .post(address.get_value() + "proof", &Checkup::default(), move |it| proof.set(Some(it)))
    };
    let accept = move || {
        let acceptance = Acceptance { digest: found.read_untracked().digest.clone() };
        submit.post(address.get_value() + "proposal", &acceptance, move |_: IgnoredAny| {
            found.write().is_accepted = true;
            prove();
        })
    };
    let offer = move || {
        match found.get() {
        proposal if proposal.digest.is_empty() => None,
        _ if submit.pending.get() => Some(view! {
            <p class="muted" role="status">
                "Running the set-up and the checks on the target branch…"
            </p>
        }.into_any()),
        proposal if proposal.is_accepted || proposal.is_empty() => Some(view! { <Button icon=LuListChecks label="Try the checks on the target" act=prove /> }.into_any()),
        proposal => Some(view! {
            <div class="panel stack">
                <p>"Baton proposes these for this repository. None of it runs until you accept."</p>
                {details(proposal)}
                <Button icon=LuCheck label="Accept, and try them" act=accept />
            </div>
        }.into_any()),
    }
    };
    let outcome = move || {
        let Proof { commit, checks, .. } = proof.get()?;
        let words = format!("{} on {}.", tally(&checks), short_commit(&commit));
        Some(view! {
            <p role="status">{words}</p>
            {checks.into_iter().map(check_result).collect_view()}
        })
    };
    let github = Memo::new(move |_| found.read().github.as_ref().map(|it| it.repository.clone()));
    view! {
        <div class="stack" role="group" aria-label="Proposal">
            {offer}
            {outcome}
            <Problem submit />
            {move || github.get().map(|repository| pull_requests(&repository, pushes, address))}
        </div>
    }
    .into_any()
}

fn details(proposal: Proposal) -> AnyView {
    let line = |(label, text): (&'static str, String)| {
        view! {
            <dt>{label}</dt>
            <dd>
                <code>{printable(&text)}</code>
            </dd>
        }
    };
    let lines = proposal.lines().into_iter().map(line).collect_view();
    let file = |it: baton_model::chain::Writing| {
        view! {
            <details class="fold" open>
                <summary>
                    <code>{printable(&it.path)}</code>
                </summary>
                {output(&it.text.unwrap_or_default())}
            </details>
        }
    };
    view! {
        <dl class="facts">{lines}</dl>
        {proposal.files.into_iter().map(file).collect_view()}
    }
    .into_any()
}

fn pull_requests(repository: &str, pushes: Signal<bool>, address: StoredValue<String>) -> AnyView {
    let submit = Submit::default();
    // A choice that is refused must not look as if it were made.
    let (shown, label) = (
        RwSignal::new(pushes.get_untracked()),
        format!("Push approved work to {repository}, as pull requests"),
    );
    Effect::new(move |_| {
        (!submit.pending.get() && submit.error.read().is_some())
            .then(|| shown.set(pushes.get_untracked()))
    });
    Effect::new(move || shown.set(pushes.get()));
    let set = move |is_wanted| {
        shown.set(is_wanted);
        let edit = SettingsEdit { pull_requests: Some(is_wanted), ..SettingsEdit::default() };
        submit.post(address.get_value() + "settings", &edit, |_: IgnoredAny| ());
    };
    view! {
        <Checkbox label value=shown disabled=submit.pending set />
        <Problem submit />
    }
    .into_any()
}

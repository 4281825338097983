//! Beside the canvas: the team's rules, one member, its brief, or the whole as YAML.

use baton_model::runtime::Runtime;
use baton_model::text::printable;
use leptos::prelude::*;

use super::design::{Design, Tab};
use super::yaml::Yaml;
use super::{member, rules};
use crate::components::MemberName;
use crate::data::Submit;

pub fn inspector(design: Design, yaml: Yaml, submit: Submit) -> AnyView {
    let tab = |(tab, name): (Tab, &'static str)| {
        view! {
            <button
                type="button"
                aria-pressed=move || (design.tab.get() == tab).to_string()
                on:click=move |_| design.tab.set(tab)
            >
                {name}
            </button>
        }
    };
    let shown = Memo::new(move |_| {
        (
            design.tab.get(),
            design.chosen.get().filter(|_| matches!(design.tab.get(), Tab::Member | Tab::Brief)),
        )
    });
    let content = move || {
        let shown = shown.get();
        untrack(|| match shown {
            (Tab::Yaml, _) => yaml.view(submit),
            (Tab::Member, Some(at)) => member::editor(design, at),
            (Tab::Brief, Some(at)) => brief(design, at),
            _ => rules::rules(design.team),
        })
    };
    view! {
        <section class="inspector stack" aria-label="Inspector">
            <div class="segments" role="group" aria-label="Show">
                {[
                    (Tab::Team, "Team"),
                    (Tab::Member, "Member"),
                    (Tab::Brief, "Brief"),
                    (Tab::Yaml, "YAML"),
                ]
                    .map(tab)}
            </div>
            {content}
        </section>
    }
    .into_any()
}

fn brief(design: Design, at: usize) -> AnyView {
    let member =
        Memo::new(move |_| design.team.read().members.get(at).cloned().unwrap_or_default());
    let text = move || match (design.crew(), member.read().runtime()) {
        (_, Runtime::Human) => "A person gets no brief, but the task's page.".to_owned(),
        (_, Runtime::Team) => "Each member of that team gets a brief of its own.".to_owned(),
        (Ok(crew), _) if at < crew.roles.len() => {
            printable(&crew.brief(at, design.stock.read().target.clone()))
        }
        (flawed, _) => {
            format!("There is none until the team is sound: {}", flawed.err().unwrap_or_default())
        }
    };
    view! {
        <h2>{move || view! { <MemberName name=member.get().id /> }}</h2>
        <p class="hint">
            "Word for word, at its first turn. Your task fills in what is in capitals, and handoffs and feedback are added as they come."
        </p>
        <div class="output brief" tabindex="0" role="region" aria-label="Brief">
            {text}
        </div>
    }
    .into_any()
}

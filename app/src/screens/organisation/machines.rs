//! Where is the work being done?

use baton_model::access::{Access, Named, NewToken, Person, Secret};
use baton_model::fleet::{Drain, Fleet, Runner, Server};
use baton_model::project::Stop;
use baton_model::task::Status;
use baton_model::{Result, paths};
use leptos::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{frame, read_again};
use crate::components::{
    Ago, Button, Copyable, Field, Form, Problem, StatusBadge, TextInput, confirm, row, row_action,
    section,
};
use crate::data::{Api, Connection, Pulse, Screen, Submit, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Park {
    me: Person,
    fleet: Fleet,
}

impl Screen for Park {
    type Key = ();

    fn topic((): &()) -> Option<Topic> {
        None
    }

    async fn load(api: &mut Api, (): (), _: Option<Self>) -> Result<Self> {
        let (me, fleet) = futures::try_join!(api.get_global("me"), api.get_global("fleet"))?;
        Ok(Self { me, fleet })
    }
}

#[component]
pub fn Machines() -> impl IntoView {
    frame("Machines", screen(|| (), machines))
}

fn machines(data: RwSignal<Park>) -> AnyView {
    let pulse = expect_context::<Pulse>();
    Effect::new(move || pulse.latest.read().iter().for_each(|_| read_again(data)));
    let is_admin = data.read_untracked().me.rights.access == Some(Access::Admin);
    (runners(data, is_admin), servers(data, is_admin)).into_any()
}

fn runners(data: RwSignal<Park>, is_admin: bool) -> AnyView {
    let (submit, name, command) =
        (Submit::default(), RwSignal::new(String::new()), RwSignal::new(None::<String>));
    let add = move || {
        let request = NewToken {
            runner: Some(name.get_untracked().trim().to_owned()),
            ..NewToken::default()
        };
        submit.post(paths::api("tokens"), &request, move |Secret { secret }| {
            let url = window().location().origin().unwrap_or_default();
            command.set(Some(format!("BATON_TOKEN={secret} baton runner --url {url}")));
            name.set(String::new());
        });
    };
    let park = Memo::new(move |_| data.get());
    let list = move || {
        park.read()
            .fleet
            .runners
            .iter()
            .map(|it| runner(data, &park.read(), it, submit))
            .collect_view()
    };
    let start = |text: String| {
        view! {
            <p>"Run this on that machine. The token is shown only once."</p>
            <Copyable label="The runner's command" text />
        }
    };
    let form = view! {
        <Form class="stack" submit on_submit=add>
            <ul
                class="rows"
                aria-label="Runners"
                hidden=move || park.read().fleet.runners.is_empty()
            >
                {list}
            </ul>
            <p class="muted" hidden=move || !park.read().fleet.runners.is_empty()>
                "There are none, so members work on the server."
            </p>
            <div class="inline-fields" hidden=!is_admin>
                <Field label="New runner">
                    <TextInput
                        placeholder="build-1"
                        required=true
                        value=name
                        set=move |text| name.set(text)
                    />
                </Field>
                <button class="button">"Add runner"</button>
            </div>
            {move || command.get().map(start)}
        </Form>
    };
    section(
        "Runners",
        "A member works on a runner that has its agent CLI, and on the server if there is none.",
        form,
    )
}

fn runner(data: RwSignal<Park>, Park { me, fleet }: &Park, it: &Runner, submit: Submit) -> AnyView {
    let Runner { name, project, offer, draining, since, .. } = it.clone();
    let standing = match fleet.state_of(it) {
        "offline" => (Status::Failed, "Offline"),
        "draining" => (Status::Blocked, "Draining"),
        "drained" => (Status::Canceled, "Drained"),
        "working" => (Status::InProgress, "Working"),
        _ => (Status::Done, "Idle"),
    };
    let attempts = Vec::from_iter(fleet.attempts.iter().filter(|attempt| attempt.runner == name));
    let clis = offer.clis.iter().map(|it| it.title().to_owned());
    let facts = [offer.host, format!("{} of {}", attempts.len(), offer.capacity)]
        .into_iter()
        .chain(clis)
        .chain(offer.labels);
    let facts = facts
        .chain(project.as_ref().map(|it| format!("only for {it}")))
        .chain((!offer.protection.confined).then(|| "not confined".to_owned()));
    let link = |it: &&baton_model::fleet::Posting| {
        view! {
            " · "
            <a href=paths::task_page(
                &it.project,
                it.task,
            )>{format!("{} on {} #{}", it.member, it.project, it.task)}</a>
        }
    };
    let verb = if it.server.is_some() { " · connected " } else { " · last heard of " };
    let about = (
        Vec::from_iter(facts).join(" · "),
        verb,
        view! { <Ago at=since /> },
        attempts.iter().map(link).collect_view(),
    );

    let (drain, named) =
        (Drain { name: name.clone(), draining: !draining }, Named { name: name.clone() });
    let drain = move || {
        submit.post(paths::api("runners/drain"), &drain, move |_: IgnoredAny| read_again(data))
    };
    let remove = move || {
        submit.post(paths::api("runners/remove"), &named, move |_: IgnoredAny| read_again(data))
    };
    let actions = (me.rights.within(project.as_deref()) == Some(Access::Admin)).then(|| {
        let drain = view! { <Button class="quiet" label=if draining { "Resume" } else { "Drain" } act=drain /> };
        (drain, row_action("Remove", &name, "Its tokens end, and its attempts are run elsewhere.", remove))
    });
    row(name, about.into_any(), (view! { <StatusBadge standing /> }, actions))
}

fn servers(data: RwSignal<Park>, is_admin: bool) -> AnyView {
    let server = |Server { host, pid, version, started_at, leads, .. }| {
        let leads = if leads.is_empty() { "no project".to_owned() } else { leads.join(", ") };
        let about = (
            format!("Baton {version} · pid {pid} · leads {leads} · started "),
            view! { <Ago at=started_at /> },
        );
        row(host, about, ())
    };
    let (submit, has_stopped) = (Submit::default(), RwSignal::new(false));
    let stop = move || {
        if confirm("Stop the server? Runs go on when it is started again, which takes a terminal.")
        {
            let stopped = move |_: IgnoredAny| has_stopped.set(true);
            submit.post(paths::api("server/stop"), &Stop::default(), stopped);
        }
    };
    let is_lost = {
        let connection = expect_context::<Pulse>().connection;
        move || connection.get() != Connection::Open
    };
    let content = view! {
        <ul class="rows" aria-label="Servers">
            {move || data.get().fleet.servers.into_iter().map(server).collect_view()}
        </ul>
        <div class="actions" hidden=!is_admin>
            <a class="button" href=paths::api("backup") download="">
                "Download a backup"
            </a>
            <Button class="danger" label="Stop this server" act=stop />
        </div>
        <p role="status" hidden=move || !(has_stopped.get() && is_lost())>
            "It has stopped. Run "
            <code>"baton"</code>
            " on its machine to start it again."
        </p>
        <Problem submit />
    };
    section(
        "Servers",
        "The one that leads a project runs its checks, merges and schedules. If it goes, another takes over.",
        content,
    )
}

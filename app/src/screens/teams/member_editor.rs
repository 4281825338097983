use baton_model::runtime::Runtime;
use baton_model::team::{Team, TeamMember};
use icondata_lu::{LuArrowUp, LuX};
use leptos::prelude::*;

use super::Roster;
use crate::components::{Checkbox, Field, Icon, Mark, Select, TextInput};

/// Named after its role, with a number if that is taken.
pub fn new_member(role: &str, others: &[TeamMember]) -> TeamMember {
    let mut names =
        [role.to_owned()].into_iter().chain((2..).map(|number| format!("{role}-{number}")));
    TeamMember {
        id: names.find(|name| others.iter().all(|other| other.id != *name)).unwrap_or_default(),
        role: role.to_owned(),
        runtime: Some(Runtime::Claude),
        ..TeamMember::default()
    }
}

#[component]
pub fn MemberEditor(team: RwSignal<Team>, at: usize, roster: RwSignal<Roster>) -> impl IntoView {
    // A row is read once more after its member is removed.
    let read = move |get: fn(&TeamMember) -> String| {
        Memo::new(move |_| team.read().members.get(at).map(get).unwrap_or_default())
    };
    let write = move |set: fn(&mut TeamMember, String)| {
        move |text| set(&mut team.write().members[at], text)
    };
    let (name, role, runtime) =
        (read(|it| it.id.clone()), read(|it| it.role.clone()), read(|it| it.runtime().to_string()));
    let kind = move || runtime.read().parse().unwrap_or(Runtime::Claude);

    let role_options: Vec<_> =
        roster.read_untracked().roles.iter().map(|it| (it.name.clone(), it.name.clone())).collect();
    let runtime_options: Vec<_> =
        Runtime::ALL.iter().map(|&it| (it.to_string(), it.title().to_owned())).collect();
    let about = move || {
        let roster = roster.read();
        let role = roster.roles.iter().find(|it| it.name == *role.read())?;
        Some(match (kind(), kind().abilities()) {
            (Runtime::Human, _) => {
                format!("{} The run waits for a person's answer.", role.description)
            }
            (_, None) => format!("{} A whole team does it, as a subtask.", role.description),
            (Runtime::Command, _) => {
                format!("{} Your command gets the brief on stdin.", role.description)
            }
            (_, Some(can)) => format!(
                "{} Tools ({}): {}. Usage: {}.",
                role.description,
                can.tools,
                role.tools.join(", "),
                can.usage
            ),
        })
    };
    let agents_settings = move || {
        let others = Runtime::ALL
            .iter()
            .filter(|it| it.cli().is_some())
            .map(|it| (it.to_string(), it.title().to_owned()));
        let options: Vec<_> =
            [(String::new(), "Nothing".to_owned())].into_iter().chain(others).collect();
        (kind().cli().is_some() || kind() == Runtime::Acp).then(|| {
            view! {
                <Field label="Falls back on">
                    <Select
                        options
                        value=read(|it| it.fallback.map(|it| it.to_string()).unwrap_or_default())
                        set=write(|it, word| {
                            (it.fallback, it.fallback_model) = (word.parse().ok(), None);
                        })
                    />
                </Field>
                <Checkbox
                    label="Asks before each command"
                    value=Signal::derive(move || {
                        team.read().members.get(at).is_some_and(|it| it.asks)
                    })
                    set=move |asks| team.write().members[at].asks = asks
                />
            }
        })
    };
    let setting = move || match kind() {
        Runtime::Human => ().into_any(),
        Runtime::Team => {
            let names =
                roster.read_untracked().all().into_iter().map(|it| (it.name.clone(), it.name));
            let options: Vec<_> =
                [(String::new(), "Choose a team".to_owned())].into_iter().chain(names).collect();
            view! {
                <Field label="Team">
                    <Select
                        options
                        value=read(|it| it.team.clone().unwrap_or_default())
                        set=write(|it, name| it.team = Some(name).filter(|name| !name.is_empty()))
                    />
                </Field>
            }
            .into_any()
        }
        Runtime::Command | Runtime::Acp => view! {
            <Field label="Command">
                <TextInput
                    class="mono"
                    placeholder="./work.sh"
                    required=true
                    value=read(|it| shell_line(&it.command))
                    set=write(|it, line| it.command = vec!["sh".into(), "-c".into(), line])
                />
            </Field>
        }
        .into_any(),
        _ => view! {
            <Field label="Model">
                <TextInput
                    placeholder="Its default"
                    value=read(|it| it.model.clone().unwrap_or_default())
                    set=write(|it, model| {
                        it.model = Some(model).filter(|model| !model.trim().is_empty());
                    })
                />
            </Field>
        }
        .into_any(),
    };
    let set_runtime = write(|it, word| {
        *it = TeamMember {
            id: it.id.clone(),
            role: it.role.clone(),
            runtime: word.parse().ok(),
            ..TeamMember::default()
        }
    });
    view! {
        <div class="panel member-editor" role="group" aria-label=format!("Member {}", at + 1)>
            <header>
                {move || view! { <Mark name=name.get() /> }} <p class="muted">{about}</p>
                <button
                    type="button"
                    class="button quiet square"
                    aria-label="Move earlier"
                    disabled=at == 0
                    on:click=move |_| team.write().members.swap(at - 1, at)
                >
                    <Icon icon=LuArrowUp />
                </button>
                <button
                    type="button"
                    class="button quiet square"
                    aria-label="Remove this member"
                    on:click=move |_| drop(team.write().members.remove(at))
                >
                    <Icon icon=LuX />
                </button>
            </header>
            <Field label="Name">
                <TextInput required=true value=name set=write(|it, name| it.id = name) />
            </Field>
            <Field label="Role">
                <Select options=role_options value=role set=write(|it, role| it.role = role) />
            </Field>
            <Field label="Runtime">
                <Select options=runtime_options value=runtime set=set_runtime />
            </Field>
            {setting}
            {agents_settings}
        </div>
    }
    .into_any()
}

/// The form takes a line for the shell, where a team file may have a list of arguments.
fn shell_line(command: &[String]) -> String {
    match command {
        [shell, flag, line] if shell == "sh" && flag == "-c" => line.clone(),
        words => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
    }
}

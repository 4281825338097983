use baton_model::team::{Runtime, Team, TeamMember};
use icondata_lu::{LuArrowUp, LuX};
use leptos::prelude::*;

use super::{Roster, runtime_label};
use crate::components::{Field, Icon, Mark, Select, TextInput};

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
        Runtime::ALL.iter().map(|&it| (it.to_string(), runtime_label(it).to_owned())).collect();
    let about = move || {
        let roster = roster.read();
        let role = roster.roles.iter().find(|it| it.name == *role.read())?;
        Some(match kind() {
            Runtime::Command => {
                format!("{} Your command gets the brief on stdin.", role.description)
            }
            Runtime::Claude => {
                format!("{} Uses {} without asking.", role.description, role.tools.join(", "))
            }
            Runtime::Human => format!("{} The run waits for a person's answer.", role.description),
            Runtime::Team => format!("{} A whole team does it, as a subtask.", role.description),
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
        Runtime::Command => view! {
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
        Runtime::Claude => view! {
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
        (it.runtime, it.model, it.team, it.command) = (word.parse().ok(), None, None, Vec::new())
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
